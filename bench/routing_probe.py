"""Our router in a process of its own, on the installation in the environment. Prints JSON."""

import json
import os
import sys
import time
from pathlib import Path

import django


def main(queries: str) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    from skills import evaluation
    from skills.embedding import provider
    from skills.formats.readers import read_path

    cases = [(question.text, question.skill) for question in read_path(Path(queries)).questions]
    evaluation.run(cases[:5])  # Loads the index and the encoder.
    cpu, wall = time.process_time(), time.perf_counter()
    outcomes = evaluation.run(cases)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    times = {"cpu_ms": cpu * 1000 / len(cases), "wall_ms": wall * 1000 / len(cases)}
    cpu = time.process_time()
    for text, _skill in cases[:200]:
        provider.embed(provider.configured_model(), [text])
    times["embedding_ms"] = (time.process_time() - cpu) * 1000 / len(cases[:200])
    encoder = {"encoder": str(provider.folder_of(provider.configured_model()))}
    print(json.dumps(evaluation.report(outcomes) | times | encoder))


if __name__ == "__main__":
    main(*sys.argv[1:])
