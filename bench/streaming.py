"""Server CPU per 1,000 tokens and time to first token, beside a FastAPI relay.

python -m bench.streaming [--streams 1 100 300] [--rounds 5] [--agent plain] [--https]
"""

import argparse
import asyncio
import json
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass

import aiohttp
import numpy as np
import psutil
import trustme
import uvloop

from bench.processes import KEY, cpu_seconds, database_name, free_port, installation, serving, table
from bench.scripted_model import expected_text


@dataclass
class Heard:
    first_token_ms: float
    frame_gap_ms: float


@dataclass
class Round:
    cpu_ms_per_1000_tokens: float
    streams: list[Heard]


async def one_stream(http: aiohttp.ClientSession, body: dict[str, str], text: str) -> Heard:
    started, first, pieces = time.perf_counter(), 0.0, []
    async with http.post("/chat/stream", json=body) as response:
        async for piece in response.content.iter_any():
            if not first and b'"token"' in piece:
                first = time.perf_counter() - started
            pieces.append(piece)
    frames = [json.loads(f[6:]) for f in b"".join(pieces).split(b"\n\n") if f.startswith(b"data")]
    said = "".join(frame["data"] for frame in frames if frame["event"] == "token")
    if said != text or frames[-1]["event"] != "result":
        raise SystemExit(f"A stream went wrong: {frames[-3:]}")
    return Heard(
        first * 1000, (time.perf_counter() - started - first) * 1000 / max(1, len(frames) - 2)
    )


async def one_round(
    port: int, server: psutil.Process, streams: int, ramp: float, o: argparse.Namespace
) -> Round:
    """Streams start within `ramp` seconds, each on a new connection and in its own session."""
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {KEY}"},
        connector=aiohttp.TCPConnector(limit=0),
    ) as http:

        async def caller(number: int) -> Heard:
            await asyncio.sleep(ramp * number / streams)
            body = {"question": "내 젤리 몇 개 남았어?", "agent": o.agent, "chatId": f"s{number}"}
            return await one_stream(http, body, expected_text(o.tokens))

        before = cpu_seconds(server)
        heard = await asyncio.gather(*map(caller, range(streams)))
    return Round((cpu_seconds(server) - before) * 1e6 / (streams * o.tokens), heard)


async def measure(servers: dict[str, tuple[int, psutil.Process]], o: argparse.Namespace) -> None:
    for port, server in servers.values():
        await one_round(port, server, 20, 0, o)  # Warm up.
    rows: list[list[object]] = []
    for streams, ramp in [*((n, 1.0) for n in o.streams), (max(o.streams), 0.0)]:
        rounds: dict[str, list[Round]] = {name: [] for name in servers}
        for _ in range(o.rounds):
            for name, (port, server) in servers.items():
                rounds[name].append(await one_round(port, server, streams, ramp, o))
        # The clock that counts CPU ticks in hundredths of a second, too coarse for one stream.
        average = statistics.mean if streams == 1 else statistics.median
        cpu = {name: average(r.cpu_ms_per_1000_tokens for r in rounds[name]) for name in servers}
        for name in servers:
            heard = [stream for r in rounds[name] for stream in r.streams]
            p50, p99 = np.percentile([stream.first_token_ms for stream in heard], [50, 99])
            gap = statistics.median(stream.frame_gap_ms for stream in heard)
            ratio = f"{cpu[name] / cpu['FastAPI relay']:.2f}"
            load = streams if ramp else f"{streams}, all at once"
            rows.append([load, name, round(cpu[name]), ratio, *map(round, (p50, p99, gap))])
    costs = ["CPU ms / 1,000 tokens", "Ratio"]
    table(["Streams", "Server", *costs, "First token p50 ms", "p99 ms", "Frame gap ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 100, 300])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tokens", type=int, default=200)
    parser.add_argument("--gap", type=float, default=0.02, help="seconds between tokens")
    parser.add_argument("--agent", default="plain")
    parser.add_argument("--https", action="store_true", help="between the servers and the model")
    o = parser.parse_args()

    model, relay, ours = free_port(), free_port(), free_port()
    scheme = "https" if o.https else "http"
    env = {"OPENAI_BASE_URL": f"{scheme}://127.0.0.1:{model}/v1", "OPENAI_API_KEY": "none"}
    uvicorn = ["-m", "uvicorn", "bench.relay:app", "--port", relay, "--log-level", "warning"]
    with ExitStack() as stack:
        start = stack.enter_context
        if o.https:
            issued = (authority := trustme.CA()).issue_cert("127.0.0.1")
            env["MODEL_CERTIFICATE"] = start(issued.private_key_and_cert_chain_pem.tempfile())
            env["SSL_CERT_FILE"] = start(authority.cert_pem.tempfile())
        start(serving(model, "-m", "bench.scripted_model", model, o.tokens, o.gap, **env))
        site = start(installation()) | env | {"SKILLDESK_DEMO": str(int(o.agent != "plain"))}
        if o.agent == "plain":
            site["EMBEDDING_MODEL"] = "none"  # A first download would count as serving.
        servers = {
            "FastAPI relay": (relay, start(serving(relay, *uvicorn, **env))),
            f"skilldesk, {database_name()}": (
                ours,
                start(serving(ours, "manage.py", "serve", "--port", ours, **site)),
            ),
        }
        uvloop.run(measure(servers, o))


if __name__ == "__main__":
    main()
