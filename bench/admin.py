"""The admin's lists, searches and front page over a million turns, and what they cost a write.

    .ci/services .venv/bin/python -m bench.admin [--turns N]

The tables are filled by SQL from the demo's examples and replies. Pages are rendered in this
process, so their time is the database's and Django's.
"""

import argparse
import os
import random
import statistics
import time
import uuid
from datetime import timedelta
from urllib.parse import urlencode

import django
import httpx2

from bench.processes import free_port, installation, serving, table

DAYS = 90
TURNS_A_SESSION = 4
RARE, ONLY_APART = "주차", ("사과", "포도")
SHARES = [("assistant", 70), ("research", 20), ("plain", 10)]


def fill(turns: int) -> None:
    from django.core.management import call_command
    from django.db import connection

    from access.models import Client
    from desk.inbox.sorting import wording_of
    from history import terms
    from history.sql import insert
    from skills.models import Skill
    from skills.shipped import load_shipped_skills

    call_command("migrate", verbosity=0)
    load_shipped_skills()
    clients = [Client.objects.create(name=name).pk for name in ("app", "web")]
    skills, rng, pool = list(Skill.objects.all()), random.Random(0), []
    for place in range(4999):
        skill = skills[int(len(skills) * rng.random() ** 2)]
        # Each half has a word, and a client, that the other never has.
        side = place % 2
        question = rng.choice(skill.examples)
        answer = f"{' '.join(skill.replies)[:150]} {ONLY_APART[side]}"
        agent = rng.choices(*zip(*SHARES, strict=True))[0]
        status = "failed" if rng.random() < 0.02 else "answered"
        rating = rng.choices([0, 1, -1], [93, 5, 2])[0]
        name = skill.name if rng.random() > 0.1 else ""
        facets = {"agent": agent, "skill": name, "status": status, "rating": rating}
        found_by = terms.of_text(f"{question}\n{answer}")
        found_by |= terms.of_facets(client=clients[side], **facets)
        reason = "rating" if rating < 0 else "error" if status == "failed" else ""
        reason = reason or ("" if name else "no_skill")
        texts = (question, answer, terms.as_array(sorted(found_by)), wording_of(question))
        pool.append((place, *texts, *facets.values(), reason, skill.name))

    sessions = turns // TURNS_A_SESSION
    hour = "(extract(epoch FROM started_at)::bigint / 3600)"
    spans = [f"-8 * ({hour} / {span}) - {kind} - 1" for kind, span in enumerate(terms.SPANS)]
    # A session's turns are all of its client's half of the pool.
    with_pool = "history_turn JOIN pool ON place = id::bigint * 7919 % 2499 * 2 + session_id % 2"
    with connection.cursor() as cursor:
        cursor.execute(
            "SET session_replication_role = replica; SET maintenance_work_mem = '1GB';"
            "CREATE TEMP TABLE pool (place int PRIMARY KEY, q text, a text, terms int[], wording"
            " bigint, by_agent text, by_skill text, state text, rating int, reason text, near text)"
        )
        insert(cursor, "pool", pool)
        cursor.execute("SELECT indexdef FROM pg_indexes WHERE indexname = 'search_terms'")
        [(create_index,)] = cursor.fetchall()
        for statement in f"""
            DROP INDEX search_terms;
            INSERT INTO access_enduser (client_id, external_id)
              SELECT {clients[0]} + n % 2, 'user-' || n FROM generate_series(1, 50000) n;
            INSERT INTO history_session
              (client_id, external_id, user_id, turn_count, created_at, active_at)
              SELECT {clients[0]} + n % 2, 'session-' || n, (n - 1) % 50000 + 1, {TURNS_A_SESSION},
                at, at FROM generate_series(1, {sessions}) n,
                LATERAL (SELECT now() - interval '{DAYS} days' * (1 - n::float / {sessions})) t(at);
            INSERT INTO history_turn (session_id, number, agent, question, answer, status, skill,
                started_at, updated_at, first_token_ms, filed)
              SELECT s, (n - 1) % {TURNS_A_SESSION} + 1, by_agent, q, a, state, by_skill, at, at,
                300 + place % 900, true FROM generate_series(1, {turns}) n,
                LATERAL (SELECT (n - 1) / {TURNS_A_SESSION} + 1,
                  now() - interval '{DAYS} days' * (1 - n::float / {turns})) t(s, at),
                LATERAL (SELECT * FROM pool
                  WHERE place = n::bigint * 7919 % 2499 * 2 + s % 2 LIMIT 1) p;
            INSERT INTO history_searchentry SELECT id, terms
              || ARRAY[-8 * (id / {terms.BLOCK}) - 8, {", ".join(spans)}]::int[], ''
              FROM history_turn, LATERAL (SELECT terms FROM pool
                WHERE place = id::bigint * 7919 % 2499 * 2 + session_id % 2 LIMIT 1) p ORDER BY id;
            INSERT INTO history_step (turn_id, kind, name, data, duration_ms, input_tokens)
              SELECT id, 'model', 'model', '{{}}', 900, 2000 FROM generate_series(1, {turns}) id;
            INSERT INTO history_rating (turn_id, score, comment, rated_at)
              SELECT id, rating, '', started_at FROM {with_pool} WHERE rating <> 0;
            INSERT INTO desk_inboxitem (turn_id, reason, wording, nearest, is_done)
              SELECT id, reason, CASE WHEN id % 3 = 0 THEN wording ELSE id END, near, false
              FROM {with_pool} WHERE reason <> '' ORDER BY 1;
            INSERT INTO history_upload (session_id, turn_id, name, size, digest, length, pages,
                refusal, created_at, preview, opening, closing)
              SELECT session_id, id, 'a.txt', 1, '', 1, 1, '', started_at, '', '', ''
              FROM history_turn WHERE id % 20 = 0;
            INSERT INTO history_uploadcontent (upload_id, text) SELECT id, 'a' FROM history_upload;
            INSERT INTO mcpbridge_auditentry (started_at, tool, client_id, source, outcome)
              SELECT started_at, 'tool_' || id % 7, {clients[0]}, 'chat', 'succeeded'
              FROM history_turn WHERE id % 10 = 0;
            INSERT INTO desk_tally (measure, day, key, amount)
              SELECT 'skill', started_at::date, skill, count(*) FROM history_turn
                WHERE skill <> '' GROUP BY 2, 3
              UNION ALL SELECT 'first_token', current_date - d, b::text, 100
                FROM generate_series(0, {DAYS}) d, generate_series(80, 200) b
              UNION ALL SELECT m, current_date - d, '', {turns // DAYS}
                FROM generate_series(0, {DAYS}) d, unnest(ARRAY['turns', 'input_tokens']) m;
            {create_index};
            RESET session_replication_role;
            VACUUM ANALYZE
        """.split(";"):
            cursor.execute(statement)
    _reword(turns // 10, f"{RARE} 할인 되나요? 010-9876-5432")


def _reword(turn_id: int, question: str) -> None:
    from history import filing
    from history.models import Turn

    Turn.objects.filter(pk=turn_id).update(question=question, filed=False)
    filing.file_newest()


def logged_in(role: str):
    from django.contrib.auth.models import Group, User
    from django.test import Client

    user = User.objects.create_user(uuid.uuid4().hex, is_staff=True)
    user.groups.add(Group.objects.get(name=role))
    (browser := Client(HTTP_HOST="localhost")).force_login(user)
    return browser


def pages(turns: int) -> None:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone

    from access.models import Client
    from desk.models import InboxItem

    def day(back: int) -> str:
        return str(timezone.localdate() - timedelta(back))

    app = Client.objects.get(name="app").pk
    searches = {
        "no filter": {},
        "a common word of two syllables": {"q": "카드"},
        "a rare one, in one old turn": {"q": RARE},
        "one syllable": {"q": "돈"},
        "a word that is nowhere": {"q": "zebra"},
        "two words, each in half of all, that never meet": {"q": " ".join(ONLY_APART)},
        "a word and a client that never meet": {"q": ONLY_APART[1], "client": app},
        "digits of a masked number": {"q": "9876"},
        "a session's id": {"q": "session-77"},
        "a user": {"user": "user-77"},
        "a skill": {"skill": "zodiac_fortune_inquiry"},
        "an agent, a status and a rating": {"agent": "plain", "status": "failed", "rating": -1},
        "a status that none has": {"status": "stopped"},
        "an old week": {"since": day(80), "until": day(74)},
        "a word in an old month": {"q": "카드", "since": day(85), "until": day(55)},
        "a page far down": {"q": "카드", "before": turns // 20},
    }
    curator, administrator = logged_in("curator"), logged_in("administrator")

    def timed(browser, url: str) -> list[object]:
        times = []
        for _repeat in range(4):
            with CaptureQueriesContext(connection) as queries:
                start = time.perf_counter()
                response = browser.get(f"/admin/{url}")
                times.append(time.perf_counter() - start)
            assert response.status_code == 200, (url, response.status_code)
        return [round(1000 * statistics.median(times[1:])), len(queries)]

    rows = []
    for name, query in searches.items():
        urls = [f"history/{model}/?{urlencode(query)}" for model in ("turn", "session")]
        rows.append([name, *(figure for url in urls for figure in timed(curator, url))])
    table(["Search", "Turns, ms", "Queries", "Sessions, ms", "Queries"], rows)
    others = {
        "front page, 90 days": "?days=90",
        "inbox": "desk/inboxitem/",
        "inbox, one reason": "desk/inboxitem/?reason=rating",
        "a group of the inbox": f"desk/inboxitem/{InboxItem.objects.latest('pk').pk}/",
        "skills, by recent use": "skills/skill/?o=-6",
        "a session": "history/session/77/change/",
        "a turn": "history/turn/77/change/",
        "customers, one id": "access/enduser/?q=user-77",
        "uploads": "history/upload/",
        "audit log, an outcome that none has": "mcpbridge/auditentry/?outcome=failed",
    }
    table(["Page", "ms", "Queries"], [[n, *timed(administrator, u)] for n, u in others.items()])


def writes() -> None:
    """A turn's two trips, with and without the one index that the admin adds to their tables."""
    from django.db import connection

    from access.keys import built_in_caller
    from history import filing
    from history.models import Status, StepKind, Turn
    from history.prompts import PartStore
    from history.turns import Outcome, Question, StepRecord, open_turns, store_outcomes

    caller, sample = built_in_caller("app", []), list(Turn.objects.order_by("pk")[:200])

    def one_turn(like: Turn) -> float:
        start = time.perf_counter()
        asker = caller.in_session(uuid.uuid4().hex, None)
        [turn] = open_turns([Question(asker, "assistant", like.question, 4, 15_000)])
        steps, parts = [StepRecord(StepKind.MODEL, "model")], PartStore(turn.session_id)
        said = (Status.ANSWERED, like.answer, "", like.skill, 300)
        store_outcomes([Outcome(turn.id, *said, [], steps, parts)])
        return time.perf_counter() - start

    index = next(index for index in Turn._meta.indexes if index.name == "unfiled_turns")
    times: dict[str, list[float]] = {"without": [], "with": []}
    for _round in range(4):
        for state, change in [("without", "remove_index"), ("with", "add_index")]:
            with connection.schema_editor() as editor:
                getattr(editor, change)(Turn, index)
            times[state] += map(one_turn, sample)
    start = time.perf_counter()
    while filing.file_newest():
        pass
    filed = (time.perf_counter() - start) / sum(map(len, times.values()))
    rows = [
        [f"storing a turn {state} `unfiled_turns`", f"{1000 * statistics.median(taken):.2f}"]
        for state, taken in times.items()
    ]
    table(["Write", "ms"], [*rows, ["filing it afterwards, in the worker", f"{1000 * filed:.2f}"]])


def exports() -> None:
    cookies = {"sessionid": logged_in("auditor").cookies["sessionid"].value}
    port, rows = free_port(), []
    with serving(port, "manage.py", "serve", "--port", port, EMBEDDING_MODEL="none") as server:
        site = httpx2.Client(base_url=f"http://127.0.0.1:{port}", cookies=cookies, trust_env=False)
        site.get("/admin/history/turn/", timeout=60)
        while server.cpu_percent(interval=2) > 10:  # Or its start would count as an export's.
            pass
        for kind, query in [
            ("csv", "rating=-1"),
            ("csv", "agent=research"),
            ("jsonl", "rating=-1"),
        ]:
            start, before, peak, size = time.perf_counter(), server.memory_info().rss, 0, 0
            with site.stream("GET", f"/admin/history/turn/export.{kind}?{query}") as response:
                for chunk in response.raise_for_status().iter_bytes(1 << 20):
                    size, peak = size + len(chunk), max(peak, server.memory_info().rss)
            seconds = f"{time.perf_counter() - start:.1f}"
            rows.append([f"{kind}, {query}", size >> 20, seconds, max(0, peak - before) >> 20])
    table(["Export", "MB", "Seconds", "Server's growth, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000_000)
    turns = parser.parse_args().turns
    if not os.environ.get("DATABASE_URL"):
        raise SystemExit("This needs PostgreSQL: run it through .ci/services.")
    with installation() as env:
        os.environ.update(env, DJANGO_SETTINGS_MODULE="config.settings", SKILLDESK_DEMO="1")
        django.setup()
        start = time.perf_counter()
        fill(turns)
        print(f"{turns:,} turns, filled in {time.perf_counter() - start:.0f} s\n")
        pages(turns)
        writes()
        exports()


if __name__ == "__main__":
    main()
