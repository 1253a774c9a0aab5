"""Backup, restore, and the move from SQLite to PostgreSQL."""

import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.documents import doc
from tests.scripted_model import calls, says
from tests.site import ROOT, Site, sql

# Every value of every row, as Python reads it.
DIGESTS = """
import hashlib, json
from django.apps import apps
plain = lambda v: v.tolist() if hasattr(v, "tolist") and not isinstance(v, memoryview) else (
    bytes(v).hex() if isinstance(v, bytes | memoryview) else str(v))
for model in apps.get_models(include_auto_created=True):
    rows = model._base_manager.values_list()
    rows = sorted(json.dumps(row, default=plain, sort_keys=True) for row in rows)
    print(model._meta.label, len(rows), hashlib.sha256("".join(rows).encode()).hexdigest())
"""


def contents(site):
    return site.manage("shell", "-v0", "-c", DIGESTS).stdout.splitlines()


def test_a_conversation_goes_on_after_a_backup_a_move_and_a_restore(
    programs, model, model_env, has_encoder, monkeypatch, tmp_path
):
    env, backup = {**model_env, "SECRET_KEY": "s" * 50}, tmp_path / "backup.sqlite3"
    who = {"chatId": "s", "userInfo": {"id": "u"}}
    model.script(calls("jelly_exchange_request"), says("바꿨어요"), says("지울 답"))
    model.otherwise = lambda request: says("ok")
    with monkeypatch.context() as embedded:
        embedded.delenv("DATABASE_URL"), embedded.delenv("REDIS_URL")
        old, restored = Site.new(**env), Site.new(**env)

    with old, restored, Site.new(**env) as moved, Site.new(**env) as again:
        web = old.serve()
        web.http.post(
            "/api/sessions/s/uploads/", files={"file": ("a.txt", "가\t\\".encode("cp949"))}
        )
        web.ask("내 젤리 전부 모니머니로 바꿔줘", genosUploaded=doc("b.pdf", "본문"), **who)
        web.ask("네", **who)
        erased = int(web.ask("지울 질문", chatId="gone").headers["X-Turn-Id"])
        web.http.delete("/api/sessions/gone/")
        old.manage("backup", backup)
        assert "exists" in old.manage("backup", backup, check=False).stderr
        shutil.copy(backup, Path(restored.env["SKILLDESK_HOME"], "skilldesk.sqlite3"))
        before = contents(restored)
        assert [line for line in before if line.startswith("history.Turn 2 ")]

        moved.manage("import_sqlite", backup)
        assert contents(moved) == before
        assert "in use" in moved.manage("import_sqlite", backup, check=False).stderr

        dump = [programs / "pg_dump", "--format", "custom", moved.env["DATABASE_URL"]]
        restore = [programs / "pg_restore", "--no-owner", "--dbname", again.env["DATABASE_URL"]]
        subprocess.run(restore, input=subprocess.check_output(dump), check=True)
        assert contents(again) == before

        for site in (restored, again):
            stream = site.serve().ask("그래서?", **who)
            assert int(stream.headers["X-Turn-Id"]) > erased
            assert "본문" in model.texts()[1] and "바꿨어요" in model.texts()


def test_a_role_that_is_no_superuser_migrates_and_restores_by_the_manual(programs, tmp_path):
    manual = (ROOT / "docs/operating.md").read_text()
    role, server = f"owner_{uuid.uuid4().hex}", os.environ["DATABASE_URL"]

    def hand_over(site):
        url = urlsplit(site.env["DATABASE_URL"])
        sql(server, f"ALTER DATABASE {url.path[1:]} OWNER TO {role}")
        site.env["DATABASE_URL"] = url._replace(netloc=f"{role}@127.0.0.1:{url.port}").geturl()
        return url.geturl()

    def follow(program, site):
        line = re.search(rf"`({program} [^`]*\$DATABASE_URL[^`]*)`", manual)[1]
        subprocess.run(f"{programs}/{line}", shell=True, env=site.env, cwd=tmp_path, check=True)

    sql(server, f"CREATE ROLE {role} LOGIN")
    try:
        with Site.new() as old, Site.new() as new:
            as_superuser = hand_over(old), hand_over(new)
            refusal = old.manage("migrate", check=False).stderr
            assert 'extension "vector"' in refusal and "Traceback" not in refusal
            for url in as_superuser:
                sql(url, "CREATE EXTENSION vector")
            old.manage("migrate"), old.manage("create_key", "kept")

            follow("pg_dump", old), follow("pg_restore", new)

            assert ("kept",) in sql(new.env["DATABASE_URL"], "SELECT name FROM access_client")
    finally:
        sql(server, f"DROP ROLE {role}")


OLD_UPLOAD = """
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
old = MigrationExecutor(connection).migrate([("history", "0004_search_and_access_log")]).apps
client = old.get_model("access.Client").objects.get_or_create(name="default")[0]
session = old.get_model("history.Session").objects.create(client=client, external_id="s")
old.get_model("history.Upload").objects.create(
    session=session, name="a.txt", size=2, length=1, pages=1, text="가", data="가".encode("cp949"))
"""


@pytest.mark.parametrize("set_up", ["embedded", "production"])
def test_an_upload_from_an_older_version_opens(programs, monkeypatch, set_up):
    if set_up == "embedded":
        monkeypatch.delenv("DATABASE_URL"), monkeypatch.delenv("REDIS_URL")
    with Site.new(SKILLDESK_DEMO="0", EMBEDDING_MODEL="none") as site:
        site.manage("shell", "-c", OLD_UPLOAD)

        http = site.serve().http

        assert http.get("/api/sessions/s/uploads/1/").json()["text"] == "가"
        assert http.get("/api/sessions/s/uploads/1/file/").content == "가".encode("cp949")
