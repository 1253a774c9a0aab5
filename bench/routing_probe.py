"""Our router in a process of its own, on the installation in the environment. Prints JSON."""

import json
import os
import sys
import time
from pathlib import Path
from statistics import fmean

import django


def recall(texts: list[str]) -> dict[str, float]:
    """How much of an exact search pgvector's finds, and how often the same skill then wins."""
    from skills.embedding import provider
    from skills.routing import postgres, router
    from skills.routing.searcher import NEAREST_TEXTS, Searcher

    if not postgres.in_use():
        return {}
    snapshot, shares = router.as_published(), []
    index, model = snapshot.index, snapshot.catalogue.embedding_model
    for vector in provider.embed(model, texts):
        [(exact, _owners)] = index.nearest(vector[None], index.alive, NEAREST_TEXTS)
        found = postgres.nearest(model, vector, NEAREST_TEXTS, None)
        # By cosine, since a text that ties with the last is as good as the last.
        hits = sum(cosine >= exact.min() - 1e-5 for cosine, _version in found)
        shares.append(hits / min(NEAREST_TEXTS, len(exact)))
    exactly = Searcher(snapshot)
    same = [router.search(text).claimed == exactly.rank(text, count=5).claimed for text in texts]
    return {"recall": fmean(shares), "same_skill": fmean(same)}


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
    found = recall([text for text, _skill in cases[:300]])
    print(json.dumps(evaluation.report(outcomes) | times | encoder | found))


if __name__ == "__main__":
    main(*sys.argv[1:])
