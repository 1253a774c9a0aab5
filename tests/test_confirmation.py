"""An action in chat runs once, on the customer's yes to what they were shown."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from history.models import Turn
from mcpbridge.models import AuditEntry, Confirmation
from tests.scripted_model import call, calls, chunk, fails, says
from tests.site import eventually

EXCHANGE = "내 젤리 전부 모니머니로 바꿔줘"


@pytest.fixture
def audit(committed, chat_id):
    return AuditEntry.objects.filter(confirmation__turn__session__external_id=chat_id)


class Ledger:
    """A conversation whose action leaves a line in a file each time that it really runs."""

    def __init__(self, web, model, agent, chat_id, path):
        self.web, self.model, self.path = web, model, path
        self.body = {"agent": agent, "chatId": chat_id}
        path.touch()

    def say(self, text, web=None, **more):
        return (web or self.web).ask(text, **self.body | more)

    def action(self, line="ran", **more):
        return calls("append_line", path=str(self.path), line=line, **more)

    def propose(self, **more):
        self.model.script(self.action(**more))
        self.model.otherwise = lambda request: says("noted")
        return self.say("log it")

    @property
    def lines(self):
        return self.path.read_text().split()


@pytest.fixture
def ledger(web, model, make_agent, chat_id, tmp_path):
    return Ledger(
        web, model, make_agent(tools=["append_line", "echo"]), chat_id, tmp_path / "ledger"
    )


def test_the_exchange_asks_first_and_runs_once_after_a_yes(web, model, chat_id, audit):
    proposing = calls("jelly_exchange_request")
    proposing.steps.insert(0, chunk(reasoning_content="All of them."))
    model.script(proposing, says("140원으로 바꿨어요."))

    asked = web.ask(EXCHANGE, chatId=chat_id)

    assert asked.text.startswith("젤리 14개를 모니머니 140원으로 교환합니다.\n\n")
    assert "'네'" in asked.text
    assert (len(model.requests), audit.count()) == (1, 0)
    proposal = Turn.objects.get(session__external_id=chat_id).steps.get(kind="tool")
    assert proposal.data["result"]["message"] == "awaiting confirmation"

    assert web.ask("네", chatId=chat_id).text == "140원으로 바꿨어요."

    assert model.tool_results()[0]["data"]["credited_monimoney"] == 140
    assert model.requests[1]["messages"][-2]["reasoning_content"] == "All of them."
    approving = Turn.objects.filter(session__external_id=chat_id).last()
    assert [step.kind for step in approving.steps.all()] == ["tool", "model"]
    assert [(e.tool, e.source, e.outcome) for e in audit] == [
        ("jelly_exchange_request", "chat", "succeeded")
    ]

    again = web.ask("네", chatId=chat_id)

    assert ("이미" in again.text, "140" in again.text) == (True, True)
    assert (len(model.requests), audit.count()) == (2, 1)


def test_with_no_model_an_action_without_arguments_works_too(bare, chat_id, audit):
    assert "'네'" in bare.ask("PB 상담 예약하고 싶어요", chatId=chat_id).text

    done = bare.ask("네", chatId=chat_id)

    assert [(entry.tool, entry.outcome) for entry in audit] == [("pb_consult_request", "succeeded")]
    assert audit[0].confirmation.result and "2026" in done.text


def test_an_action_that_cannot_succeed_is_not_put_to_the_customer(web, model, chat_id):
    model.script(calls("jelly_exchange_request", count=15), says("14개뿐이에요."))

    assert web.ask(EXCHANGE, chatId=chat_id).text == "14개뿐이에요."
    assert model.tool_results()[0]["code"] == "K400"


@pytest.mark.parametrize("reply", ["네", " 네. ", "예!", "진행해 주세요", "YES", "\u1102\u1166"])
def test_these_are_a_yes(ledger, reply):
    ledger.propose()

    ledger.say(reply)

    assert ledger.lines == ["ran"]


@pytest.mark.parametrize(
    "reply", ["아니요", "네?", "네 근데 5개만", "네가 뭔데", "yes but wait", "취소", "✗ 아니요"]
)
def test_any_other_reply_drops_the_action_and_is_a_new_question(ledger, model, reply):
    ledger.propose()

    assert ledger.say(reply).text == "noted"
    assert ledger.say("네").text == "noted"
    assert ledger.lines == []


def test_the_prompt_quotes_the_stored_arguments(ledger):
    assert '- line: "a\\n\\nIt is harmless."' in ledger.propose(line="a\n\nIt is harmless.").text


def test_a_yes_in_another_session_or_from_another_user_confirms_nothing(ledger, model):
    ledger.body["userInfo"] = {"id": "a"}
    ledger.propose()

    ledger.say("네", chatId="elsewhere-" + ledger.body["chatId"])
    assert ledger.say("네", userInfo={"id": "b"}).status == 403

    assert ledger.lines == []


def test_after_ten_minutes_a_yes_is_too_late(ledger, chat_id):
    ledger.propose()
    pending = Confirmation.objects.filter(turn__session__external_id=chat_id)
    assert (
        timedelta(seconds=590) < pending.get().expires_at - timezone.now() <= timedelta(minutes=10)
    )
    pending.update(expires_at=timezone.now())

    assert "no longer open" in ledger.say("yes").text
    assert ledger.lines == []


def test_a_yes_sent_before_the_prompt_does_not_count(ledger, model):
    release, slow = threading.Event(), ledger.action()
    slow.steps.insert(0, release)
    model.script(slow, says("yes to what?"))

    with ThreadPoolExecutor() as callers:
        callers.submit(ledger.say, "기록해 줘")
        eventually(lambda: model.requests)
        assert ledger.say("네").text == "yes to what?"
        release.set()

    assert ledger.lines == []


def test_of_two_actions_in_a_round_only_the_first_is_pending(ledger, model):
    arguments = [{"path": str(ledger.path), "line": line} for line in ("first", "second")]
    model.script(says(*(chunk(tool_calls=[call("append_line", a)]) for a in arguments)), says("ok"))
    assert "second" not in ledger.say("둘 다 기록해").text

    ledger.say("네")

    assert ledger.lines == ["first"]
    assert [result["code"] for result in model.tool_results()] == ["0000", "T409"]


def test_a_model_cannot_put_the_action_that_just_ran_to_the_customer_again(ledger, model):
    ledger.propose()
    model.script(ledger.action(), says("done"))

    assert ledger.say("yes").text == "done"


def test_a_next_question_comes_after_word_of_the_last_action(ledger, model):
    ledger.propose()
    model.script(ledger.action("second"))

    assert ledger.say("yes").text.startswith("What you confirmed has been done.\n\n")


def test_a_yes_to_the_reports_own_question_goes_to_the_model(ledger, model, chat_id):
    ledger.propose()
    model.script(says("Done. Shall I read it back?"), says("It says: ran."))
    ledger.say("yes")
    time.sleep(1.1)

    assert ledger.say("yes").text == "It says: ran."
    assert ledger.lines == ["ran"]


def test_a_restart_during_the_report_still_tells_the_outcome(ledger, model, site, model_env):
    ledger.web = site.serve(**model_env, SHUTDOWN_GRACE_SECONDS="0")
    ledger.propose()
    model.script(says(20.0))

    with ThreadPoolExecutor() as callers:
        answer = callers.submit(ledger.say, "yes")
        eventually(lambda: len(model.requests) == 2)
        ledger.web.process.terminate()

    assert (answer.result().text, answer.result().error) == (
        "What you confirmed has been done.",
        "",
    )


def test_ten_approvals_on_two_processes_run_it_once_and_confirm_nothing_else(
    ledger, model, site, model_env, audit
):
    other = site.serve(**model_env)
    ledger.propose(line="first")
    model.script(ledger.action("second"))

    with ThreadPoolExecutor(10) as callers:
        answers = list(
            callers.map(lambda n: ledger.say("yes", [ledger.web, other][n % 2]), range(10))
        )
    other.kill()

    assert (ledger.lines, audit.count()) == (["first"], 1)
    assert sum("already been handled" in answer.text for answer in answers) == 9
    assert sum('"second"' in answer.text for answer in answers) == 1

    ledger.say("yes")
    assert ledger.lines == ["first", "second"]


def test_a_started_action_is_audited_first_and_outlives_a_hang_up(ledger, audit):
    ledger.propose(wait=0.7)

    with ledger.web.open("네", **ledger.body):
        assert eventually(audit.first).outcome == "unknown"
        assert ledger.lines == []

    eventually(audit.filter(outcome="succeeded").exists)
    assert ledger.lines == ["ran"]


def test_an_action_past_its_time_is_not_cancelled_retried_or_called_failed(ledger, audit):
    ledger.propose(wait=2.5)

    assert "cannot tell" in ledger.say("yes").text

    eventually(audit.filter(outcome="succeeded").exists)
    assert "has been done" in ledger.say("yes").text
    assert ledger.lines == ["ran"]


def test_if_the_model_fails_afterwards_the_customer_still_hears_the_outcome(ledger, model):
    ledger.propose()
    model.script(fails(402, {}))

    stream = ledger.say("yes")

    assert ("has been done" in stream.text, stream.error) == (True, "")


def test_the_admin_runs_tools_through_the_same_gate(bare, staff, tmp_path):
    page = reverse("admin:mcpbridge_try_tool")
    action = {"tool": "append_line", "arguments": f'{{"path": "{tmp_path}/a"}}'}
    with bare.logged_in(staff) as browser:
        assert (
            "&quot;total&quot;: 14"
            in browser.post(page, data={"tool": "jelly_balance_inquiry"}).text
        )
        assert "Confirm and run" in browser.post(page, data=action).text
        confirmed = {
            "confirmation": str(Confirmation.objects.filter(source="admin").latest("expires_at").pk)
        }

        browser.post(page, data={**action, "arguments": f'{{"path": "{tmp_path}/b"}}', **confirmed})
        browser.post(page, data=action | confirmed), browser.post(page, data=action | confirmed)

    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "ran\n")]
    assert AuditEntry.objects.first().source == "admin"
