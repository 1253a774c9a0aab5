"""Real processes fail under load. No finished turn is lost, nothing hangs, and service returns."""

import json
import os
import shlex
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest

from tests.operations.conftest import free_port
from tests.scripted_model import calls, chunk, says
from tests.site import KEY, ROOT, Process, Site, eventually, sql
from tests.skill_files import write_jsonl


def rows(site, statement):
    if url := site.env.get("DATABASE_URL"):
        return sql(url, statement)
    with closing(sqlite3.connect(Path(site.env["SKILLDESK_HOME"], "skilldesk.sqlite3"))) as file:
        return file.execute(statement).fetchall()


class Load:
    """Callers who ask without pause. A stream that is silent for 30 s fails the test."""

    def __init__(self, *webs):
        self.webs, self.answered, self.failed, self.over = list(webs), [], 0, threading.Event()

    def call(self, number):
        while not self.over.is_set():
            question = f"question {uuid.uuid4()}"
            try:
                stream = self.webs[number % len(self.webs)].ask(question, agent="plain")
            except (httpx2.NetworkError, httpx2.RemoteProtocolError):
                stream = None
            if stream and not stream.error:
                self.answered.append((question, stream.text))
            else:
                self.failed += 1
                time.sleep(0.1)

    def goes_on(self):
        so_far = len(self.answered)
        eventually(lambda: len(self.answered) > so_far + 20, seconds=60)


@contextmanager
def load_on(site, model, *webs, callers=10):
    model.otherwise = lambda request: says("about ", 0.3, request["messages"][-1]["content"])
    load = Load(*webs)
    with ThreadPoolExecutor(callers) as threads:
        calling = [threads.submit(load.call, number) for number in range(callers)]
        try:
            load.goes_on()
            yield load
            load.goes_on()
        finally:
            load.over.set()
    for caller in calling:
        caller.result()
    stored = rows(site, "SELECT question, answer FROM history_turn WHERE status = 'answered'")
    assert set(load.answered) <= set(stored)
    running = "SELECT id FROM history_turn WHERE status = 'running'"
    eventually(lambda: not rows(site, running), seconds=60)


def test_a_web_process_is_killed_in_mid_turn(new_site, model):
    doomed, other = new_site.serve(), new_site.serve()
    new_site.start_workers()

    with load_on(new_site, model, doomed, other) as load:
        usual, endless = model.otherwise, says("half", 60.0)
        model.otherwise = lambda request: endless if "cut off" in str(request) else usual(request)
        with doomed.open("cut off", agent="plain"):
            eventually(lambda: rows(new_site, "SELECT id FROM history_turn WHERE answer = 'half'"))
            doomed.kill()
        load.webs[0] = other

    cut_off = "SELECT status, answer FROM history_turn WHERE question = 'cut off'"
    assert rows(new_site, cut_off) == [("interrupted", "half")]


def test_a_web_process_is_killed_in_mid_action(new_site, model, tmp_path):
    sql(new_site.env["DATABASE_URL"], """UPDATE agents_agent SET tools = '["append_line"]'""")
    doomed, other = new_site.serve(), new_site.serve(TOOL_TIMEOUT_SECONDS="1")
    new_site.start_workers()
    who, ledger = {"agent": "plain", "chatId": "acting"}, tmp_path / "ledger"
    model.script(calls("append_line", path=str(ledger), linger=30))
    doomed.ask("log it", **who)

    with load_on(new_site, model, other):
        with doomed.open("yes", **who):
            eventually(ledger.exists)
            doomed.kill()
        assert "cannot tell whether" in other.ask("yes", **who).text

    assert ledger.read_text() == "ran\n"
    assert rows(new_site, "SELECT outcome FROM mcpbridge_auditentry") == [("unknown",)]


def test_the_worker_is_killed_in_mid_index(new_site, model, encoder, tmp_path):
    del new_site.env["EMBEDDING_MODEL"]
    web, worker = new_site.serve(), new_site.celery("worker")
    new_site.celery("beat")
    eventually(lambda: web.http.get("/ready").json()["index"] == "hybrid", seconds=60)
    skills = [
        {
            "name": f"s{n}",
            "description": f"Topic {n}",
            "examples": [f"ask {n} {k}" for k in "abcde"],
        }
        for n in range(600)
    ]
    upload = {"file": ("a.jsonl", write_jsonl(tmp_path / "a.jsonl", skills).read_bytes())}
    indexed = "SELECT COUNT(*) FROM skills_skill WHERE indexed_id IS NOT NULL"

    with load_on(new_site, model, web, callers=3):
        web.http.post("/api/skills/import/", files=upload, timeout=120).raise_for_status()
        eventually(lambda: rows(new_site, "SELECT 1 FROM skills_example LIMIT 1"), seconds=60)
        worker.kill()
        assert rows(new_site, indexed) < [(600,)]
        new_site.celery("worker")
        eventually(lambda: web.http.get("/ready").json()["skills"] == 600, seconds=120)

    assert rows(new_site, "SELECT COUNT(*) FROM skills_example") == [(600 * 6,)]


def test_postgresql_is_restarted(new_site, model):
    web = new_site.serve()
    new_site.start_workers()

    with load_on(new_site, model, web):
        restart = [*shlex.split(os.environ["PG_CTL"]), "restart", "--mode", "immediate", "--wait"]
        subprocess.run(restart, check=True, cwd="/", stdout=subprocess.DEVNULL)

    assert web.http.get("/api/sessions/").status_code == 200


