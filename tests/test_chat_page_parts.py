"""What the chat page's server side gives, and to whom."""

from datetime import timedelta
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from desk.chat.answers import answer_html
from desk.chat.diff import changes
from history.citations import Source
from history.models import Session, Step, Turn
from history.sql import storable_json
from tests.scripted_model import calls, says
from tests.scripted_web import CHART
from tests.staffing import staff_with, stored_chat

SOURCES = {
    "0:0": Source("0:0", '" onclick="x', 'https://a.test/"x'),
    "0†chart": Source("0†chart", "<ours>", drawing='<svg viewBox="0 0 640 300"></svg>'),
    "1†chart": Source("1†chart", "theirs", drawing="<iframe src='https://a.test/'></iframe>"),
}


def test_each_is_led_to_what_they_may_use(db):
    assert Client().get("/?q=a").url == "/admin/login/?next=/%3Fq%3Da"
    assert Client().get("/page/sessions/").status_code == 401
    watcher, operator = staff_with("watch"), staff_with("chat")
    assert watcher.get("/").url == operator.get("/live/").url == "/admin/"
    assert watcher.get("/page/turns/").status_code == operator.get("/page/live/").status_code == 403
    page = operator.get("/?drafts=1").text
    assert "data-drafts" not in page and "takes the permission" in page


def test_a_turn_is_its_owners_and_a_watchers_only_while_it_is_recent(db):
    owner, other, watcher = staff_with("chat"), staff_with("chat"), staff_with("watch")
    answer = "010-9876-5432 【0†chart】"
    chat = stored_chat(owner, 1, answer=answer, sources=storable_json(list(SOURCES.values())))
    turns = Turn.objects.filter(session__external_id=chat)
    url = f"/page/turns/{turns.get().pk}/"

    for reader in (owner, staff_with("watch", "view_numbers")):
        assert "9876" in reader.get(url).text and "/charts/" in reader.get(url).text
    masked = watcher.get(url).text
    assert "***-****-****" in masked
    assert "9876" not in masked and "/charts/" not in masked
    assert other.get(url).status_code == other.get(f"{url}details/").status_code == 404
    assert "question 1" not in other.get(f"/?chat={chat}").text

    turns.update(updated_at=timezone.now() - timedelta(hours=2))
    assert watcher.get(url).status_code == 404
    assert chat not in watcher.get("/page/live/").text
    assert staff_with("watch", "view_turn").get(url).status_code == 200


def test_a_long_chat_takes_no_more_queries_than_a_short_one(db, staff):
    def queries(turns):
        chat = stored_chat(staff, turns)
        with CaptureQueriesContext(connection) as made:
            assert f"answer {turns}<" in staff.get(f"/?chat={chat}").text
        return len(made)

    assert queries(1) == queries(500)


def test_a_long_list_of_chats_comes_in_parts(db, staff):
    for _ in range(51):
        stored_chat(staff, 1)
    Session.objects.filter(pk=Session.objects.latest("pk").pk).update(title="<b>")

    first, whole = (staff.get(f"/page/sessions/?count={count}").text for count in ("", 100))

    assert (first.count("data-chat"), whole.count("data-chat")) == (50, 51)
    assert 'value="100"' in first and "<b>" not in first


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/page/turns/?chat=%00", 400),
        (f"/?chat={'a' * 500}", 302),
        ("/page/sessions/?count=-1", 400),
        ("/page/sessions/?search=%00", 200),
        ("/page/welcome/?agent=nobody", 404),
        (f"/page/turns/{'9' * 30}/", 404),
    ],
)
def test_a_bad_address_is_no_server_error(db, staff, path, status):
    assert staff.get(path).status_code == status


def test_charts_come_from_this_site_and_only_ours_as_an_image(settings):
    settings.PUBLIC_URL = "https://public.test"

    html = BeautifulSoup(answer_html("【0†chart】【1†chart】", SOURCES, 1), "html.parser")

    assert (html.img["src"][:12], html.img["alt"]) == ("/charts/1-0:", "<ours>")
    assert (html.a["href"][:12], html.iframe) == ("/charts/1-1:", None)


def test_raw_html_keeps_its_lines_and_a_cell_can_break_one():
    assert "<p>&lt;div&gt;<br>a</p>" in answer_html("text\n\n<div>\na", {}, 1)
    table = answer_html("| a |\n| - |\n| b<br>c `<br>` |", {}, 1)
    assert "<td>b<br>c <code>&lt;br&gt;</code></td>" in table


@pytest.mark.parametrize("number", ["***-****-****", "010-****-5678", "******-*******", "*" * 11])
def test_a_masked_number_is_not_taken_for_emphasis(number):
    html = answer_html(f"**a** {number}, {number} `{number}`", {}, 1)

    assert html == f"<p><strong>a</strong> {number}, {number} <code>{number}</code></p>\n"


