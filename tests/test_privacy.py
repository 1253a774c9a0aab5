"""Erasure, retention, and personal numbers."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.utils import timezone

from access.models import EndUser
from access.personal import mask, mask_piece
from history.models import Session, Turn, Upload
from history.prompts import replay
from history.tasks import enforce_retention
from mcpbridge.models import AuditEntry
from tests.documents import doc
from tests.scripted_model import calls, says
from tests.site import Site, eventually
from tests.traces import NUMBERS, TOLD, tables_holding


@pytest.fixture
def marker(web, model, make_agent, chat_id, tmp_path):
    """A user, with a session of the same id, who has left it wherever one can."""
    marker = f"marker-{chat_id}"
    who = {"chatId": marker, "userInfo": {"id": marker}}
    agent = make_agent(tools=["append_line", "bio"])
    action = calls("append_line", path=str(tmp_path / "ledger"), line=marker)
    model.script(calls("bio", mode="w", content=marker), action, says(marker), action)
    session = f"/api/sessions/{marker}/"
    web.http.post(f"{session}uploads/", files={"file": (f"{marker}.txt", marker.encode())})
    turn = web.ask(marker, agent=agent, genosUploaded=doc(marker, marker), **who)
    web.ask("yes", agent=agent, **who), web.ask(marker, agent=agent, **who)
    rating = {"score": -1, "comment": marker}
    web.http.post(f"{session}turns/{turn.headers['X-Turn-Id']}/rating/", json=rating)
    assert len(tables_holding(marker)) == 10
    return marker


@pytest.mark.parametrize("way", ["rest", "admin page", "admin list"])
def test_erasing_a_user_leaves_nothing_but_the_bare_audit_row(web, staff, marker, way):
    user = EndUser.objects.get(external_id=marker)
    entry = AuditEntry.objects.get(confirmation__user=user)

    with web.logged_in(staff) as admin:
        if way == "rest":
            assert web.http.delete(f"/api/users/{marker}/").status_code == 204
        elif way == "admin page":
            assert admin.get(f"/admin/access/enduser/{user.pk}/delete/").status_code == 200
            admin.post(f"/admin/access/enduser/{user.pk}/delete/", data={"post": "yes"})
        else:
            chosen = {"action": "delete_selected", "_selected_action": user.pk}
            assert admin.post("/admin/access/enduser/", data=chosen).status_code == 200
            admin.post("/admin/access/enduser/", data={**chosen, "post": "yes"})

    assert tables_holding(marker) == set()
    entry.refresh_from_db()
    assert (entry.tool, entry.outcome, entry.confirmation) == ("append_line", "succeeded", None)
    for file in Path(settings.SKILLDESK_HOME).glob("*.sqlite3*"):
        assert marker.encode() not in file.read_bytes()


@pytest.mark.parametrize("way", ["rest", "admin"])
def test_erasing_a_session_leaves_only_its_user_and_their_notes(web, staff, marker, way):
    if way == "rest":
        web.http.delete(f"/api/sessions/{marker}/")
    else:
        with web.logged_in(staff) as admin:
            session = Session.objects.get(external_id=marker)
            admin.post(f"/admin/history/session/{session.pk}/delete/", data={"post": "yes"})

    assert tables_holding(marker) == {"access_enduser", "history_note"}


def test_a_turn_that_is_running_does_not_bring_an_erased_user_back(web, model, make_agent, chat_id):
    release, note = threading.Event(), calls("bio", mode="w", content=chat_id)
    note.steps.insert(1, release)
    model.script(note, says(chat_id))
    who = {"agent": make_agent(tools=["bio"]), "chatId": chat_id, "userInfo": {"id": chat_id}}

    with ThreadPoolExecutor() as callers:
        callers.submit(web.ask, chat_id, **who)
        eventually(lambda: model.requests)
        web.http.delete(f"/api/users/{chat_id}/")
        release.set()

    assert tables_holding(chat_id) == set()


def test_retention_takes_old_turns_from_a_session_in_use(web, model, make_agent, chat_id, settings):
    model.otherwise = lambda request: says("ok")
    who = {"agent": make_agent(window_turns=0), "chatId": chat_id}
    web.ask(f"old-{chat_id}", **who), web.ask("new", **who)
    turns = Turn.objects.filter(session__external_id=chat_id)
    turns.filter(number=1).update(started_at=timezone.now() - timedelta(days=31))
    enforce_retention()
    assert turns.count() == 2

    settings.RETENTION_DAYS = 30
    enforce_retention()

    assert tables_holding(f"old-{chat_id}") == set()
    assert replay(turns.get().steps.get().data["prompt"])["messages"][-1]["content"] == "new"


def test_retention_runs_by_itself():
    with Site.new(RETENTION_DAYS="0.00002", SKILLDESK_DEMO="0", EMBEDDING_MODEL="none") as site:
        web = site.serve()
        site.start_workers()

        assert web.ask("hello", userInfo={"id": "a"}).status == 200

        eventually(lambda: web.http.get("/api/sessions/").json()["results"] == [])


@pytest.mark.parametrize(
    "number",
    [
        *NUMBERS,
        *("9001011234567", "900101 - 5234567", "4111111111111111", "4111 1111 1111 1111"),
        *("3782-822463-10005", "01098765432", "010.987.6543", "02) 123-4567", "031-123-4567"),
        *("+82 10-9876-5432", "+821098765432", "０１０－９８７６－５４３２", "010–9876–5432"),
        *("010ㅡ9876ㅡ5432", "010/9876/5432", "010\t9876  5432", "0082-10-9876-5432"),
        *("900101 | 1234567", "900101\\-1234567", "010-**9876**-5432", "1234 5678 9012 3456"),
        *(r"010\t9876\t5432", r"900101\\t1234567"),  # in JSON, and in JSON within JSON
        *("(+82) 10-9876-5432", "+82)10-9876-5432", "+82 (10) 9876-5432", "+82 (0) 2 987 6543"),
        *("０１０．９８７６．５４３２", "（０２）９８７－６５４３", "( 02 ) 987-6543"),
        *("010~9876~5432", "010,9876,5432", "010--9876--5432", "20010101-3234567"),
        *("010\u202f9876\u202f5432", "010\u200b-9876-5432", ascii("010\xa09876\xa05432")),
    ],
)
def test_a_number_is_masked_however_it_is_typed(number):
    masked = mask(f"번호는{number}이고 1.")

    assert masked.startswith("번호는") and masked.endswith("이고 1.")
    assert not any(character.isdigit() for character in masked[:-2])
    assert number.isdecimal() or mask(f"1.{number}") == f"1.{masked[3:-5]}"


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02 12:30:29",
        "1,234,567원",
        "20270102",
        "3.1415926535897932",
        "1588-1234",
        "2023 2024 2025 2026",
        "3f2a1234-5678-4123-9456-abcdef012345",
        "1200 1350 1500 980",
        "2026-01-02 1234 5678",
        *("20270104-20270105", "20270104-0001234", "20270104-1234567", "2027010412345678"),
        *("0900~1200 1300~1800", "5,010,000, 2027"),
    ],
)
def test_other_figures_are_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("before", ["2027", "1588-1234", "20270104"])
def test_figures_before_a_card_leave_none_of_it_showing(before):
    assert mask(f"{before} 4111-2222-3333-4444") == f"{before} ****-****-****-****"


@pytest.mark.parametrize("number", ["+82) 10-9876-5432", "010~9876~5432", "02）987．6543"])
def test_a_number_that_is_cut_anywhere_shows_no_digit(number):
    for cut in range(1, len(number)):
        start, end = number[:cut], number[cut:]
        pieces = mask_piece(start, cut_after=True) + mask_piece(end, cut_before=True)
        assert not any(map(str.isdigit, pieces))


def test_an_agent_can_keep_numbers_from_its_model(web, model, make_agent, chat_id):
    who = {"agent": make_agent(masks_numbers=True, tools=["echo"]), "chatId": chat_id}
    model.script(says(TOLD), says("ok"))

    web.ask(TOLD, genosUploaded=doc("a.txt", TOLD), **who), web.ask(TOLD, **who)

    assert "\n".join(model.texts()).count("주민 ******-*******, 카드 ****-") == 4
    assert not any(number in str(model.requests) for number in NUMBERS)
    assert Turn.objects.filter(session__external_id=chat_id).first().question == TOLD


def test_a_cut_leaves_the_model_no_half_of_a_number(web, model, make_agent, chat_id):
    who = {"agent": make_agent(masks_numbers=True, window_chars=1003), "chatId": chat_id}
    table = "".join(f"고객 {NUMBERS[0]}, " for _ in range(900))
    model.script(says(table), calls("search_files", query="고객"))
    model.script(calls("read_file", file="a", page=2), says("ok"))

    web.ask(table, genosUploaded=doc("a", table), **who), web.ask("q", **who)

    assert not re.search(r"900|234|567", "".join(model.texts(0)[1:] + model.texts()[1:]))


def test_erasure_succeeds_while_turns_are_being_stored(web, model, chat_id):
    model.otherwise = lambda request: says(0.02, "ok")

    def race(number):
        who = {
            "agent": "plain",
            "chatId": f"{chat_id}-{number}",
            "userInfo": {"id": f"{chat_id}-{number}"},
        }
        with web.open("hello", **who) as response:
            time.sleep(number % 10 * 0.004)
            erased = web.http.delete(f"/api/users/{chat_id}-{number}/")
            response.read()
        return erased.status_code

    with ThreadPoolExecutor(4) as callers:
        assert set(callers.map(race, range(40))) == {204}
    assert tables_holding(chat_id) == set()


def test_numbers_never_reach_the_log(web):
    web.http.get(f"/api/sessions/{NUMBERS[2]}/")

    assert eventually(lambda: "/api/sessions/***-****-****/" in web.output)
    assert NUMBERS[2] not in web.output


def test_the_admin_masks_numbers_for_staff_without_the_permission(web, model, staff, chat_id):
    model.script(says(TOLD))
    who = {"chatId": chat_id, "userInfo": {"id": NUMBERS[2]}, "genosUploaded": doc("a.txt", TOLD)}
    web.ask("x" * 35 + TOLD, agent="plain", **who)
    turn = Turn.objects.get(session__external_id=chat_id)
    upload = Upload.objects.get(turn=turn)
    reader = User.objects.create_user(chat_id, is_staff=True)
    viewing = Permission.objects.filter(codename__startswith="view_")
    reader.user_permissions.set(viewing.exclude(codename="view_numbers"))
    (browser := Client()).force_login(reader)
    pages = [
        f"/admin/history/session/{turn.session_id}/change/",
        f"/admin/history/turn/{turn.pk}/change/",
        f"/admin/history/upload/{upload.pk}/change/",
        f"/admin/access/enduser/{turn.session.user_id}/change/",
        "/admin/history/session/",
    ]

    for url in [*pages, "/admin/history/turn/"]:
        text = browser.get(url).text
        assert "***" in text and not any(number[:8] in text for number in NUMBERS), url
    assert all(NUMBERS[2] in staff.get(url).text for url in pages)
    file = f"/admin/history/upload/{upload.pk}/file/"
    assert (browser.get(file).status_code, staff.get(file).status_code) == (403, 200)
    assert browser.get(f"/admin/history/session/{turn.session_id}/delete/").status_code == 403