def test_chat_goes_on_while_redis_is_down_and_push_and_tasks_return(
    new_site, model, programs, dial
):
    port = free_port()

    def start_redis():
        command = [programs / "redis-server", "--bind", "127.0.0.1", "--port", str(port)]
        new_site.callback((redis := Process([*command, "--save", ""], {})).kill)
        redis.wait_for("Ready to accept")
        return redis

    redis, new_site.env["REDIS_URL"] = start_redis(), f"redis://127.0.0.1:{port}/0"
    web, other = new_site.serve(), new_site.serve()
    new_site.start_workers()
    skill = {"name": "parking", "description": "Where to park.", "examples": ["car park"]}

    with load_on(new_site, model, web) as load:
        redis.kill()
        load.goes_on()
        assert web.http.post("/api/skills/", json=skill).status_code == 201
        assert web.http.post("/api/skills/parking/publish/").status_code == 200
        assert web.http.get("/ready").json()["tasks"] == "down"
        start_redis()
        eventually(lambda: other.http.get("/ready").json()["skills"] == 1, seconds=90)

    assert load.failed == 0
    (watcher := dial(other)).call("join", chatId="watched")
    web.ask("me", agent="plain", chatId="watched")
    assert watcher.text() == "about me"


def test_fifty_streams_on_twenty_connections(new_site, model):
    url, role = new_site.env["DATABASE_URL"], f"limited_{uuid.uuid4().hex}"
    rights = "pg_read_all_data, pg_write_all_data"
    sql(url, f"CREATE ROLE {role} LOGIN CONNECTION LIMIT 20 IN ROLE {rights}")
    limited = {"DATABASE_URL": url.replace("skilldesk@", f"{role}@")}
    webs = new_site.serve(**limited), new_site.serve(**limited)

    with load_on(new_site, model, *webs, callers=50) as load:
        with ThreadPoolExecutor(30) as readers:
            replies = readers.map(lambda n: webs[n % 2].http.get("/api/sessions/"), range(120))
        assert {reply.status_code for reply in replies} == {200}

    assert load.failed == 0


@pytest.mark.parametrize(
    "steps", [[60.0], [0.3, chunk(content=".")] * 200], ids=["hangs", "trickles"]
)
def test_a_model_that_never_finishes(new_site, model, steps):
    web = new_site.serve(MODEL_SILENCE_SECONDS="2", MODEL_TIMEOUT_SECONDS="4")

    with load_on(new_site, model, web) as load:
        usual = model.otherwise
        model.otherwise = lambda request: (
            says(*steps) if "stuck" in str(request) else usual(request)
        )
        with ThreadPoolExecutor(20) as callers:
            streams = list(callers.map(lambda _n: web.ask("stuck", agent="plain"), range(20)))

    assert all("took too long" in stream.error for stream in streams)
    assert load.failed == 0


def test_readers_stall_or_vanish(new_site, model):
    web = new_site.serve()
    body = json.dumps({"question": "flood", "agent": "plain"})
    head = f"POST /chat/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
    ended = "SELECT COUNT(*) FROM history_turn WHERE question = 'flood' AND status <> 'running'"

    with load_on(new_site, model, web) as load:
        usual, flood = model.otherwise, says(*["가" * 9000, 0.01] * 100)
        model.otherwise = lambda request: flood if "flood" in str(request) else usual(request)
        readers = [socket.create_connection(("127.0.0.1", web.port)) for _ in range(20)]
        for reader in readers:
            reader.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        for reader in readers[:10]:
            reader.recv(100), reader.close()
        eventually(lambda: rows(new_site, ended) == [(20,)], seconds=60)

    assert load.failed == 0
    for reader in readers:
        reader.close()


def test_the_kernel_holds_little_for_a_slow_reader(new_site):
    """What it holds is hidden from the server, which would take a slow reader for a stalled one."""
    web, content = new_site.serve(), b"A line of a long report.\n" * 380_000
    [upload] = web.http.post("/api/sessions/s/uploads/", files={"file": ("a.txt", content)}).json()

    with web.http.stream("GET", f"/api/sessions/s/uploads/{upload['id']}/file/") as download:
        pieces = download.iter_bytes()
        start = next(pieces)
        time.sleep(1)
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        held = sum(int(row[4][:8], 16) for row in sockets if row[1].endswith(f":{web.port:04X}"))

        assert 0 < held < 300_000
        assert start + b"".join(pieces) == content


def test_sqlites_disk_fills_up(request, model, model_env, monkeypatch, tmp_path):
    for name in ("DATABASE_URL", "REDIS_URL"):
        monkeypatch.delenv(name, raising=False)
    if not (disk := os.environ.get("SMALL_DISK")):
        # Anyone may mount a disk in a namespace of their own, so the test runs again in one.
        script = 'mount -t tmpfs -o size=32m none "$SMALL_DISK" && exec "$@"'
        again = ["sh", "-c", script, "-", sys.executable, "-m", "pytest", request.node.nodeid]
        monkeypatch.setenv("SMALL_DISK", str(tmp_path))
        subprocess.run(["unshare", "--map-root-user", "--mount", *again], cwd=ROOT, check=True)
        return
    quick = {"SKILLDESK_DEMO": "0", "EMBEDDING_MODEL": "none", "CHECKPOINT_SECONDS": "0.5"}
    site = Site(**model_env, **quick, SKILLDESK_HOME=disk)

    with site, load_on(site, model, web := site.serve()) as load:
        with pytest.raises(OSError, match="No space left"):
            Path(disk, "filler").write_bytes(bytes(32 * 2**20))
        eventually(lambda: load.failed > 20, seconds=60)
        assert web.http.get("/api/sessions/").status_code == 200
        Path(disk, "filler").unlink()
        load.goes_on()
        assert rows(site, "PRAGMA integrity_check") == [("ok",)]
