"""Routing accuracy and time beside semantic-router, then time and memory at 10,000 skills.

    python -m bench.routing [--data FOLDER] [--sizes 189 10000]

FOLDER holds NAME.skills.jsonl and NAME.queries.jsonl pairs. Without it, only sizes are run.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
import psutil
import yaml

from bench.processes import KEY, database_name, free_port, installation, serving, table

PEER_PYTHON = ".venv-peers/bin/python"
EDITS_THAT_MERGE = 201  # one more than a process keeps apart from the rest of its index


def run(python: str, *arguments: object, **env: str) -> str:
    command = [python, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def ours(skills: Path, queries: Path, site: dict[str, str]) -> dict[str, Any]:
    started = time.perf_counter()
    run(sys.executable, "manage.py", "import_skills", skills, **site)
    imported = {"import_s": time.perf_counter() - started}
    return json.loads(run(sys.executable, "-m", "bench.routing_probe", queries, **site)) | imported


def peer(encoder: str, skills: Path, queries: Path, kind: str) -> dict[str, Any]:
    arguments = ["-m", "bench.routing_peer", encoder, skills, queries, kind]
    return json.loads(run(PEER_PYTHON, *arguments, OPENBLAS_NUM_THREADS="1").splitlines()[-1])


def accuracy(data: Path) -> None:
    rows: list[list[object]] = []
    for skills in sorted(data.glob("*.skills.jsonl")):
        name = skills.name.partition(".")[0]
        queries = data / f"{name}.queries.jsonl"
        with installation() as site:
            reports = {"skilldesk": ours(skills, queries, site)}
        for kind in ("default", "hybrid"):
            reports[f"semantic-router, {kind}"] = peer(
                reports["skilldesk"]["encoder"], skills, queries, kind
            )
        for router, report in reports.items():
            shares = [report[key] for key in ("top1", "top5", "rejected_at_90_kept")]
            percents = ["" if share is None else f"{share * 100:.1f}" for share in shares]
            rows.append([name, router, *percents, f"{report['cpu_ms']:.1f}"])
    table(["Set", "Router", "Top-1", "Top-5", "Rejected", "CPU ms a search"], rows)


def made_up_catalogue(size: int, folder: Path) -> tuple[Path, Path]:
    """The demo's skills over and over, each copy for a brand of its own, with 7 texts a skill."""
    chance = random.Random(size)
    heads = [
        yaml.safe_load(p.read_text().split("---\n")[1])
        for p in sorted(Path("demo/skills").glob("*/SKILL.md"))
    ]
    syllables = sorted({c for head in heads for c in head["description"] if "가" <= c <= "힣"})
    skills, queries = [], []
    for number in range(size):
        head, brand = heads[number % len(heads)], "".join(chance.choices(syllables, k=3))
        *examples, held_out = [f"{brand} {text}" for text in head["metadata"]["examples"]]
        examples.append(f"{brand} {' '.join(head['description'].split()[:4])}")
        description = f"{brand} {head['description'].split('. ')[0]}"
        metadata = {"domain": head["metadata"]["domain"]}
        skills.append(
            {
                "name": f"s{number}",
                "description": description,
                "examples": examples,
                "metadata": metadata,
            }
        )
        queries.append({"query": held_out, "skill": f"s{number}"})
    files = folder / "skills.jsonl", folder / "queries.jsonl"
    for path, lines in zip(files, (skills, chance.choices(queries, k=300)), strict=True):
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return files


def ms_until(check: Callable[[], object]) -> float:
    started = time.perf_counter()
    while not check():
        time.sleep(0.01)
    return (time.perf_counter() - started) * 1000


def peak_mb(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024
    return process.memory_info().rss // 2**20


def served(site: dict[str, str], skills: Path, queries: Path) -> dict[str, object]:
    port, started = free_port(), time.perf_counter()
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        serving(port, "manage.py", "serve", "--port", port, SKILLDESK_DEMO="0", **site) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as http,
    ):

        def search(query: str, **filters: str) -> dict[str, Any]:
            return http.get("/api/skills/search/", params={"q": query, **filters}).json()

        ms_until(lambda: http.get("/ready").is_success and search("안녕")["mode"] == "hybrid")
        figures: dict[str, object] = {
            "Start to first search, s": round(time.perf_counter() - started, 1)
        }
        texts = [json.loads(line)["query"] for line in queries.read_bytes().splitlines()]
        for label, filters in {"REST search": {}, "with a filter": {"domain": "card"}}.items():
            times = [ms_until(lambda text=text: search(text, **filters)) for text in texts]  # noqa: B023
            figures[f"{label}, median ms"] = round(statistics.median(times), 1)

        def publish(number: int) -> float:
            text = f"새로 추가한 문장 {number}번입니다"
            edit = {"examples": [text], "publish": True}
            return ms_until(lambda: http.patch(f"/api/skills/s{number}/", json=edit)) + ms_until(
                lambda: search(text)["results"][0]["nearest"][0]["text"] == text
            )

        figures["Publish to searchable, worst of 10, ms"] = round(max(map(publish, range(10))))
        figures["Web process, peak MB"] = peak_mb(server)

        text = "한꺼번에 추가한 문장입니다"
        rows = map(json.loads, skills.read_bytes().splitlines()[:EDITS_THAT_MERGE])
        edits = "\n".join(json.dumps(row | {"examples": [*row["examples"], text]}) for row in rows)
        http.post("/api/skills/import/", files={"file": ("edits.jsonl", edits)}).raise_for_status()
        ms_until(lambda: search(text)["results"][0]["nearest"][0]["text"] == text)
        figures[f"The same, after {EDITS_THAT_MERGE} edits"] = peak_mb(server)
    return figures


def scale(sizes: list[int]) -> None:
    columns = []
    for size in sizes:
        with installation() as site:
            skills, queries = made_up_catalogue(size, Path(site["SKILLDESK_HOME"]))
            report = ours(skills, queries, site)
            figures = {
                "Search, CPU ms": round(report["cpu_ms"], 1),
                "Search, elapsed ms": round(report["wall_ms"], 1),
                "One embedding alone, CPU ms": round(report["embedding_ms"], 1),
                "`import_skills`, s": round(report["import_s"]),
            }
            if "DATABASE_URL" in site:  # Exact, so 1, below HNSW_MIN_TEXTS.
                figures["HNSW's recall of the nearest 100 texts"] = round(report["recall"], 3)
                figures["Same skill as an exact search"] = round(report["same_skill"], 3)
            else:  # The peer has no database, so once is enough.
                other = peer(report["encoder"], skills, queries, "default")
                figures["semantic-router, CPU ms"] = round(other["cpu_ms"], 1)
            columns.append(figures | served(site, skills, queries))
    rows: list[list[object]] = [
        [label, *(column[label] for column in columns)] for label in columns[0]
    ]
    table([database_name(), *(f"{size:,} skills" for size in sizes)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sizes", type=int, nargs="*", default=[189, 10_000])
    options = parser.parse_args()
    if options.data.is_dir():
        accuracy(options.data)
    if options.sizes:
        scale(options.sizes)


if __name__ == "__main__":
    main()