@pytest.mark.parametrize(
    "text",
    ["10,000*3*12원, 1000*0.5*2", "5원*3개*2", "[^1]: 설명", r"\(a_1\), \[x*y*z \, b\]"],
)
def test_what_only_looks_like_markdown_shows_as_written(text):
    assert answer_html(text, {}, 1) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    ("text", "link", "shown"),
    [
        ("https://www.a.example에서,", "https://www.a.example", "https://www.a.example에서,"),
        ("**https://a.example/x**를", "https://a.example/x", "https://a.example/x를"),
        ("(https://a.example/b)를", "https://a.example/b", "(https://a.example/b)를"),
        (
            "https://a.example/wiki/한글",
            "https://a.example/wiki/한글",
            "https://a.example/wiki/한글",
        ),
        ("[a](https://a.example/1*2차)를 `www.b에`", "https://a.example/1*2차", "a를 www.b에"),
        ("[![a](https://a.example/i)](https://a.example/p)", "https://a.example/p", "a"),
    ],
)
def test_a_link_ends_where_its_address_does(text, link, shown):
    html = BeautifulSoup(answer_html(text, {}, 1), "html.parser")

    assert [unquote(each["href"]) for each in html.find_all("a")] == [link]
    assert html.text.strip() == shown


def test_bold_after_bold_is_not_a_masked_number():
    assert "<strong>주의:</strong><strong>중요</strong>" in answer_html("**주의:****중요**", {}, 1)
    assert "<strong>010-****-5678</strong>" in answer_html("**010-****-5678**", {}, 1)


def test_a_stopped_reflection_has_no_final_text(db, staff):
    chat = stored_chat(staff, 1)
    draft = {"kind": "draft", "number": 1, "text": "answer 1"}
    turn = Turn.objects.get(session__external_id=chat)
    Step.objects.create(turn=turn, kind="stage", data=draft, duration_ms=1)
    Turn.objects.filter(pk=turn.pk).update(status="stopped")

    assert "Best so far" in staff.get(f"/?chat={chat}").text


@pytest.mark.parametrize(
    "text",
    ["a@b.c " * 40_000, ">" * 20_000, "|a" * 500 + "\r" + "|-" * 500 + "\r" + "a\r" * 1000],
    ids=["addresses", "depth", "short rows"],
)
def test_markdown_that_would_exhaust_the_server_shows_as_text(text):
    html = answer_html(text, {}, 1)

    assert {tag.name for tag in BeautifulSoup(html, "html.parser").find_all()} <= {"p", "br"}
    assert len(html) >= len(text)


PIECES = ["【0:0】", "【0†chart】", "[a](http://a.test ", '"', ">", ")", "`", "\n", "http://a.test"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_citation_cannot_break_out_of_where_it_stands(text):
    for source in (text, f'[a](http://a.test "{text}")'):
        for tag in BeautifulSoup(answer_html(source, SOURCES, 1), "html.parser").find_all("a"):
            assert tag.attrs.keys() <= {"class", "href", "title", "target", "rel"}
            assert "class=" not in tag.get("title", "")


@given(*[st.lists(st.sampled_from(["카페", "가", " ", "\n", "a", "!", "👍🏽"])).map("".join)] * 2)
def test_a_diff_holds_both_texts(old, new):
    runs = changes(old, new)

    assert "".join(run.text for run in runs if run.kind != "del") == new
    assert "".join("".join(r.text for r in runs if r.kind != "ins").split()) == "".join(old.split())


def test_the_socket_renders_for_staff_alone_and_within_bounds(bare, dial, staff):
    peer = dial(bare, login=staff)
    chart = {"text": "【0†chart】", "turn": 1, "charts": ["0†chart"]}

    assert "<strong>a</strong>" in peer.call("markdown", text="**a** " * 3000)["data"]
    assert "/charts/" not in peer.call("markdown", **chart)["data"]
    assert peer.call("markdown", text="a" * 20_001)["event"] == "error"
    assert "at once" in peer.call("markdown", text="", urls={"a": "a" * 300_000})["data"]
    for event in ("markdown", "stage"):
        assert "permission" in dial(bare).call(event, text="a")["data"]


def test_the_socket_still_draws_a_chart_when_its_turn_has_just_ended(web, model, dial, staff):
    model.script(calls("chart", **CHART), says("【0†chart】"))
    peer = dial(web, login=staff)
    turn = peer.call("ask", question="환율 그래프", agent="research")["data"]["turn"]
    peer.until()

    drawn = peer.call("markdown", text="【0†chart】", turn=turn, charts=["0†chart"])["data"]

    image = BeautifulSoup(drawn, "html.parser").img
    assert image["alt"] == CHART["title"] and web.http.get(image["src"]).text.startswith("<svg")
