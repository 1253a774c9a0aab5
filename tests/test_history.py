"""What is kept of a conversation, who may continue it, and what the next turn sees."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from access.keys import create_key
from history.models import PromptPart, Session, Turn
from history.tasks import close_abandoned_turns
from tests.scripted_model import calls, fails, says
from tests.site import Stream, eventually


@pytest.fixture
def ask(web, chat_id):
    return lambda question, **body: web.ask(
        question, **{"agent": "plain", "chatId": chat_id, **body}
    )


@pytest.fixture
def turns(chat_id):
    return Turn.objects.filter(session__external_id=chat_id)


def test_the_window_is_the_last_four_turns_each_sent_once(ask, model):
    model.otherwise = lambda request: says(f"a{len(model.requests)}")

    for number in range(1, 7):
        ask(f"q{number}")

    assert model.texts()[1:] == ["q2", "a2", "q3", "a3", "q4", "a4", "q5", "a5", "q6"]


def test_old_turns_give_way_at_15000_characters(ask, model):
    model.script(says("a" * 7498), says("b" * 7498), says("c"), says("ok"))
    ask("q1"), ask("q2"), ask("q3")
    assert len(model.texts()) == 6

    ask("q4")

    assert model.texts()[1:] == ["q2", "b" * 7498, "q3", "c", "q4"]


def test_a_failed_question_is_not_sent_again_beside_its_retry(ask, model, turns):
    model.script(fails(402, {}), says("ok"))

    ask("hello"), ask("hello")

    assert model.texts()[1:] == ["hello"]
    assert [turn.status for turn in turns] == ["failed", "answered"]


def test_the_question_is_stored_before_the_model_is_asked(ask, model, turns):
    release = threading.Event()
    model.script(says(release, "ok"))

    with ThreadPoolExecutor() as callers:
        asking = callers.submit(ask, "hello")
        eventually(lambda: model.requests)
        assert (turns.get().question, turns.get().status) == ("hello", "running")
        release.set()

    assert (asking.result().text, turns.get().answer) == ("ok", "ok")


def test_two_questions_at_once_are_both_kept_in_the_order_asked(ask, model):
    release = threading.Event()
    model.script(says(release, "slow"), says("quick"), says("ok"))

    with ThreadPoolExecutor() as callers:
        callers.submit(ask, "first")
        eventually(lambda: model.requests)
        ask("second")
        release.set()
    ask("third")

    assert model.texts()[1:] == ["first", "slow", "second", "quick", "third"]


@pytest.mark.parametrize("intruder", [{"userInfo": {"id": "b"}}, {}])
def test_a_session_answers_only_to_its_user(ask, model, turns, intruder):
    model.script(says("private"))
    ask("mine", userInfo={"id": "a"})

    stream = ask("and what did I say?", **intruder)

    assert (stream.status, len(model.requests), turns.count()) == (403, 1, 1)


def test_a_user_who_joins_an_open_session_closes_it_to_others(ask, model):
    model.otherwise = lambda request: says("ok")

    statuses = [ask("q", **who).status for who in ({}, {"userInfo": {"id": 1}}, {})]

    assert statuses == [200, 200, 403]


def test_sessions_belong_to_the_client_not_the_key(ask, model):
    model.otherwise = lambda request: says("ok")
    ask("secret")

    ask("mine", key=create_key(client_name="another", scopes=["chat"]))
    assert model.texts()[1:] == ["mine"]

    ask("again", key=create_key(client_name="default", scopes=["chat"]))
    assert model.texts()[1:] == ["secret", "ok", "again"]


def test_a_persons_words_go_with_their_session(ask, model, chat_id):
    model.script(calls("search_skills", query=chat_id), says(chat_id), says("ok"))
    ask(f"my number is {chat_id}", agent="assistant"), ask("thanks")
    assert PromptPart.objects.filter(text__contains=chat_id).count() >= 3

    Session.objects.get(external_id=chat_id).delete()

    assert not PromptPart.objects.filter(text__contains=chat_id).exists()


def test_after_kill_9_a_follow_up_sees_the_first_turn_once(
    site, committed, model, model_env, chat_id
):
    model.script(calls("jelly_balance_inquiry"), says("열네 개예요."), says("두 개예요."))
    first = site.serve(**model_env)
    first.ask("내 젤리 몇 개 남았어?", chatId=chat_id)

    first.kill()
    second = site.serve(**model_env)
    assert second.ask("그중 스페셜은?", chatId=chat_id).text == "두 개예요."
    second.kill()

    seen = "\n".join(model.texts())
    assert (seen.count("내 젤리 몇 개 남았어?"), seen.count("열네 개예요.")) == (1, 1)


def test_a_turn_whose_process_dies_keeps_its_text_and_is_marked(
    site, committed, model, model_env, chat_id, turns, settings
):
    model.script(says("half", 30.0))
    web = site.serve(**model_env, CHECKPOINT_SECONDS="0.1")
    with web.open("hello", agent="plain", chatId=chat_id):
        eventually(turns.filter(answer="half").exists)
        web.kill()

    settings.CHECKPOINT_SECONDS = 0.01
    eventually(lambda: close_abandoned_turns() or turns.get().status == "interrupted")
    assert turns.get().answer == "half"


def test_sigterm_lets_short_turns_finish_and_stores_the_rest(
    site, committed, model, model_env, chat_id, turns
):
    model.script(says("long", 30.0), says("short", 0.5, " one"))
    web = site.serve(**model_env, SHUTDOWN_GRACE_SECONDS="2", MAX_RUNNING_TURNS="2")

    with ThreadPoolExecutor() as callers:
        long = callers.submit(web.ask, "one", agent="plain", chatId=chat_id)
        eventually(lambda: len(model.requests) == 1)
        short = callers.submit(web.ask, "two", agent="plain", chatId=chat_id)
        eventually(lambda: len(model.requests) == 2)
        third = Stream(web.http.post("/chat/stream", json={"text": "three"}))
        web.process.send_signal(signal.SIGTERM)

    assert (third.status, "MAX_RUNNING_TURNS" in third.error) == (503, True)
    assert short.result().text == "short one"
    assert "restarting" in long.result().error
    assert [(t.answer, t.status) for t in turns] == [
        ("long", "interrupted"),
        ("short one", "answered"),
    ]
    assert web.process.wait(10) == 0
