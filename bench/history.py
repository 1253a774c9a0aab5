"""What a read and a write of history cost as a session and the table grow, beside a chat.json.

python -m bench.history [--table 1000000]
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import aiohttp
import uvloop

from bench.processes import KEY, database_name, free_port, installation, manage, serving, table

RUN = "/api/gateway/workflow/1/run/v2"
QUESTION, ANSWER = "지난달 카드 값이 얼마였지?", "지난달 카드 이용 금액은 1,284,000원입니다. " * 8
SAMPLES, SESSIONS = 20, 10  # Ten sessions of each size, so that the writes hardly grow them.

FILL = """
from django.db import connection, transaction
with transaction.atomic(), connection.cursor() as cursor:
    cursor.execute('''
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {sessions})
        INSERT INTO history_session (client_id, external_id, turn_count, created_at, active_at)
        SELECT client_id, 'filler-' || i, 20, created_at, active_at
        FROM n, (SELECT * FROM history_session LIMIT 1) AS one''')
    cursor.execute('''
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
        INSERT INTO history_turn
            (session_id, number, agent, question, answer, status, started_at, updated_at)
        SELECT id, i, 'plain', %s, %s, 'answered', created_at, created_at
        FROM n CROSS JOIN history_session WHERE external_id LIKE 'filler-%%' ''', {said!r})
    cursor.execute("ANALYZE")
"""


def write_tree(root: Path, sizes: list[int]) -> None:
    said = {"question": QUESTION, "file_attachment": None, "answer": ANSWER}
    start = datetime(2026, 1, 1, microsecond=1)
    for size in sizes:
        turns = {(start + timedelta(seconds=n)).isoformat(): said for n in range(size)}
        for copy in range(SESSIONS):
            (folder := root / f"{size}-{copy}").mkdir(parents=True)
            (folder / "chat.json").write_text(json.dumps(turns, ensure_ascii=False, indent=2))


async def order(http: aiohttp.ClientSession, port: int, session: str, **fields: Any) -> Any:
    body = {"session_id": session, **fields}
    async with http.post(f"http://127.0.0.1:{port}{RUN}", json=body) as response:
        return (await response.json())["data"]


async def medians(http: aiohttp.ClientSession, port: int, size: int) -> list[float]:
    orders = [
        {"order": "read", "read_window_size": "4", "chat_length": "15000"},
        {"order": "write", "question": QUESTION, "answer": ANSWER},
    ]
    times: list[list[float]] = [[], []]
    for fields, taken, count in zip(orders, times, (5 * SAMPLES, SAMPLES), strict=True):
        for sample in range(count):
            started = time.perf_counter()
            reply = await order(http, port, f"{size}-{sample % SESSIONS}", **fields)
            taken.append((time.perf_counter() - started) * 1000)
            assert reply["status"] == "success" and len(reply.get("recent_chats", "four")) == 4
    return [statistics.median(taken) for taken in times]


async def race(http: aiohttp.ClientSession, ports: list[int]) -> list[object]:
    writes = [
        order(http, ports[n % len(ports)], "race", order="write", question=str(n), answer="a")
        for n in range(100)
    ]
    await asyncio.gather(*writes)
    read = [await order(http, p, "race", order="read", read_window_size=200) for p in ports]
    chats = read[0]["recent_chats"]
    times = [chat["timestamp"] for chat in chats]
    in_one_order = times == sorted(set(times)) and all(r["recent_chats"] == chats for r in read)
    return [len({chat["question"] for chat in chats}), "yes" if in_one_order else "no"]


async def measure(ours: list[int], theirs: list[int], site: dict[str, str], rows: int) -> None:
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as http:
        lines: list[list[object]] = []
        for held in ("100,100", f"{rows:,} more"):
            if "more" in held:
                fill = FILL.format(sessions=rows // 20, said=[QUESTION, ANSWER])
                manage("shell", "--no-imports", "-c", fill, **site)
            for size in (10, 10_000):
                await medians(http, ours[0], 10_000)  # Warm up.
                mine, peer = (
                    await medians(http, ours[0], size),
                    await medians(http, theirs[0], size),
                )
                cells = [x for a, b in zip(mine, peer, strict=True) for x in (a, b)]
                lines.append([held, f"{size:,}", *(f"{cell:.2f}" for cell in cells)])
        print(f"Median ms over HTTP, on {database_name()}")
        costs = ["Read", "chat.json's", "Write", "chat.json's"]
        table(["Turns in the table", "In the session", *costs], lines)
        races = [["skilldesk", *await race(http, ours)], ["chat.json", *await race(http, theirs)]]
        table(["100 writes at once, 4 processes", "Kept", "In one order"], races)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=int, default=1_000_000)
    rows = parser.parse_args().table
    with ExitStack() as stack:
        start = stack.enter_context
        site = start(installation()) | {"SKILLDESK_DEMO": "0", "EMBEDDING_MODEL": "none"}
        root = Path(start(tempfile.TemporaryDirectory()))
        write_tree(day := root / "2026-01-01", [10, 10_000])
        started = time.perf_counter()
        manage("import_history", root, **site)
        print(f"import_history, 100,100 turns: {time.perf_counter() - started:.0f} s\n")
        ours, theirs = [free_port() for _ in range(4)], [free_port() for _ in range(4)]
        for port in ours:
            start(serving(port, "manage.py", "serve", "--port", port, **site))
        for port in theirs:
            peer = ["-m", "uvicorn", "bench.history_peer:app", "--log-level", "warning"]
            start(serving(port, *peer, "--port", port, CHAT_HISTORY=str(day)))
        uvloop.run(measure(ours, theirs, site, rows))


if __name__ == "__main__":
    main()
