"""semantic-router on our own int8 encoder, so that only the routers differ. Prints JSON.

Runs in .venv-peers:  python -m bench.routing_peer ENCODER_FOLDER SKILLS QUERIES default|hybrid
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder, TfidfEncoder

from skills.embedding.encoders import LocalEncoder


def main(folder: str, skills: str, queries: str, kind: str) -> None:
    local = LocalEncoder(Path(folder))

    class Encoder(DenseEncoder):
        def __call__(self, docs: list[str]) -> list[list[float]]:
            return local.embed(docs).tolist()

    catalogue, cases = (
        [json.loads(line) for line in Path(p).read_bytes().splitlines()] for p in (skills, queries)
    )
    routes = [
        Route(name=s["name"], utterances=[s["description"], *s["examples"]]) for s in catalogue
    ]
    tuned = {"sparse_encoder": TfidfEncoder(), "top_k": 30, "aggregation": "max"}
    router = IndexedRouter(Encoder(name="int8"), routes, **(tuned if kind == "hybrid" else {}))

    cpu, wall = time.process_time(), time.perf_counter()
    found = [router(case["query"], limit=5) for case in cases]
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall

    names = [[choice.name for choice in choices] for choices in found]
    best = np.array([choices[0].confidence if choices else -1 for choices in found])
    scoped = np.array([case["skill"] is not None for case in cases])
    report = {
        f"top{k}": np.mean(
            [c["skill"] in n[:k] for c, n in zip(cases, names, strict=True) if c["skill"]]
        )
        for k in (1, 5)
    }
    rejected = best[~scoped] < np.quantile(best[scoped], 0.1)
    report["rejected_at_90_kept"] = rejected.mean() if len(rejected) else None
    print(
        json.dumps(
            report | {"cpu_ms": cpu * 1000 / len(cases), "wall_ms": wall * 1000 / len(cases)}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
