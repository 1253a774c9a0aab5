"""Servers and throw-away installations for the benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psutil
import psycopg

KEY = "sd_benchmark"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(port: int, *arguments: object, **env: str) -> Iterator[psutil.Process]:
    """Run Python with these arguments, and wait until it listens on `port`."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                raise SystemExit(f"{arguments} did not start.")
            time.sleep(0.1)
        yield psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()


def manage(*arguments: object, **env: str) -> None:
    command = [sys.executable, "manage.py", *map(str, arguments)]
    subprocess.run(command, env=os.environ | env, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def installation() -> Iterator[dict[str, str]]:
    """The environment of a new installation: on PostgreSQL if DATABASE_URL is set."""
    with ExitStack() as stack:
        env = {
            "SKILLDESK_HOME": stack.enter_context(tempfile.TemporaryDirectory()),
            "SKILLDESK_ENV_FILE": os.devnull,
            "SKILLDESK_API_KEY": KEY,
            "REDIS_URL": "",
        }
        if url := os.environ.get("DATABASE_URL"):
            name = f"skilldesk_bench_{uuid.uuid4().hex}"
            admin = stack.enter_context(psycopg.connect(url, autocommit=True))
            admin.execute(f"CREATE DATABASE {name}")
            stack.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            env["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{name}").geturl()
        yield env


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def table(header: list[str], rows: list[list[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def database_name() -> str:
    return "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
