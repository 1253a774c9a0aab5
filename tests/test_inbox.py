"""What to fix next, and the front page."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from desk.models import Heartbeat, InboxItem
from desk.tasks import file_turns
from history.erasure import erase_sessions
from history.models import Rating, Session, Step, Turn
from mcpbridge.models import McpServer
from skills import registry
from skills.models import SavedQuestion, Skill
from tests.site import eventually
from tests.staffing import add_turn, in_role, select, texts
from tests.traces import NUMBERS, tables_holding

INBOX = "/admin/desk/inboxitem/"


def routed(question, scores=(0.2, 0.1), *, follow_up=False, **fields):
    turn = add_turn(question, **fields)
    matches = [{"name": n, "score": s, "confidence": s} for n, s in zip("ab", scores, strict=True)]
    data = {"threshold": 0.5, "follow_up": follow_up, "matches": matches}
    Step.objects.create(turn=turn, kind="route", name="", data=data, duration_ms=1)
    return turn


def groups(browser, **query):
    rows = select(browser.get(INBOX, query), ".inbox tbody tr")
    return [(int(row.td.text), row.a.text, row.select_one(".tag").text) for row in rows]


def first_group(browser):
    return select(browser.get(INBOX), ".inbox a")[0]["href"]


@pytest.fixture
def curator(no_history, empty):
    registry.save_drafts([Skill(name="parking", description="주차 안내")], author="test")
    return in_role("curator")


def test_turns_enter_for_their_reason_as_soon_as_they_end(curator):
    routed("sure", (0.9, 0.3), skill="a")
    routed("follow-up", (0.3, 0.29), skill="a", follow_up=True)
    routed("staff trying a draft", client="staff")
    routed("still running", status="running")
    routed("hung up", status="stopped")
    add_turn("an agent without skills")
    routed("nothing fits")
    routed("neck and neck", (0.9, 0.85), skill="a")
    routed("overruled", (0.9, 0.3), skill="b")
    add_turn("model down", status="failed")
    crashed = routed("tool crashed", (0.9, 0.3), skill="a")
    crashed.steps.create(kind="tool", data={"result": {"code": "T500"}}, duration_ms=1)

    assert [group[1:] for group in groups(curator)] == [
        ("tool crashed", "Ended in an error"),
        ("model down", "Ended in an error"),
        ("overruled", "Close call"),
        ("neck and neck", "Close call"),
        ("nothing fits", "Got no skill"),
    ]
    assert [group[1] for group in groups(curator, reason="no_skill")] == ["nothing fits"]


def test_a_rating_brings_a_turn_in_and_taking_it_back_takes_it_out(curator):
    turn = routed("sure", (0.9, 0.3), skill="a")
    assert groups(curator) == []

    Rating.objects.create(turn=turn, score=-1)
    assert groups(curator) == [(1, "sure", "Rated bad")]
    assert len(select(curator.get("/admin/history/turn/?rating=-1"), ".glimpse")) == 1

    Rating.objects.filter(turn=turn).delete()
    assert groups(curator) == []
    assert texts(curator.get("/admin/"), ".daily .figure")[0] == "1"


def test_similar_messages_are_grouped_and_the_largest_group_is_first(curator):
    def queries():
        file_turns()
        with CaptureQueriesContext(connection) as made:
            curator.get(INBOX)
        return len(made)

    routed("오늘 날씨 알려줘")
    few = queries()
    for text in ["주차 할인 되나요?", "주차할인 되나요", "주차 할인 돼?", "주차비 할인 되나요"]:
        routed(text)
    for text in ["비트코인 시세 알려줘", "비트코인 시세", "👍"]:
        routed(text)

    assert [group[:2] for group in groups(curator)] == [
        (4, "주차할인 되나요"),
        (2, "비트코인 시세"),
        (1, "👍"),
        (1, "오늘 날씨 알려줘"),
    ]
    assert groups(curator, newest=1)[0][1] == "👍"
    assert queries() == few


def test_an_example_is_edited_first_and_never_holds_a_number(curator, staff):
    turn = routed(f"<b>주차</b> 할인 {NUMBERS[2]} " + "가" * 225 + NUMBERS[1], session="marker")
    address = first_group(curator)
    shown = select(staff.get(address), ".typed")[0]["value"]
    assert shown.startswith("<b>주차</b> 할인 ***-****-****") and not any(map(str.isdigit, shown))
    form = {"action": "example", "turn": turn.pk, f"text-{turn.pk}": f"주차 {NUMBERS[0]}"}

    assert texts(curator.post(address, form), ".notice") == ["Choose a skill first."]
    curator.post(address, form | {"skill": "parking"})

    skill = Skill.objects.get(name="parking")
    assert (skill.examples, skill.published) == (["주차 ******-*******"], None)
    assert groups(curator) == [] and len(groups(curator, done=1)) == 1
    erase_sessions(Session.objects.filter(external_id="marker"))
    assert not InboxItem.objects.exists() and tables_holding("<b>주차") == set()
    assert "no longer in this list" in curator.get(address, follow=True).text


def test_messages_become_test_questions_or_a_new_skill_all_or_none(curator):
    one, other = routed("주차 할인 되나요"), routed("주차 할인 돼?")
    address = first_group(curator)
    form = {"turn": [one.pk, other.pk], f"text-{one.pk}": "하나 & 둘", f"text-{other.pk}": "셋"}

    started = curator.post(address, form | {"action": "skill"})
    assert parse_qs(urlsplit(started.url).query) == {"examples": ["하나 & 둘\n셋"]}
    assert texts(curator.get(started.url), "#id_examples") == ["하나 & 둘 셋"]

    saved = SavedQuestion.objects.filter(text__in=["하나 & 둘", "셋"])
    refused = curator.post(address, form | {"action": "question", f"text-{other.pk}": " "})
    assert "from 1 to 500" in texts(refused, ".notice")[0] and not saved.exists()

    curator.post(address, form | {"action": "question"})
    assert [question.skill for question in saved] == [None, None]


def test_marking_a_group_spares_what_came_since_and_can_be_undone(curator):
    def press(form):
        curator.post(form["action"], {"turns": form.select_one("[name=turns]")["value"]})

    routed("주차 할인 되나요"), routed("주차 할인 되나요"), routed("주차 할인 돼?")
    [form] = select(curator.get(INBOX), ".inbox form")
    routed("주차 할인 되나요")
    file_turns()

    press(form)
    assert (groups(curator)[0][0], groups(curator, done=1)[0][0]) == (1, 3)

    press(select(curator.get(INBOX, {"done": 1}), ".inbox form")[0])
    assert groups(curator)[0][0] == 4
    assert in_role("operator").post(first_group(curator), {"action": "done"}).status_code == 403


def test_the_front_page_adds_up_the_days(curator):
    yesterday = timezone.now() - timedelta(days=1)
    for ms in (100, 200, 3000):
        turn = routed("q", (0.9, 0.1), skill="parking", first_token_ms=ms, started_at=yesterday)
        turn.steps.create(kind="model", duration_ms=1, input_tokens=1000, output_tokens=50)
    routed("q"), add_turn("q", status="failed"), add_turn("q", status="running")
    add_turn("q", started_at=timezone.now() - timedelta(days=7))

    page = curator.get("/admin/", {"days": 7})

    turns, errors, no_skill, first_token, tokens = texts(page, ".daily .figure")
    assert (turns, errors, no_skill, tokens) == ("5", "1", "25%", "3,150")
    assert int(first_token.removesuffix(" ms")) == pytest.approx(200, rel=0.03)
    assert texts(page, ".daily .tip")[5] == f"{timezone.localdate(yesterday)} Turns: 3"
    assert texts(page, ".ranks li") == ["parking 3"]
    assert texts(curator.get("/admin/"), ".daily .figure")[0] == "6"
    assert texts(curator.get("/admin/skills/skill/?o=-6"), ".field-recent_use") == ["3"]


def test_the_front_page_gives_each_parts_state_and_the_next_step(curator):
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now() - timedelta(hours=1)})
    McpServer.objects.create(name="crm", url="http://crm.invalid/mcp", error="refused")
    administrator = in_role("administrator")

    page = administrator.get("/admin/")
    assert texts(page, ".set-up h2") == ["Ask a first question"]
    assert texts(page, ".parts .state")[2:] == ["Silent for 1 hour", "Not answering"]

    add_turn("q"), file_turns()
    assert texts(curator.get("/admin/"), ".set-up h2") == ["Publish a skill of your own"]
    assert texts(curator.get("/admin/"), ".parts .state")[2] == "Working"
    assert texts(in_role().get("/admin/"), ".front") == [
        "You have no role yet. Ask an administrator to put you in a group."
    ]


def test_a_misrouted_question_is_found_fixed_and_rolled_back(bare, page):
    question, right = "말랑이 주머니에 몇 개나 들었어", "jelly_balance_inquiry"

    def asked():
        return Turn.objects.get(pk=bare.ask(question).headers["X-Turn-Id"])

    turn = asked()
    assert turn.skill != right
    rating = f"/api/sessions/{turn.session.external_id}/turns/{turn.pk}/rating/"
    bare.http.post(rating, json={"score": -1}).raise_for_status()
    tab = page(bare, in_role("curator"))

    tab.goto("/admin/")
    tab.locator("#content").get_by_role("link", name="What to fix next").click()
    tab.get_by_role("link", name="Newest first").click()
    tab.get_by_role("link", name=question).click()
    tab.locator(".select2-selection").click()
    tab.locator(".select2-search__field").press_sequentially(right)
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Add as examples").click()
    assert asked().skill != right
    tab.get_by_role("link", name="Open the skill").click()
    tab.get_by_role("button", name="Check and publish").click()
    expect(tab.get_by_text("Nothing breaks.")).to_be_visible(timeout=15_000)
    expect(tab.locator("form.panel")).to_contain_text(question)
    tab.get_by_role("button", name="Publish").click()

    eventually(lambda: asked().skill == right)

    tab.get_by_role("button", name="Restore").first.click()
    eventually(lambda: asked().skill != right)
