"""The protocol of /ws/, with a real client."""

import json
import socket
import threading

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission, User
from websockets.exceptions import ConnectionClosed, InvalidStatus

from access.keys import create_key
from history.models import Turn
from skills import registry
from skills.models import Skill
from tests.scripted_model import calls, chunk, says
from tests.site import KEY
from tests.staffing import staff_with


@pytest.fixture
def other(web, bare):
    """Another process where there is Redis to join them, and otherwise the only one."""
    return bare if settings.REDIS_URL else web


def test_it_takes_a_key_or_a_login_from_our_own_pages(web, dial, staff):
    dial(web), dial(web, login=staff), dial(web, key=None, subprotocols=["bearer", KEY])

    for options in (
        {"key": None},
        {"key": "wrong"},
        {"key": create_key(client_name="tools only", scopes=["mcp"])},
        {"login": staff, "origin": "http://127.0.0.1:1"},
        {"login": staff, "origin": "null"},
        {"path": "/elsewhere/"},
    ):
        with pytest.raises(InvalidStatus, match="403"):
            dial(web, **options)


def test_a_question_brings_the_same_events_as_sse(web, model, dial, chat_id):
    for _ in range(2):
        model.script(calls("jelly_balance_inquiry"), says(chunk(reasoning="음"), 0.1, "14개"))
    over_sse = web.ask("내 젤리 몇 개 남았어?").events
    peer = dial(web)

    turn = peer.call("ask", question="내 젤리 몇 개 남았어?", chatId=chat_id)["data"]["turn"]

    start, *frames = peer.until()
    assert start["data"] == {"agent": "assistant", "question": "내 젤리 몇 개 남았어?", "files": []}
    assert [frame["event"] for frame in frames] == [event for event, _data in over_sse]
    assert {(frame["chatId"], frame["turn"]) for frame in frames} == {(chat_id, turn)}


def test_staff_chat_against_a_draft_that_customers_do_not_see(web, model, dial, staff):
    model.otherwise = lambda request: says("ok")
    draft = Skill(name="draft-only", description="옥상 정원 개방 시간", body="초안에만 있는 문장")
    registry.save_drafts([draft], author="test")

    def briefing(peer, **more):
        if peer.call("ask", question="옥상 정원 개방 시간", **more)["event"] == "error":
            return "refused"
        peer.until()
        return model.texts()[-1]

    assert "초안에만" in briefing(dial(web, login=staff), drafts=True)
    assert "초안에만" not in briefing(dial(web, login=staff))
    assert briefing(dial(web), drafts=True) == "refused"
    assert briefing(dial(web, login=staff_with("chat")), drafts=True) == "refused"


def test_a_card_is_answered_over_the_socket(web, model, dial, chat_id):
    model.script(calls("jelly_exchange_request"), says("바꿨어요"))
    peer = dial(web)
    peer.call("ask", question="내 젤리 전부 모니머니로 바꿔줘", chatId=chat_id)
    card = peer.until()[-2]["data"]["interactionId"]

    peer.call("ask", chatId=chat_id, humanInput={"interactionId": card, "action": "submit"})

    assert peer.text() == "바꿨어요"


def test_a_turn_outlives_its_socket_and_a_late_reader_gets_all_of_it(
    web, other, model, dial, chat_id
):
    release, words = threading.Event(), [f"{number} " for number in range(40)]
    model.script(says("first ", release, *[step for word in words for step in (word, 0.01)]))
    asker = dial(web)
    turn = asker.call("ask", question="hello", agent="plain", chatId=chat_id)["data"]["turn"]
    asker.until("token")
    asker.connection.close()
    late, later = dial(other), dial(other)

    assert late.call("join", chatId=chat_id)["data"] == {"running": [turn]}
    head = late.until("token")[-1]["data"]
    release.set()
    later.call("join", chatId=chat_id), late.call("join", chatId=chat_id)

    assert head + late.text() == later.text() == "first " + "".join(words)
    assert late.heard_nothing()


def test_a_turn_is_stopped_from_another_process(web, other, model, dial, chat_id):
    model.script(says("partial", *[0.5, chunk(reasoning=".")] * 60))
    asker = dial(web)
    asker.call("ask", question="hello", agent="plain", chatId=chat_id)
    asker.until("token")
    stranger = dial(other, key=create_key(client_name="stranger", scopes=["chat", "history"]))
    assert stranger.call("stop", chatId=chat_id)["data"] == {"turns": []}

    dial(other).call("stop", chatId=chat_id)

    asker.until()
    assert Turn.objects.get(session__external_id=chat_id).status == "stopped"


def test_a_post_is_pushed_to_the_socket_that_it_names(web, other, model, dial):
    model.otherwise = lambda request: says("hi")
    ours, theirs = dial(other), dial(other, key=create_key(client_name="other", scopes=["chat"]))

    for sid in ("unknown", theirs.sid, ours.sid):
        assert web.ask(sid, agent="plain", socketIOClientId=sid).text == "hi"

    assert ours.until()[0]["data"]["question"] == ours.sid
    assert theirs.heard_nothing()


def test_a_room_is_only_for_those_who_may_see_the_session(web, other, model, dial, chat_id):
    model.otherwise = lambda request: says("private")
    key = create_key(client_name="default", scopes=["chat"])
    early, owner, left = dial(other, key=key), dial(other, key=key, path="/ws/?user=a"), dial(other)
    for peer in (early, owner, left):
        peer.call("join", chatId=chat_id)
    left.call("leave", chatId=chat_id)

    web.ask("hello", agent="plain", chatId=chat_id, userInfo={"id": "a"})

    assert owner.text() == "private"
    assert early.heard_nothing() and left.heard_nothing()
    assert early.call("join", chatId=chat_id)["event"] == "error"
    as_b = dial(other, key=key, path="/ws/?user=b")
    assert as_b.call("join", chatId=chat_id, userInfo={"id": "a"})["event"] == "error"
    assert [left.call("join", **room)["event"] for room in ({"live": True}, {"turn": 1})] == [
        "error"
    ] * 2


