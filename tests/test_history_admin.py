"""Finding, reading and exporting conversations."""

import csv
import io
import json
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from access.models import Client
from desk.models import Heartbeat
from desk.tasks import file_turns
from history import exporting, filing, terms
from history.models import Disclosure, Note, Rating, SearchEntry, Step, Turn
from tests.documents import doc
from tests.scripted_model import calls, says
from tests.staffing import add_turn, in_role, select, texts
from tests.traces import NUMBERS, TOLD, tables_holding

TURNS, SESSIONS = "/admin/history/turn/", "/admin/history/session/"


def keys(response):
    return [int(a["href"].split("/")[4]) for a in select(response, "#result_list .field-asked a")]


def at(day, hour=12, minute=0):
    return timezone.make_aware(datetime(2026, 3, day, hour, minute))


def exported(browser, url, **query):
    return b"".join(browser.get(url, query).streaming_content)


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("is_filed", [False, True])
def test_turns_and_sessions_are_found_by_each_filter(no_history, is_filed, monkeypatch):
    monkeypatch.setattr(terms, "BLOCK", 8)
    card = add_turn("삼성카드를 잃어버렸어요", user="kim", skill="lost", started_at=at(1, 0))
    loan = add_turn("Loan rates?", answer="금리는 5%", session="s-2", started_at=at(2, 23, 59))
    broke = add_turn(
        "카드 한도", client="bank", agent="plain", status="failed", started_at=at(3, 0)
    )
    Rating.objects.create(turn=loan, score=-1)
    if is_filed:
        filing.file_newest()
        assert not filing.waiting().exists()
    curator, bank = in_role("curator"), Client.objects.get(name="bank").pk

    for query, expected in [
        ({}, [broke, loan, card]),
        ({"q": "카드"}, [broke, card]),
        ({"q": "잃"}, [card]),
        ({"q": "한도 카드"}, [broke]),
        ({"q": '"한도 카드"'}, []),
        ({"q": "OAN 5%"}, [loan]),
        ({"q": "금리 _"}, []),
        ({"q": "s-2"}, [loan]),
        ({"q": "kim"}, [card]),
        ({"user": "kim"}, [card]),
        ({"user": "nobody"}, []),
        ({"client": bank}, [broke]),
        ({"agent": "plain"}, [broke]),
        ({"skill": "lost"}, [card]),
        ({"status": "failed", "q": "카드"}, [broke]),
        ({"rating": -1}, [loan]),
        ({"rating": 1}, []),
        ({"since": "2026-03-02"}, [broke, loan]),
        ({"since": "2026-03-01", "until": "2026-03-02"}, [loan, card]),
        ({"until": "2026-02-28"}, []),
    ]:
        assert keys(curator.get(TURNS, query)) == [turn.pk for turn in expected], query
        assert keys(curator.get(SESSIONS, query)) == [turn.session_id for turn in expected], query


@given(st.text(min_size=1), st.integers(0, 9), st.integers(1, 9))
def test_the_index_never_rules_out_a_part_of_a_text(text, start, length):
    assert terms.of_text(text[start : start + length]) <= terms.of_text(text)


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.integers(0, 10**6))
def test_the_index_never_rules_out_a_time_in_a_period(start, before, after):
    time = at(1) + timedelta(minutes=start)
    period = terms.of_period(time - timedelta(minutes=before), time + timedelta(minutes=after))

    assert len(period & terms.of_place(1, time)) == 1 and len(period) < 110


def test_pages_neither_repeat_nor_skip_and_take_the_same_queries(no_history, monkeypatch):
    monkeypatch.setattr(terms, "BLOCK", 16)
    curator = in_role("curator")

    def queries(url):
        with CaptureQueriesContext(connection) as made:
            curator.get(url)
        assert not any("COUNT(" in query["sql"] for query in made)
        return len(made)

    urls = [f"{url}{query}" for url in (TURNS, SESSIONS) for query in ("", "?q=카드")]
    turns = [add_turn("카드", session="s-0", user="u")]
    few = [queries(url) for url in urls]
    turns += [add_turn("카드", session=f"s-{n % 55}", user=f"u{n}") for n in range(1, 110)]
    filing.file_newest()

    assert [queries(url) for url in urls] == few
    for url in urls:
        found, query = [], url.partition("?")[1:]
        while query:
            page = curator.get(url.partition("?")[0] + "".join(query))
            found += keys(page)
            query = [link["href"] for link in select(page, "[rel=next]")]
        assert sorted(found) == sorted({t.pk if TURNS in url else t.session_id for t in turns})


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("q=a", "at least three"),
        ("q=" + "abc+" * 11, "at most 10"),
        ("q=abc%00", "Null characters"),
        ("since=2026-03-02&until=2026-03-01", "after the last day"),
        ("until=9999-12-31", "less than or equal"),
        ("session=" + "9" * 30, "less than or equal"),
    ],
)
def test_a_bad_search_says_why(no_history, query, said):
    add_turn("abc")
    page = in_role("curator").get(f"{TURNS}?{query}")

    assert said in texts(page, ".finder .notice")[0] and keys(page) == []


