"""Delay and server CPU with many sockets, beside python-socketio, and what idle ones cost SSE.

python -m bench.push [--sockets 300] [--rounds 3]
"""

import argparse
import asyncio
import json
import os
import statistics
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import numpy as np
import psutil
import uvloop

from bench.processes import KEY, cpu_seconds, database_name, free_port, installation, serving, table

TOKENS, GAP = 200, 0.02


@dataclass
class Server:
    port: int
    process: psutil.Process
    is_ours: bool


class Socket:
    """Speaks our JSON, or Socket.IO's packets."""

    def __init__(self, connection: aiohttp.ClientWebSocketResponse, is_ours: bool) -> None:
        self._connection, self._is_ours = connection, is_ours

    async def send(self, event: str, **data: Any) -> None:
        ours, theirs = json.dumps({"event": event, "data": data}), f"42{json.dumps([event, data])}"
        await self._connection.send_str(ours if self._is_ours else theirs)

    async def until(self, last: str) -> list[float]:
        """Each token is the time at which the model sent it. Returns their delays."""
        delays: list[float] = []
        while True:
            text = await self._connection.receive_str()
            if text == "2":  # Socket.IO's ping
                await self._connection.send_str("3")
            if not (self._is_ours or text.startswith("42")):
                continue
            event, data, *_ = json.loads(text).values() if self._is_ours else json.loads(text[2:])
            if event == "token":
                delays += [(time.time() - float(sent)) * 1000 for sent in data.split()]
            if event == last:
                return delays


@asynccontextmanager
async def joined(http: aiohttp.ClientSession, server: Server, room: str) -> AsyncIterator[Socket]:
    path = "/ws/" if server.is_ours else "/socket.io/?EIO=4&transport=websocket"
    async with http.ws_connect(f"http://127.0.0.1:{server.port}{path}") as connection:
        await connection.receive()
        if not server.is_ours:
            await connection.send_str("40")
            await connection.receive()
        await (socket := Socket(connection, server.is_ours)).send("join", chatId=room)
        await socket.until("ack")
        yield socket


async def watched(
    http: aiohttp.ClientSession, asked: Server, reading: Server, sockets: int, turns: int
) -> tuple[float, list[float]]:
    rooms = [str(uuid.uuid4()) for _ in range(turns)]
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        asker = await enter(joined(http, asked, "none"))
        readers = [await enter(joined(http, reading, rooms[n % turns])) for n in range(sockets)]
        processes = {server.port: server.process for server in (asked, reading)}.values()
        before = sum(map(cpu_seconds, processes))
        heard = asyncio.gather(*(reader.until("result") for reader in readers))
        for room in rooms:
            await asker.send("ask", question="hello", agent="plain", chatId=room)
            await asker.send("leave", chatId=room)
            await asyncio.sleep(1 / turns if turns > 1 else 0)
        delays = [delay for reader in await heard for delay in reader]
        assert len(delays) == sockets * TOKENS
        return (sum(map(cpu_seconds, processes)) - before) * 1e6 / len(delays), delays


async def unwatched(http: aiohttp.ClientSession, server: Server, streams: int, idle: int) -> float:
    async def stream(number: int) -> None:
        await asyncio.sleep(number / streams)
        url = f"http://127.0.0.1:{server.port}/agents/plain/chat/stream"
        async with http.post(url, json={"question": "hello"}) as response:
            assert b'"error"' not in await response.read()

    async with AsyncExitStack() as stack:
        for number in range(idle):
            await stack.enter_async_context(joined(http, server, f"idle-{number}"))
        before = cpu_seconds(server.process)
        await asyncio.gather(*map(stream, range(streams)))
        return (cpu_seconds(server.process) - before) * 1e6 / (streams * TOKENS)


async def measure(servers: dict[str, list[Server]], count: int, rounds: int) -> None:
    headers, connector = {"Authorization": f"Bearer {KEY}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(headers=headers, connector=connector) as http:
        rows: list[list[object]] = []
        for place, where in enumerate(["the same", "another"][: len(servers["skilldesk"])]):
            for turns in (count, 1):
                results: dict[str, list[Any]] = {name: [] for name in servers}
                for _ in range(rounds):
                    for name, pair in servers.items():
                        results[name].append(
                            await watched(http, pair[0], pair[place], count, turns)
                        )
                for name, done in results.items():
                    cpu = statistics.median(cost for cost, _delays in done)
                    delays = np.percentile([d for _cost, each in done for d in each], [50, 99])
                    rows.append([turns, where, name, round(cpu), *map(round, delays)])
        print(f"{count} sockets, on {database_name()}")
        costs = ["CPU ms / 1,000 tokens delivered", "Delay p50 ms", "p99 ms"]
        table(["Turns", "Process", "Server", *costs], rows)
        ours = servers["skilldesk"][0]
        pairs = [[await unwatched(http, ours, count, n) for n in (0, count)] for _ in range(rounds)]
        medians = [round(statistics.median(column)) for column in zip(*pairs, strict=True)]
        header = ["Unwatched SSE streams", "CPU ms / 1,000 tokens", f"With {count} idle sockets"]
        table(header, [[count, *medians]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    options, model, redis = parser.parse_args(), free_port(), os.environ.get("REDIS_URL", "")
    env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model}/v1", "OPENAI_API_KEY": "none"}
    with ExitStack() as stack:
        start = stack.enter_context
        start(serving(model, "-m", "bench.scripted_model", model, TOKENS, GAP, "clock"))
        site = start(installation()) | env | {"REDIS_URL": redis}
        site |= {"SKILLDESK_DEMO": "0", "EMBEDDING_MODEL": "none"}
        peer = ["-m", "uvicorn", "bench.push_peer:app", "--log-level", "warning"]
        servers: dict[str, list[Server]] = {"skilldesk": [], "python-socketio": []}
        for _ in range(2 if redis else 1):
            ours, theirs = free_port(), free_port()
            process = start(serving(ours, "manage.py", "serve", "--port", ours, **site))
            servers["skilldesk"].append(Server(ours, process, True))
            process = start(serving(theirs, *peer, "--port", theirs, **env))
            servers["python-socketio"].append(Server(theirs, process, False))
        uvloop.run(measure(servers, options.sockets, options.rounds))


if __name__ == "__main__":
    main()