def test_the_live_view_hears_of_every_turn_and_masks_numbers(web, other, model, dial, chat_id):
    release = threading.Event()
    model.script(says("call 010-98", release, "76-5432 now"))
    watcher = dial(other, login=staff_with("watch"))
    assert dial(other, login=staff_with("chat")).call("join", live=True)["event"] == "error"
    assert watcher.call("ask", question="hello")["event"] == "error"
    watcher.call("join", live=True)

    with web.open("010-9876-5432 010\t9876\t5432", agent="plain", chatId=chat_id):
        while (started := watcher.until("live")[-1]["data"])["chatId"] != chat_id:
            pass
        watcher.call("join", turn=started["turn"])
        frames = watcher.until("token")
        release.set()
        frames += watcher.until()

    assert (started["client"], started["status"]) == ("default", "running")
    assert "".join(f["data"] for f in frames if f["event"] == "token") == "call ***-****-**** now"
    assert "9876" not in str([started, frames])
    ended = [f for f in frames if f["event"] == "live"] or watcher.until("live")
    assert ended[-1]["data"]["status"] == "answered"


def test_a_reader_is_told_when_the_turns_process_has_died(bare, dial, chat_id):
    bare.ask("hello", chatId=chat_id)
    turns = Turn.objects.filter(session__external_id=chat_id)
    turns.update(status="running", answer="half")
    peer = dial(bare)
    peer.call("join", chatId=chat_id)
    watcher = dial(bare, login=staff_with("watch"))
    watcher.call("join", live=True)

    turns.update(status="interrupted")

    frames = peer.until()
    assert [frame["event"] for frame in frames] == ["start", "token", "token", "error", "result"]
    assert frames[1]["data"] == "half"
    while (heard := watcher.until("live")[-1]["data"])["status"] == "running":
        pass
    assert (heard["chatId"], heard["status"]) == (chat_id, "interrupted")


def test_a_reader_that_stalls_holds_up_no_turn_and_misses_nothing(web, model, dial, chat_id):
    model.otherwise = lambda request: says(*["가" * 50_000] * 10)
    small = socket.socket()
    small.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    small.connect(("127.0.0.1", web.port))
    stalled = dial(web, sock=small, max_queue=1, max_size=None)
    stalled.call("join", chatId=chat_id)

    for _ in range(6):
        assert len(web.ask("hello", agent="plain", chatId=chat_id).text) == 500_000

    frames = [frame for _ in range(6) for frame in stalled.until()]
    assert sum(len(frame["data"]) for frame in frames if frame["event"] == "token") == 3_000_000


@pytest.mark.parametrize(
    "message",
    [
        "",
        "[]",
        '{"event": "connect"}',
        '{"event": "join"}',
        '{"event": "join", "data": 5}',
        '{"event": "stop", "data": {"turn": 1e99}}',
        '{"event": "join", "data": ' + "[" * 99_999,
    ],
    ids=lambda message: message[:30],
)
def test_a_bad_message_gets_an_error_and_the_socket_stays(bare, dial, message):
    peer = dial(bare)

    peer.connection.send(message)

    assert peer.receive()["event"] == "error"
    assert peer.heard_nothing()


def test_a_logout_ends_what_a_socket_can_do(bare, dial, staff):
    peer = dial(bare, login=staff)

    staff.logout()

    assert "log in" in peer.call("ask", question="hello")["data"]
    with pytest.raises(ConnectionClosed, match="4401"):
        peer.until("never")


def test_losing_a_permission_closes_the_socket(bare, dial):
    peer, user = dial(bare, login=staff_with()), User.objects.latest("pk")
    user.user_permissions.set(Permission.objects.filter(codename="watch"))
    assert peer.call("join", live=True)["event"] == "ack"

    user.user_permissions.clear()

    with pytest.raises(ConnectionClosed, match="4401"):
        peer.call("leave", chatId="any"), peer.until("never")


def test_one_socket_carries_more_conversations_at_once_than_it_has_rooms(web, model, dial):
    release, peer = threading.Event(), dial(web)
    model.otherwise = lambda request: says(*[".", 0.3] * 8, release)

    turns = {peer.call("ask", question="hi", agent="plain")["data"]["turn"] for _ in range(105)}
    release.set()

    assert {peer.until()[-1]["turn"] for _ in turns} == turns


def test_a_burst_of_messages_is_answered_in_full(bare, dial):
    peer = dial(bare, max_queue=None)

    for number in range(100):
        peer.connection.send(json.dumps({"event": "none", "id": number, "pad": "x" * 60_000}))

    assert [peer.receive()["id"] for _ in range(100)] == list(range(100))


def test_sockets_are_closed_when_the_server_stops(site, committed, dial):
    web = site.serve()
    peer = dial(web)

    web.process.terminate()

    with pytest.raises(ConnectionClosed, match="4503"):
        peer.receive()
    assert web.process.wait(60) == 0, web.output


def test_a_full_socket_can_join_a_room_again_but_no_new_one(bare, dial):
    peer = dial(bare)
    for number in range(100):
        peer.call("join", chatId=f"room-{number}")

    assert peer.call("join", chatId="room-0")["event"] == "ack"
    assert "at most 100 rooms" in peer.call("join", chatId="one more")["data"]
