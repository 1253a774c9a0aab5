"""A turn that uses skills and tools, with a model and without one."""

import pytest

from agents.models import Agent, ChatModel
from history.models import Turn
from history.prompts import replay
from skills.models import Skill
from tests.scripted_model import call, calls, chunk, says

JELLIES = "내 젤리 몇 개 남았어?"


def turn_in(chat_id):
    return Turn.objects.filter(session__external_id=chat_id).last()


def test_with_no_model_the_template_is_filled_from_the_tool(bare, chat_id):
    stream = bare.ask(JELLIES, chatId=chat_id)

    assert ("14" in stream.text, stream.error) == (True, "")
    turn = turn_in(chat_id)
    assert (turn.skill, turn.answer) == ("jelly_balance_inquiry", stream.text)
    assert turn.steps.get(kind="tool").data["result"]["data"]["total"] == 14


def test_with_no_model_an_argument_is_never_guessed(bare, chat_id):
    stream = bare.ask("지난달 젤리 적립 내역을 날짜별로 보여줘", chatId=chat_id)

    assert "jelly_earning_history" in stream.text
    assert "OPENAI_BASE_URL" in stream.text
    assert not turn_in(chat_id).steps.filter(kind="tool").exists()


def test_with_no_model_a_message_that_fits_nothing_is_told_so(bare, chat_id):
    stream = bare.ask("how do I bleed a radiator", chatId=chat_id)

    assert "No skill fits" in stream.text
    assert turn_in(chat_id).skill == ""


def test_with_no_model_the_plain_agent_says_what_to_set(bare):
    assert "OPENAI_BASE_URL" in bare.ask("hello", agent="plain").error


def test_a_one_tool_question_takes_two_model_calls(web, model, chat_id):
    model.script(calls("jelly_balance_inquiry"), says("14개 남았어요."))

    assert web.ask(JELLIES, chatId=chat_id).text == "14개 남았어요."

    assert len(model.requests) == 2
    assert model.tool_results()[0]["data"]["total"] == 14
    assert turn_in(chat_id).skill == "jelly_balance_inquiry"


def test_the_first_call_carries_five_bodies_and_only_their_tools(web, model, chat_id):
    model.script(says("ok"))

    web.ask(JELLIES, chatId=chat_id)

    system, asked = model.texts()
    shown = turn_in(chat_id).steps.get(kind="model").data["skill_versions"]
    skills = Skill.objects.filter(name__in=shown)
    assert len(skills) == 5
    assert all(skill.body in asked and skill.body not in system for skill in skills)
    assert asked.endswith(JELLIES)
    theirs = {name for skill in skills for name in skill.required_tools}
    assert set(model.tool_names()) == theirs | {"load_skill", "search_skills"}


def test_each_call_can_be_replayed_exactly_from_its_references(web, model, chat_id):
    model.script(says("first"), calls("jelly_balance_inquiry"), says("second"))
    web.ask("안녕", chatId=chat_id)

    web.ask(JELLIES, chatId=chat_id)

    steps = turn_in(chat_id).steps.filter(kind="model")
    for step, sent in zip(steps, model.requests[1:], strict=True):
        assert replay(step.data["prompt"]) == {"messages": sent["messages"], "tools": sent["tools"]}
        assert len(str(step.data)) < len(str(sent)) / 3


def test_the_skill_argument_names_the_skill_and_never_reaches_the_tool(web, model, chat_id):
    model.script(calls("jelly_balance_inquiry", skill="jelly_conversion_rate_inquiry"), says("ok"))

    web.ask("젤리 몇 개 있고 돈으로 바꾸면 얼마야?", chatId=chat_id)

    assert model.tool_results()[0]["code"] == "0000"
    assert turn_in(chat_id).skill == "jelly_conversion_rate_inquiry"


