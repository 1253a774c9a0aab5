"""Agents as models, through OpenAI's own client."""

import base64

import httpx2
import openai
import pytest

from history.models import Turn
from mcpbridge.models import Confirmation
from tests.scripted_model import calls, chunk, fails, says
from tests.site import KEY

EXCHANGE = "내 젤리 전부 모니머니로 바꿔줘"


@pytest.fixture
def client(web):
    with openai.OpenAI(
        base_url=f"{web.url}/v1", api_key=KEY, http_client=httpx2.Client(trust_env=False)
    ) as client:
        yield client


@pytest.fixture
def complete(client):
    def complete(*messages, model="plain", **options):
        messages = [
            {"role": "user", "content": m} if not isinstance(m, dict) else m for m in messages
        ]
        return client.chat.completions.create(model=model, messages=messages, **options)

    return complete


def test_each_agent_is_a_model(client):
    assert {"assistant", "plain", "research", "reflection"} <= {m.id for m in client.models.list()}
    assert client.models.retrieve("plain").id == "plain"


def test_a_whole_reply(complete, model):
    model.script(calls("jelly_balance_inquiry"), says("14개예요"))

    reply = complete("내 젤리 몇 개 남았어?", model="assistant")

    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (
        "14개예요",
        "stop",
    )
    assert (reply.model, reply.usage.total_tokens) == ("assistant", 254)
    assert Turn.objects.get(session__external_id=reply.session_id).answer == "14개예요"


def test_a_streamed_reply(complete, model):
    model.script(says(chunk(reasoning="음"), "안녕", 0.1, "하세요"))

    *chunks, last = complete("hi", stream=True, stream_options={"include_usage": True})

    deltas = [each.choices[0].delta for each in chunks]
    assert "".join(delta.content or "" for delta in deltas) == "안녕하세요"
    assert (deltas[0].role, deltas[1].reasoning_content) == ("assistant", "음")
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("stop", 7)


def test_an_answer_cut_at_the_length_limit_is_given_with_that_reason(complete, model):
    model.otherwise = lambda request: says("절반", finish="length")

    [whole] = complete("hi").choices
    streamed = [each.choices[0] for each in complete("hi", stream=True)]

    assert (whole.message.content, whole.finish_reason) == ("절반", "length")
    assert "".join(choice.delta.content or "" for choice in streamed) == "절반"
    assert streamed[-1].finish_reason == "length"


def test_the_callers_messages_replace_the_window(complete, model, chat_id):
    model.otherwise = lambda request: says("ok")
    session = {"extra_headers": {"X-Session-Id": chat_id}}
    complete("stored", **session)

    complete(
        {"role": "system", "content": "Be kind."},
        {"role": "assistant", "content": "Welcome"},
        "one",
        [{"type": "text", "text": "two"}],
        {"role": "assistant", "content": "three"},
        "four",
        {"role": "developer", "content": "Rhyme."},
        **session,
    )

    assert model.texts()[0].endswith("Be kind.\n\nRhyme.")
    assert model.texts()[2:] == ["Welcome", "one\n\ntwo", "three", "four"]


@pytest.mark.parametrize("between", [[], ["지난달은?"]])
def test_a_follow_up_keeps_its_skill_without_a_session(complete, model, between):
    model.otherwise = lambda request: says("ok")
    answer = {"role": "assistant", "content": "ok"}
    earlier = [m for asked in ["이번 달 카드 결제 금액 알려줘", *between] for m in (asked, answer)]

    complete("자세히", model="assistant")
    complete(*earlier, "자세히", model="assistant")

    assert "card_billing_inquiry" in set(model.tool_names(1)) - set(model.tool_names(0))


def test_a_file_part_is_an_upload(complete, model):
    model.script(says("ok"))
    data = "data:text/plain;base64," + base64.b64encode("본문".encode()).decode()

    complete([{"type": "file", "file": {"filename": "a.txt", "file_data": data}}])

    assert '<file name="a.txt" turn="1" pages="1">\n본문' in model.texts()[-1]


def test_an_action_needs_a_session_id(complete, model, chat_id):
    model.script(calls("jelly_exchange_request"), calls("jelly_exchange_request"), says("바꿨어요"))
    session = {"model": "assistant", "extra_body": {"session_id": chat_id}}

    without = complete(EXCHANGE, model="assistant")
    asked = complete(EXCHANGE, **session).choices[0].message.model_dump()

    assert "X-Session-Id" in without.choices[0].message.content
    assert not Confirmation.objects.filter(turn__session__external_id=without.session_id).exists()
    assert complete(EXCHANGE, asked, "네", **session).choices[0].message.content == "바꿨어요"


def test_a_yes_to_another_branchs_question_confirms_nothing(complete, model, chat_id):
    model.script(calls("jelly_exchange_request"), says("맑아요"))
    session = {"model": "assistant", "extra_body": {"session_id": chat_id}}
    complete(EXCHANGE, **session)

    complete("날씨", {"role": "assistant", "content": "서울이요?"}, "네", **session)

    assert model.tool_results() == []


def test_a_conversation_can_have_more_files_than_a_turn(complete, model, chat_id):
    model.otherwise, messages = lambda request: says("ok"), []
    for number in range(12):
        file = {
            "filename": f"{number}.txt",
            "file_data": base64.b64encode(b"n%d" % number).decode(),
        }
        messages += [[{"type": "text", "text": f"q{number}"}, {"type": "file", "file": file}]]
        complete(*messages, extra_headers={"X-Session-Id": chat_id})
        messages += [{"role": "assistant", "content": "ok"}]

    assert model.texts()[-3] == '<file name="10.txt" turn="11" pages="1">\nn10\n</file>\n\nq10'


def test_failures_are_the_clients_own_errors(client, complete, model):
    model.otherwise = lambda request: fails(402, {})
    image = [{"type": "image_url", "image_url": {"url": "data:,"}}]

    with pytest.raises(openai.InternalServerError, match="credit"):
        complete("hello")
    assert len(model.requests) == 1
    with pytest.raises(openai.APIError, match="credit"):
        list(complete("hello", stream=True))
    with pytest.raises(openai.NotFoundError, match="gpt-5"):
        complete("hello", model="gpt-5")
    with pytest.raises(openai.BadRequestError, match="image_url"):
        complete(image)
    with pytest.raises(openai.BadRequestError, match="last message"):
        complete({"role": "assistant", "content": "hi"})
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
