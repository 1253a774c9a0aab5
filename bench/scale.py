"""Memory while one process holds many streams, and two processes against one.

python -m bench.scale [--streams 1000] [--minutes 10]
"""

import argparse
import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import aiohttp
import psutil
import uvloop

from bench.processes import KEY, cpu_seconds, database_name, free_port, installation, serving, table
from bench.scripted_model import expected_text
from bench.streaming import one_stream

Server = tuple[int, psutil.Process]


@contextmanager
def servers(count: int, tokens: int, gap: float, **env: str) -> Iterator[list[Server]]:
    with ExitStack() as stack:
        start, model = stack.enter_context, free_port()
        start(serving(model, "-m", "bench.scripted_model", model, tokens, gap))
        site = start(installation()) | {"OPENAI_BASE_URL": f"http://127.0.0.1:{model}/v1", **env}
        ports = [free_port() for _ in range(count)]
        yield [(p, start(serving(p, "manage.py", "serve", "--port", p, **site))) for p in ports]


async def keep_asking(
    ports: list[int], streams: int, seconds: float, *, ramp: float, agent: str, tokens: int
) -> int:
    """Each caller asks again as soon as it has its answer. Returns the turns that were answered."""
    end, text = time.monotonic() + seconds, expected_text(tokens)

    async def caller(number: int) -> int:
        await asyncio.sleep(ramp * number / streams)
        body = {"question": "내 젤리 몇 개 남았어?", "agent": agent, "chatId": f"s{number}"}
        url, headers = (
            f"http://127.0.0.1:{ports[number % len(ports)]}",
            {"Authorization": f"Bearer {KEY}"},
        )
        async with aiohttp.ClientSession(url, headers=headers) as http:
            turns = 0
            while time.monotonic() < end:
                await one_stream(http, body, text)
                turns += 1
            return turns

    return sum(await asyncio.gather(*map(caller, range(streams))))


async def hold(server: Server, streams: int, minutes: int) -> None:
    port, process = server
    asking = keep_asking([port], streams, minutes * 60, ramp=30, agent="plain", tokens=150)
    turns, sizes = asyncio.create_task(asking), []
    for _minute in range(minutes):
        await asyncio.sleep(60)
        sizes.append(round(process.memory_info().rss / 2**20))
    print(f"{streams} streams of 30 s on one process, on {database_name()}: {await turns} turns")
    table(["Minute", *map(str, range(1, minutes + 1))], [["MB", *sizes]])


async def compare(pair: list[Server]) -> None:
    rows: list[list[object]] = []
    for agent in ("plain", "assistant"):
        await keep_asking([port for port, _ in pair], 10, 5, ramp=0, agent=agent, tokens=20)
        for used in (pair[:1], pair):
            started, before = time.monotonic(), sum(cpu_seconds(p) for _port, p in used)
            turns = await keep_asking(
                [port for port, _ in used], 40, 10, ramp=0, agent=agent, tokens=20
            )
            cpu = (sum(cpu_seconds(p) for _port, p in used) - before) * 1000 / turns
            rows.append(
                [agent, len(used), round(turns / (time.monotonic() - started)), f"{cpu:.1f}"]
            )
    table(["Agent", "Processes", "Turns a second", "Web CPU ms a turn"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    if options.minutes:
        with servers(1, 150, 0.2, SKILLDESK_DEMO="0", EMBEDDING_MODEL="none") as [server]:
            uvloop.run(hold(server, options.streams, options.minutes))
    if os.environ.get("DATABASE_URL"):
        with servers(2, 20, 0, SKILLDESK_DEMO="1") as pair:
            uvloop.run(compare(pair))


if __name__ == "__main__":
    main()