def test_the_model_can_search_and_load_a_skill_that_routing_missed(web, model, chat_id):
    model.script(
        calls("card_billing_inquiry"),
        calls("search_skills", query="카드 결제 예정 금액"),
        calls("load_skill", name="card_billing_amount_inquiry"),
        calls("card_billing_inquiry"),
        says("ok"),
    )

    web.ask(JELLIES, chatId=chat_id)

    too_early, found, loaded, billed = model.tool_results()
    assert too_early["code"] == "T404"
    assert found["data"][0]["name"] == "card_billing_amount_inquiry"
    assert Skill.objects.get(name="card_billing_amount_inquiry").body in loaded["data"]
    assert billed["code"] == "0000"
    assert turn_in(chat_id).skill == "card_billing_amount_inquiry"


def test_an_agent_limited_to_some_skills_reaches_no_other(web, model, make_agent):
    agent = make_agent(uses_skills=True)
    Agent.objects.get(name=agent).skills.add(Skill.objects.get(name="card_billing_amount_inquiry"))
    model.script(calls("load_skill", name="jelly_balance_inquiry"), says("ok"))

    web.ask(JELLIES, agent=agent)

    assert "jelly_" not in model.texts(0)[-1]
    assert model.tool_results()[0]["code"] == "T404"


def test_a_small_context_keeps_the_best_skill(web, model, make_agent, chat_id):
    small = ChatModel.objects.create(name=chat_id, base_url=model.url, context_length=3000)
    model.script(says("ok"))

    web.ask(JELLIES, agent=make_agent(uses_skills=True, chat_model=small))

    assert 1 <= model.texts()[-1].count("<skill ") < 5
    assert "jelly_balance_inquiry" in model.tool_names()


def test_the_server_tells_a_tool_who_is_asking_and_the_model_cannot(
    web, model, make_agent, chat_id
):
    model.script(calls("who_is_asking"), calls("who_is_asking", caller={"user": "8"}), says("ok"))

    web.ask("hi", agent=make_agent(tools=["who_is_asking"]), chatId=chat_id, userInfo={"id": 7})

    honest, forged = model.tool_results()
    assert honest["data"] == {"client": "default", "user": "7", "session": chat_id}
    assert forged["code"] == "T400"
    assert model.requests[0]["tools"][0]["function"]["parameters"]["properties"] == {}


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [("echo", {"times": "many"}, "T400"), ("crash", {}, "T500"), ("dawdle", {}, "T504")],
)
def test_a_tools_failure_goes_to_the_model_as_a_result(
    web, model, make_agent, name, arguments, code
):
    model.script(calls(name, **arguments), says("sorry"))

    assert web.ask("hi", agent=make_agent(tools=[name])).text == "sorry"
    assert model.tool_results()[0]["code"] == code
    assert "hunter2" not in str(model.requests)


def test_an_action_does_not_run_on_the_models_word(web, model, make_agent, tmp_path):
    model.script(calls("append_line", path=str(tmp_path / "ran"), confirmed=True), says("ok"))

    web.ask("hi", agent=make_agent(tools=["append_line"]))

    assert "append_line" in model.tool_names(0)
    assert not (tmp_path / "ran").exists()


def test_text_before_a_tool_call_is_kept_apart_from_the_answer(web, model, make_agent):
    model.script(says("Looking.", chunk(tool_calls=[call("echo", "{}")])), says("Found."))

    assert web.ask("hi", agent=make_agent(tools=["echo"])).text == "Looking.\n\nFound."


def test_at_the_round_limit_the_model_must_answer(web, model, make_agent):
    model.script(calls("echo"), calls("echo"), says("done"))

    assert web.ask("hi", agent=make_agent(tools=["echo"], max_rounds=2)).text == "done"
    assert [request.get("tool_choice") for request in model.requests] == [None, None, "none"]


def test_a_model_that_only_calls_tools_is_stopped(web, model, make_agent):
    model.otherwise = lambda request: calls("echo")

    assert "rounds" in web.ask("hi", agent=make_agent(tools=["echo"], max_rounds=2)).error
    assert len(model.requests) == 4