def test_a_masked_number_cannot_be_found_by_any_part_of_it(no_history):
    told = add_turn(f"주문 55501 {TOLD}", user=NUMBERS[2])
    other = add_turn("9876원이에요")
    operator, auditor = in_role("operator"), in_role("auditor")

    assert keys(operator.get(TURNS, {"q": "9876"})) == [other.pk]
    assert keys(operator.get(TURNS, {"q": "55501"})) == [told.pk]
    assert keys(operator.get(TURNS, {"q": "전화 010"})) == []
    assert keys(auditor.get(TURNS, {"q": "9876"})) == [other.pk, told.pk]
    assert keys(auditor.get(SESSIONS, {"user": NUMBERS[2]})) == [told.session_id]
    for url in [f"{SESSIONS}?user", f"{TURNS}?q", "/admin/access/enduser/?q"]:
        page = operator.get(f"{url}={NUMBERS[2]}")
        assert "permission" in texts(page, ".finder .notice")[0]
        assert select(page, "#result_list tbody tr") == []
    for query in ["question__contains=9876", "o=1", "before=x"]:
        assert operator.get(f"{TURNS}?{query}").url.endswith("?e=1")
    names = {"app_label": "history", "model_name": "session", "field_name": "user"}
    assert operator.get("/admin/autocomplete/", names).status_code == 404


def test_markdown_cannot_split_a_number_out_of_its_mask(no_history):
    turn = add_turn("?", answer="02) 123-4567", session="s")
    add_turn("?", answer="**굵게** <b>", session="s")

    page = in_role("curator").get(f"{SESSIONS}{turn.session_id}/change/")

    assert texts(page, ".answer") == ["**) ***-****", "굵게 <b>"]
    assert texts(page, ".answer strong") == ["굵게"]


def test_a_turn_opens_to_what_the_model_saw_and_did(web, model, chat_id):
    model.script(calls("jelly_exchange_request"), says("바꿨어요."))
    web.ask("내 젤리 전부 모니머니로 바꿔줘", chatId=chat_id, genosUploaded=doc("메모.txt", "x"))
    web.ask("네", chatId=chat_id)
    asked, confirmed = Turn.objects.filter(session__external_id=chat_id)
    step = confirmed.steps.get(kind="tool")
    step.data["hooks"] = [{"stage": "before_tool", "skill": "a", "result": {"allowed": True}}]
    step.save()
    auditor = in_role("auditor")

    first, second = (auditor.get(f"{TURNS}{turn.pk}/change/") for turn in (asked, confirmed))

    sent = [message["content"] for message in model.requests[0]["messages"]]
    assert [pre.get_text() for pre in select(first, ".sent pre")] == sent
    assert "120 tokens in, 7 out" in texts(first, ".facts")[0]
    assert "메모.txt" in texts(first, ".file")[0]
    version = select(first, "a.tag")[0]
    assert version.text == "jelly_exchange_request v1"
    assert "/skillversion/" in auditor.get(version["href"]).url
    assert "Confirmed by the customer" in texts(first, "div.step")[0]
    assert 'before_tool a { "allowed": true }' in texts(second, ".step")[0]
    audit = auditor.get(select(second, ".step a[href*=auditentry]")[0]["href"])
    assert texts(audit, "#result_list .field-tool") == ["jelly_exchange_request"]


def test_a_csv_opens_in_korean_excel_and_holds_no_formula(no_history):
    hostile = ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "\r\n=1", "＝1"]
    for text in hostile:
        Rating.objects.create(turn=add_turn(text, user=text, started_at=at(1)), score=-1)
    add_turn('한글, "따옴표"\n둘째 줄', answer="😀" * 20_000 + "=1")

    data = exported(in_role("auditor"), f"{TURNS}export.csv")

    korean, *rows = table(data)
    assert data.startswith(b"\xef\xbb\xbf") and korean["question"] == '한글, "따옴표"\n둘째 줄'
    assert len(korean["answer"].encode("utf-16-le")) // 2 < 32_767
    assert [(r["question"], r["user"]) for r in rows] == [(f"'{t}", f"'{t}") for t in hostile[::-1]]
    assert (rows[0]["started_at"], rows[0]["rating"]) == ("2026-03-01 12:00:00", "-1")


