"""A real installation: its commands, web processes and worker, each a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

ROOT = Path(__file__).resolve().parent.parent
KEY = "sd_key-that-only-these-tests-use"


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return result


def with_path(url, path):
    return urlsplit(url)._replace(path=f"/{path}").geturl()


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


class Stream:
    """What a caller of /chat/stream got."""

    def __init__(self, response, last="result"):
        self.status, self.headers, self.raw = response.status_code, response.headers, response.text
        frames = [frame for frame in self.raw.split("\n\n") if frame and frame[0] != ":"]
        assert all(frame.startswith("data: ") for frame in frames), self.raw
        assert all(len(frame.splitlines()) == 1 for frame in frames)
        self.events = [(e["event"], e["data"]) for e in (json.loads(f[6:]) for f in frames)]
        assert self.events[-1] == (last, None)
        assert len(self.data(last)) == 1
        self.text = "".join(self.data("token"))
        self.reasoning = "".join(self.data("reasoning_token"))
        self.error = "".join(self.data("error"))

    def data(self, name):
        return [data for event, data in self.events if event == name]


class Process:
    def __init__(self, command, env, cwd=ROOT):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, env=env, cwd=cwd, stdout=self._log, stderr=self._log, stdin=subprocess.DEVNULL
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for(self, pattern):
        def printed():
            assert self.process.poll() is None, self.output
            return re.search(pattern, self.output)

        return eventually(printed, seconds=120)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Web(Process):
    def connect(self):
        self.url = self.wait_for(r"(?s)skilldesk is at (\S+).*curl")[1]
        self.port = urlsplit(self.url).port
        headers = {"Authorization": f"Bearer {KEY}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)
        eventually(lambda: self.http.get("/ready").status_code == 200, seconds=60)
        return self

    def ask(self, question, *, key=KEY, **body):
        body = {"question": question, "chatId": str(uuid.uuid4()), **body}
        headers = {"Authorization": f"Bearer {key}"}
        return Stream(self.http.post("/chat/stream", json=body, headers=headers))

    def logged_in(self, staff):
        """An HTTP client with the session of Django's test client `staff`."""
        token = "t" * 32
        cookies = {"sessionid": staff.cookies["sessionid"].value, "csrftoken": token}
        headers = {"X-CSRFToken": token}
        return httpx2.Client(base_url=self.url, cookies=cookies, headers=headers, trust_env=False)

    def open(self, question, **body):
        return self.http.stream("POST", "/chat/stream", json={"question": question, **body})


class Site(ExitStack):
    def __init__(self, **env):
        super().__init__()
        defaults = {"SKILLDESK_API_KEY": KEY, "DJANGO_SETTINGS_MODULE": "config.settings"}
        self.env = {**os.environ, **defaults, "HOST": "127.0.0.1", "PORT": "0", **env}

    @classmethod
    def new(cls, **env):
        """With a data folder, a database and a queue that nothing else uses."""
        site = cls(**env)
        site.env["SKILLDESK_HOME"] = site.enter_context(tempfile.TemporaryDirectory())
        if url := os.environ.get("DATABASE_URL"):
            name = f"skilldesk_{uuid.uuid4().hex}"
            sql(url, f"CREATE DATABASE {name}")
            site.callback(sql, url, f"DROP DATABASE {name} WITH (FORCE)")
            site.env["DATABASE_URL"] = with_path(url, name)
        if url := os.environ.get("REDIS_URL"):
            site.env["REDIS_URL"] = with_path(url, int(urlsplit(url).path[1:]) - 1)
        return site

    def manage(self, *arguments, check=True, **env):
        command = [sys.executable, "manage.py", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | env, cwd=ROOT, capture_output=True, text=True, timeout=900
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def serve(self, **env):
        web = Web([sys.executable, "manage.py", "serve"], self.env | env)
        self.callback(web.kill)
        return web.connect()

    def start_workers(self, **env):
        """Celery's worker and beat, where there is a broker. Otherwise `serve` does their work."""
        for role in ("worker", "beat") if self.env.get("REDIS_URL") else ():
            self.celery(role, **env)

    def celery(self, role, **env):
        process = Process([sys.executable, "-m", "celery", "-A", "config", role], self.env | env)
        self.callback(process.kill)
        process.wait_for(r"\[queues\]|maxinterval")
        return process
