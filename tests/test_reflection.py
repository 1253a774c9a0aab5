"""Write, critique, rewrite."""

import json

import pytest

from history.models import Turn
from tests.scripted_model import fails, says

RUN = ["초안", "비평 하나", "고친 글", "비평 둘", "마지막 글"]
LONG = "가" * 141


@pytest.fixture
def generate(web, model):
    def generate(*replies, **body):
        model.script(*(says(reply) if isinstance(reply, str) else reply for reply in replies))
        return web.http.post("/generate", json={"text": "새 카페 홍보", **body})

    return generate


def test_generate_returns_six_messages(generate, model):
    reply = generate(*RUN).json()

    assert reply["results"] == [
        {"type": kind, "content": text}
        for kind, text in zip(["human", "ai"] * 3, ["새 카페 홍보", *RUN], strict=True)
    ]
    assert (reply["length"], reply["over_limit"], "error" in reply) == (9, False, False)
    system, brief = model.texts(3)
    assert "5. Readability" in system
    assert "고친 글" in brief and "counted exactly, is 7, and the limit is 280" in brief
    assert [text.split("\n")[-1] for text in model.texts(4)[1:]] == ["새 카페 홍보", *RUN[:4]]


@pytest.mark.parametrize("form", ['"{}"', "“{}”", "```text\n{}\n```", "<text>\n{}\n</text>"])
def test_what_a_model_wraps_its_text_in_is_neither_kept_nor_counted(generate, form):
    reply = generate(*RUN[:4], form.format("가" * 140)).json()

    assert (reply["results"][5]["content"], reply["length"]) == ("가" * 140, 280)


def test_a_texts_own_quotations_stay(generate):
    text = '"맛있다" 그리고 "또 올게요"'

    assert generate(*RUN[:4], text).json()["results"][5]["content"] == text


def test_a_long_text_is_shortened_in_the_place_of_the_last_draft(generate, model):
    reply = generate(*RUN[:4], LONG, "가" * 140).json()

    assert [message["content"] for message in reply["results"][4:]] == ["비평 둘", "가" * 140]
    assert (reply["over_limit"], "is 282" in model.texts()[-1]) == (False, True)


def test_a_text_that_stays_long_is_flagged_and_never_cut(generate, web, model, chat_id):
    replies = [*RUN[:4], LONG + "나나", LONG, LONG + "나"]

    reply = generate(*replies).json()

    assert (reply["results"][5]["content"], reply["over_limit"]) == (LONG, True)
    assert len(model.requests) == 7
    model.script(*map(says, replies))
    text = web.ask("홍보", agent="reflection", chatId=chat_id).text
    assert text.startswith(f"{LONG}\n\n") and "282" in text
    assert Turn.objects.get(session__external_id=chat_id).answer == LONG


@pytest.mark.parametrize("finished", range(5))
def test_a_failure_keeps_the_finished_steps(generate, finished):
    reply = generate(*RUN[:finished], fails(402, {}))

    assert reply.status_code == (200 if finished else 502)
    assert [message["content"] for message in reply.json()["results"][1:]] == RUN[:finished]
    assert reply.json()["error"]


def test_an_empty_text_is_refused(generate, model):
    assert (generate(text=" ").status_code, model.requests) == (400, [])


def test_the_run_streams_step_by_step_and_is_stored(web, model, chat_id):
    model.script(*map(says, RUN))

    stream = web.ask("새 카페 홍보", agent="reflection", chatId=chat_id)

    assert stream.text == "마지막 글"
    assert "".join(stream.data("stage_token")) == "".join(RUN)
    nodes = [node["data"]["output"]["content"] for node in stream.data("agentFlowExecutedData")]
    assert [json.loads(node)["visible_rationale"].split("\n\n")[1] for node in nodes] == RUN
    stages = Turn.objects.get(session__external_id=chat_id).steps.filter(kind="stage")
    assert [step.data for step in stages] == stream.data("stage_end")


def test_a_follow_up_revises_the_last_text(generate, model):
    session = generate(*RUN).json()["session_id"]

    generate(*RUN, text="더 짧게", session_id=session)

    assert model.texts(5)[1:] == ["새 카페 홍보", "마지막 글", "더 짧게"]
    assert "새 카페 홍보" in model.texts(6)[1] and "더 짧게" in model.texts(6)[1]


def test_a_curator_makes_it_write_something_else(generate, model, staff, chat_id):
    fields = {"name": chat_id, "strategy": "reflection", "prompt": "Write an e-mail."}
    fields |= {"critic_prompt": "Judge it.", "criteria": "Polite\r\nClear", "critique_rounds": 1}
    fields |= {"window_turns": 4, "window_chars": 15000, "max_rounds": 12}
    assert staff.post("/admin/agents/agent/add/", fields).status_code == 302

    reply = generate(LONG, "비평", LONG * 9, agent=chat_id).json()

    assert (len(reply["results"]), reply["over_limit"]) == (4, False)
    assert model.texts(1)[0].startswith("Judge it.\n\n1. Polite\n2. Clear")