def test_an_export_takes_the_filters_is_masked_and_is_logged_by_keys(no_history, monkeypatch):
    monkeypatch.setattr(exporting, "BATCH", 2)
    turns = [
        add_turn(q, session="marker", user=NUMBERS[2]) for q in ("처음", f"marker {TOLD}", "끝")
    ]
    data = {"result": {NUMBERS[0]: 4111111111111111, "sum": 1234567890}}
    Step.objects.create(turn=turns[1], kind="tool", name="t", data=data, duration_ms=1)
    add_turn("딴 얘기")
    reader = in_role("operator")
    reader.user.user_permissions.add(Permission.objects.get(codename="export_turn"))

    lines = exported(reader, f"{SESSIONS}export.jsonl", q="주민 marker")

    rows = [json.loads(line) for line in lines.splitlines()]
    assert [row["id"] for row in rows] == [turn.pk for turn in turns]
    assert rows[1]["steps"][0]["data"]["result"] == {"******-*******": "*" * 16, "sum": 1234567890}
    assert not any(n.encode() in lines + exported(reader, f"{TURNS}export.csv") for n in NUMBERS)
    entry = Disclosure.objects.get(staff=reader.user.username, kind="jsonl")
    assert (entry.count, entry.unmasked) == (3, False)
    page = in_role("auditor").get(f"/admin/history/disclosure/{entry.pk}/change/")
    assert texts(page, "pre.text") == [f"{turns[0].pk}-{turns[1].pk}, {turns[2].pk}"]
    assert not any("disclos" in name for name in tables_holding("marker"))
    [unmasked] = table(exported(in_role("auditor"), f"{TURNS}export.csv", q="주민"))
    assert unmasked["question"] == f"marker {TOLD}"


def test_an_export_holds_few_turns_at_once_and_keeps_their_order(no_history, monkeypatch):
    monkeypatch.setattr(exporting, "HELD_AT_ONCE", 2)
    ids = [add_turn("질문", session="s").pk for _ in range(5)]

    pieces = in_role("auditor").get(f"{SESSIONS}export.jsonl").streaming_content

    sent = [[json.loads(line)["id"] for line in piece.splitlines()] for piece in pieces]
    assert sent == [ids[:2], ids[2:4], ids[4:]]


def test_a_misspelt_filter_does_not_export_everything(db):
    reply = in_role("auditor").get(f"{TURNS}export.csv", {"usr": "kim"})

    assert (reply.status_code, "usr" in reply.text) == (400, True)


def test_an_export_streams_from_a_real_server(web, model, chat_id):
    model.script(says("네"))
    web.ask("안녕", agent="plain", chatId=chat_id, genosUploaded=doc("a.txt", "x"))
    auditor = in_role("auditor")

    with web.logged_in(auditor) as http:
        response = http.get(f"{TURNS}export.csv", params={"q": chat_id})

    assert [(row["question"], row["files"]) for row in table(response.content)] == [
        ("안녕", "a.txt")
    ]
    assert "must consume synchronous iterators" not in web.output


def test_views_of_unmasked_text_are_logged(no_history):
    turn = add_turn(TOLD, user=NUMBERS[2])
    auditor, curator = in_role("auditor"), in_role("curator")

    for browser in (auditor, curator):
        for url in (TURNS, f"{TURNS}{turn.pk}/change/", SESSIONS):
            browser.get(url)

    logged = Disclosure.objects.filter(staff__in=[auditor.user.username, curator.user.username])
    assert list(logged.order_by("pk").values_list("staff", "model", "batches__keys")) == [
        (auditor.user.username, "history.turn", str(turn.pk)),
        (auditor.user.username, "history.session", str(turn.session_id)),
    ]


def test_a_number_is_masked_beside_an_escape_too(no_history):
    turn, raw = add_turn("q"), json.dumps({"to": f"번호{NUMBERS[2]}", "url": f"/%20{NUMBERS[0]}"})
    Step.objects.create(turn=turn, kind="tool", name="t", data={"arguments": raw}, duration_ms=1)

    page = in_role("curator").get(f"{TURNS}{turn.pk}/change/")

    assert "***-****-****" in page.text and not any(number in page.text for number in NUMBERS)


def test_turns_that_were_moved_from_sqlite_are_found(no_history):
    turn = add_turn("카드")
    filing.file_newest()
    SearchEntry.objects.update(terms="{}")
    Heartbeat.objects.all().delete()

    file_turns()

    assert keys(in_role("curator").get(TURNS, {"q": "카드"})) == [turn.pk]


def test_an_erasure_leads_back_to_the_list_and_names_nobody(no_history, staff):
    user = add_turn("q", user="customer-kim").session.user

    done = staff.post(f"/admin/access/enduser/{user.pk}/delete/", {"post": "yes"}, follow=True)

    assert done.redirect_chain == [("/admin/access/enduser/", 302)] and not Turn.objects.exists()
    assert "Erased" in done.text and "customer-kim" not in done.text


def test_the_list_of_notes_shows_only_a_masked_start(no_history):
    Note.objects.all().delete()
    Note.objects.create(user=add_turn("q", user="a").session.user, text=NUMBERS[0] + "가" * 400)

    [shown] = texts(in_role("auditor").get("/admin/history/note/"), "tbody .field-start")

    assert shown.startswith("******-*******가") and len(shown) == 80


def test_a_turn_links_to_its_page_of_a_session_that_has_lost_its_oldest_turns(db, monkeypatch):
    monkeypatch.setattr("history.admin.conversations.TURNS_A_PAGE", 2)
    turns = [add_turn(f"question {number}", session="long") for number in range(7)]
    Turn.objects.filter(pk__in=[turn.pk for turn in turns[:3]]).delete()
    curator = in_role("curator")

    [link] = select(curator.get(f"{TURNS}{turns[3].pk}/change/"), ".facts a[href*=session]")

    assert "question 3" in texts(curator.get(link["href"]), ".said.question")
