"""Settings as people type them."""

import json
import os
import subprocess
import sys

import pytest

from tests.site import ROOT


@pytest.fixture
def python(tmp_path):
    """Runs in a folder whose `.env` is given, with none of this process's settings."""

    def run(dotenv, *arguments, **env):
        (tmp_path / ".env").write_bytes(dotenv if isinstance(dotenv, bytes) else dotenv.encode())
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(ROOT), **env}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_a_file_is_read_as_it_was_meant(python, tmp_path):
    meant = {
        "OPENAI_API_KEY = sk-1": "sk-1",
        '  export DEFAULT_MODEL="모델" ': "모델",
        'GENOS_ID="kim" # not "lee"': "kim",
        "GENOS_PW=$a#b$c": "$a#b$c",
        "SECRET_KEY='a # b'": "a # b",
        "SKILLDESK_API_KEY= # 나중에": "",
        "RETENTION_DAYS=30 # was 90": 30,
        "FETCH_SECONDS=1e3": 1000,
        "SHUTDOWN_GRACE_SECONDS=0": 0,
        "MODEL_THINKS_FIRST=True # Qwen": True,
        "SKILLDESK_DEMO=off": False,
        'MODEL_EXTRA_BODY={"a": "b"}': '{"a": "b"}',
        "CSRF_TRUSTED_ORIGINS=https://a.test/, http://b.test": ["https://a.test", "http://b.test"],
        "SKILLDESK_CACHE=~/models": str(tmp_path / "models"),
        "TIME_ZONE=UTC": "UTC",
        "LOG_FORMAT=JSON": "json",
    }
    names = [line.partition("=")[0].split()[-1] for line in meant]
    show = "import json, sys, config.settings as s\n"
    show += "print(json.dumps([getattr(s, name) for name in sys.argv[1:]], default=str))"

    done = python("\r\n".join(["\ufeff# 설정", "  # PORT=1", "", *meant]), "-c", show, *names)

    assert done.stderr == ""
    assert dict(zip(meant, json.loads(done.stdout), strict=True)) == meant


@pytest.mark.parametrize(
    "line",
    [
        "RETENTION_DAYS=1,095",
        "RETENTION_DAYS=1y",
        "RETENTION_DAYS=-1",
        "MAX_UPLOAD_BYTES=10 MB",
        "CHECKPOINT_SECONDS=0",
        "MODEL_TIMEOUT_SECONDS=inf",
        "SKILLDESK_DEMO=ture",
        "PORT=65536",
        "TIME_ZONE=KST",
        "LOG_LEVEL=verbose",
        "LOG_FORMAT=jsonl",
        "PUBLIC_URL=skilldesk.test",
        "CSRF_TRUSTED_ORIGINS=skilldesk.test",
        "DATABASE_URL=me:hunter2@127.0.0.1/skilldesk",
        "DATABASE_URL=postgres://me:hunter2/x@127.0.0.1/skilldesk",
        "REDIS_URL=127.0.0.1:1",
        "REDIS_URL=redis://:hunter2#x@127.0.0.1/0",
        "SKILLDESK_HOME=.env/below-a-file",
    ],
)
def test_a_wrong_value_is_refused_in_one_line_that_names_its_setting(python, line):
    done = python(line, ROOT / "manage.py", "create_key", "x")

    [message] = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.partition("=")[0] in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("dotenv", "env", "advice"),
    [
        ("PORT=1\n\nGENOS_PW hunter2", {}, "Line 3 of .env is not NAME=value."),
        ("# 설정".encode("cp949"), {}, "Save .env as UTF-8."),
        ("", {"SKILLDESK_ENV_FILE": "absent.env"}, "Cannot read settings from absent.env"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_start(python, dotenv, env, advice):
    done = python(dotenv, ROOT / "manage.py", "migrate", **env)

    [message] = done.stderr.splitlines()
    assert done.returncode == 1
    assert advice in message and "hunter2" not in message


def test_a_damaged_database_is_reported_in_one_line_unless_more_is_asked_for(python, tmp_path):
    (tmp_path / "skilldesk.sqlite3").write_text("A dump from PostgreSQL, restored by mistake.")
    serve = ["SKILLDESK_HOME=.", ROOT / "manage.py", "serve"]

    assert python(*serve).stderr == "DatabaseError: file is not a database\n"
    assert "Traceback" in python(*serve, "--traceback").stderr
