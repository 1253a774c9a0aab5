"""What real providers send, played by a local server and read by a real web process."""

import json

import pytest

from access.encryption import encrypt
from agents.models import ChatModel
from history.models import Step, Turn
from tests.conftest import MODEL_KEY
from tests.scripted_model import CUT, DONE, RESET, call, calls, chunk, fails, says, sse, streams


@pytest.fixture
def ask(web, make_agent, chat_id):
    agent = make_agent(tools=["echo", "who_is_asking"])
    return lambda question="hello": web.ask(question, agent=agent, chatId=chat_id)


@pytest.fixture
def stored(chat_id):
    return lambda: Turn.objects.filter(session__external_id=chat_id).last()


@pytest.fixture
def agent_on(make_agent, model, chat_id):
    def make(**fields):
        fields = {"name": chat_id, "base_url": model.url, "model": chat_id, **fields}
        return make_agent(chat_model=ChatModel.objects.create(**fields), tools=["echo"])

    return make


def test_the_request_names_the_model_and_asks_for_usage(ask, model, stored):
    model.script(says("hi"))

    ask()

    request = model.requests[0]
    assert (request["model"], request["max_tokens"]) == ("scripted", 4096)
    assert request["stream_options"] == {"include_usage": True}
    assert model.headers[0]["Authorization"] == f"Bearer {MODEL_KEY}"
    step = stored().steps.get()
    assert (step.input_tokens, step.output_tokens) == (120, 7)


def test_an_admin_row_brings_its_own_key_and_body_fields(web, model, agent_on):
    model.script(says("hi"))
    agent = agent_on(
        model="",
        encrypted_key=encrypt("row-key"),
        max_tokens_field="max_completion_tokens",
        extra_body={"reasoning_effort": "none", "stream_options": None},
    )

    assert web.ask("hello", agent=agent).text == "hi"

    assert model.headers[0]["Authorization"] == "Bearer row-key"
    sent = model.requests[0].keys() - {"messages", "tools", "stream"}
    assert sent == {"max_completion_tokens", "reasoning_effort"}


def test_a_row_without_a_key_is_not_sent_the_default_models(web, model, agent_on):
    model.script(says("hi"))

    web.ask("hello", agent=agent_on())

    assert MODEL_KEY not in str(model.headers[0])


WHOLE = sse(chunk(content="한글 😀"))
ENDING = [chunk("stop"), DONE]
FRAMINGS = {
    "comments": [b": OPENROUTER PROCESSING\n\n", b":\n\n", WHOLE, *ENDING],
    "empty data": [b"data:\n\n", b"data: \n\n", WHOLE, *ENDING],
    "crlf": [WHOLE.replace(b"\n", b"\r\n"), *ENDING],
    "no space": [WHOLE.replace(b"data: ", b"data:"), *ENDING],
    "a byte at a time": [*(s for byte in WHOLE for s in (bytes([byte]), 0.001)), *ENDING],
    "text in the finish chunk": [chunk(content="한글"), chunk("stop", content=" 😀"), DONE],
    "finish repeated": [WHOLE, chunk("stop"), {**chunk("stop"), "usage": {}}, DONE],
    "odd usage": [WHOLE, chunk("stop"), {"usage": {"prompt_tokens": -1, "completion_tokens": 1.0}}],
    "junk after the finish": [WHOLE, chunk("stop"), b"data: bye\n\n"],
    "no DONE": [WHOLE, chunk("stop")],
    "cut after the finish": [WHOLE, chunk("stop"), CUT],
    "left open after DONE": [WHOLE, *ENDING, 10.0],
    "nulls": [{"choices": None}, chunk(content=None, tool_calls=None), WHOLE, *ENDING],
    "an emoji's escapes in two chunks": [
        b"data: %s\n\n" % json.dumps(chunk(content="한글 \ud83d")).encode(),
        b"data: %s\n\n" % json.dumps(chunk(content="\ude00")).encode(),
        *ENDING,
    ],
    "not streamed at all": [
        json.dumps(
            {"choices": [{"message": {"content": "한글 😀"}, "finish_reason": "stop"}]}
        ).encode()
    ],
}


@pytest.mark.parametrize("steps", FRAMINGS.values(), ids=FRAMINGS)
def test_every_framing_gives_the_same_answer(ask, model, stored, steps):
    model.script(streams(*steps))

    stream = ask()

    assert (stream.text, stream.error) == ("한글 😀", "")
    assert (stored().answer, stored().status) == ("한글 😀", "answered")


def test_a_700_kb_event_passes(ask, model):
    model.script(says("x" * 700_000))

    assert ask().text == "x" * 700_000


def test_a_nul_from_the_model_does_not_lose_the_turn(ask, model, stored):
    model.script(calls("echo", text="a\0\\u0000"), says(chunk(reasoning="\0"), "a\0b"))

    assert ask().error == ""
    assert stored().answer == "a\ufffdb"
    assert stored().steps.get(kind="tool").data["result"]["data"] == "a\ufffd\\u0000"


REASONINGS = {
    "reasoning": [chunk(reasoning="Hm"), chunk(reasoning="m."), "Yes."],
    "reasoning_content": [chunk(reasoning_content="Hmm."), "Yes."],
    "both fields": [chunk(reasoning="Hmm.", reasoning_content="Hmm."), "Yes."],
    "details alone": [
        chunk(reasoning_details=[{"type": "reasoning.text", "text": "Hmm."}]),
        "Yes.",
    ],
    "tags": ["<think>Hmm.</think>\n\nYes."],
    "split tags": ["\n<th", "ink>Hm", "m.</", "think", ">", "\n", "Yes."],
}


@pytest.mark.parametrize("pieces", REASONINGS.values(), ids=REASONINGS)
def test_reasoning_is_kept_apart_from_the_answer(ask, model, stored, pieces):
    model.script(says(*pieces))

    stream = ask()

    assert (stream.reasoning, stream.text, stored().answer) == ("Hmm.", "Yes.", "Yes.")


def test_a_missing_opening_tag_is_mended_in_history_and_expected_next_time(
    web, model, agent_on, chat_id, stored
):
    agent = agent_on()
    model.script(*[says("Hm", "m.</th", "ink>\nYes.")] * 2, says("No ", "tags."))

    assert "think>" not in web.ask("one", agent=agent, chatId=chat_id).text
    assert stored().answer == "Yes."
    second = web.ask("two", agent=agent)
    assert (second.reasoning, second.text) == ("Hmm.", "Yes.")
    assert web.ask("three", agent=agent).text == "No tags."


def test_an_answer_that_mentions_the_closing_tag_is_whole(ask, model, stored):
    model.script(says("The tag is ", "</think> as you see."))

    assert ask().text == stored().answer == "The tag is </think> as you see."


def test_a_model_marked_as_thinking_first_never_shows_its_reasoning(web, model, agent_on):
    model.script(says("Hmm.", "</think>Yes."))

    assert web.ask("one", agent=agent_on(thinks_first=True)).text == "Yes."


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_is_echoed_under_the_field_that_it_came_in(ask, model, field):
    first = calls("echo")
    first.steps[:0] = [chunk(**{field: "Let me "}), chunk(**{field: "look."})]
    model.script(first, says("ok"))

    ask()

    echoed = model.requests[1]["messages"][-2]
    assert echoed.keys() == {"role", "content", "tool_calls", field}
    assert echoed[field] == "Let me look."


def test_reasoning_details_are_echoed_whole_with_their_late_signature(ask, model):
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "data": data, "index": 1} for data in "AB"]
    fragments = [{**text, "text": "Let"}, {**text, "text": " me"}, {**text, "signature": "Et8B"}]
    first = calls("echo")
    first.steps[:0] = [chunk(reasoning_details=[item]) for item in [*fragments, *sealed]]
    model.script(first, says("ok"))

    ask()

    details = model.requests[1]["messages"][-2]["reasoning_details"]
    assert details == [{**text, "text": "Let me", "signature": "Et8B"}, *sealed]


A, B = '{"text": "a"}', '{"text": "b"}'
TWO_CALLS = {
    "interleaved": [
        call("echo", A[:5], index=0, id="x"),
        call("echo", B[:5], index=1, id="y"),
        call(None, A[5:], index=0),
        call(None, B[5:], index=1),
    ],
    "no index": [call("echo", A[:5], id="x"), call(None, A[5:]), call("echo", B, id="y")],
    "all at index 0": [call("echo", A, index=0, id="x"), call("echo", B, index=0, id="y")],
    "no id": [call("echo", A, index=0), call("echo", B, index=1)],
    "no id, all at index 0": [call("echo", A, index=0), call("echo", B, index=0)],
    "no id and no index": [call("echo", A), call("echo", B)],
    "one id for both": [call("echo", A, index=0, id="x"), call("echo", B, index=1, id="x")],
    "objects": [call("echo", {"text": "a"}, id="x"), call("echo", {"text": "b"}, id="y")],
    "id and name on every delta": [
        *(call("echo", part, index=0, id="x") for part in (A[:5], A[5:], "")),
        *(call("echo", part, index=1, id="y") for part in (B[:5], B[5:])),
    ],
    "a name in two parts": [
        call("ec", index=0, id="x"),
        call("ho", A, index=0),
        call("echo", B, index=1, id="y"),
    ],
}


@pytest.mark.parametrize("deltas", TWO_CALLS.values(), ids=TWO_CALLS)
def test_odd_tool_call_deltas_give_the_same_two_calls(ask, model, deltas):
    model.script(says(*(chunk(tool_calls=[delta]) for delta in deltas), finish="stop"), says("ok"))

    assert ask().text == "ok"
    assert [result["data"] for result in model.tool_results()] == ["a", "b"]


@pytest.mark.parametrize(("arguments", "code"), [("", "0000"), ('{"q":', "T400"), ("[1]", "T400")])
def test_empty_or_broken_arguments_go_back_as_an_empty_object(ask, model, arguments, code):
    model.script(says(chunk(tool_calls=[call("echo", arguments, id="x")])), says("ok"))

    assert ask().text == "ok"
    assert model.tool_results()[0]["code"] == code
    assert model.requests[1]["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize("name", ["multi_tool_use.parallel", "잔액 조회", "x" * 65])
def test_a_made_up_tool_name_goes_back_in_a_form_that_providers_take(ask, model, name):
    model.script(calls(name), says("ok"))

    assert ask().text == "ok"
    assert name in model.tool_results()[0]["message"]


def test_calls_do_not_run_after_length(ask, model, stored):
    model.script(says(chunk(tool_calls=[call("echo", A, id="x")]), finish="length"))

    assert "length limit" in ask().error
    assert not stored().steps.filter(kind="tool").exists()


LEAKY = f"Incorrect API key provided: {MODEL_KEY} at http://10.0.0.5/"
FAILURES = {
    "401": (fails(401, {"error": {"message": LEAKY}}), "our key", 1),
    "402": (fails(402, {"error": {"message": LEAKY}}), "credit", 1),
    "spent quota": (fails(429, {"error": {"type": "insufficient_quota"}}), "credit", 1),
    "moderation": (fails(403, {"error": {"message": "flagged by moderation"}}), "declined", 1),
    "404": (fails(404, "no such model"), "rejected", 1),
    "429": (fails(429, {}, Retry_After="0.01"), "busy", 3),
    "429 for long": (fails(429, {}, Retry_After="3600"), "busy", 1),
    "503": (fails(503, LEAKY, Retry_After="0.01"), "not answering", 3),
    "error event": (streams({"error": {"code": 402, "message": LEAKY}}), "credit", 1),
    "error in a chunk": (streams({**chunk("error"), "error": {"code": 401}}), "our key", 1),
    "old vLLM": (streams({"object": "error", "message": LEAKY, "code": 400}), "rejected", 1),
    "JSON body under 200": (fails(200, {"error": {"code": 402}}), "credit", 1),
    "HTML under 200": (streams(b"<html>login</html>"), "broke off", 3),
    "no text": (says(), "empty", 1),
    "reasoning and no answer": (says(chunk(reasoning="Hm"), finish="length"), "length limit", 1),
    "content filter": (says(finish="content_filter"), "declined", 1),
}


@pytest.mark.parametrize(("reply", "words", "tries"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_readable_and_holds_no_secret(ask, web, model, stored, reply, words, tries):
    model.otherwise = lambda request: reply

    stream = ask()

    assert words in stream.error
    assert len(model.requests) == tries
    assert (stored().status, stored().error) == ("failed", stream.error)
    assert "10.0.0.5" not in stream.raw
    assert MODEL_KEY not in stream.raw + web.output + str(stored().steps.get().data)


def test_a_silent_model_is_given_up_on_with_no_retry(site, committed, model, model_env):
    only_comments = streams(*[b": PROCESSING\n\n", 0.2] * 50)
    model.script(only_comments, streams(chunk(content="Half"), 9.0))
    impatient = site.serve(**model_env, MODEL_SILENCE_SECONDS="2")

    silent, halted = (impatient.ask("hello", agent="plain") for _ in range(2))
    impatient.kill()

    assert "too long" in silent.error
    assert halted.text == f"Half\n\n{silent.error}"
    assert len(model.requests) == 2
    latest = Turn.objects.order_by("-pk").values_list("answer", "status")[:2]
    assert list(latest) == [("Half", "failed"), ("", "failed")]


def test_a_gateways_own_failure_under_200_is_kept_for_staff(ask, model, stored):
    body = '{"code": 1, "errMsg": "서빙이 중지되었습니다"}'
    model.otherwise = lambda request: streams(body.encode())

    assert "서빙" not in ask().raw
    assert body in stored().steps.get().data["error"]["detail"]


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("안녕하세요", "크레딧"),
        ("hong@example.com", "크레딧"),
        ("https://example.com/news", "크레딧"),
        ("📎 annual report.pdf", "크레딧"),
        ("ISA?", "크레딧"),
        ("kb1234", "크레딧"),
        ("Summarise https://example.com/news", "credit"),
        ("HELP ME", "credit"),
    ],
)
def test_the_error_is_in_the_customers_language(ask, model, question, word):
    model.script(fails(402, {}))

    assert word in ask(question).error


@pytest.mark.parametrize(
    "first", [fails(502, {}), streams({"error": {"code": 429}}), streams(chunk(role="a"), CUT)]
)
def test_a_passing_failure_before_the_first_token_is_retried(ask, model, first):
    model.script(first, says("ok"))

    assert ask().text == "ok"


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [CUT],
        [DONE],
        [chunk(content=""), DONE],
        [{"error": {"code": 429}}],
        [b"data: {no\n\n"],
    ],
)
def test_after_the_first_token_there_is_no_retry_and_the_text_is_kept(ask, model, stored, ending):
    model.script(streams(chunk(content="Half "), chunk(content="of it"), *ending))

    stream = ask()

    assert stream.error
    assert stream.text == f"Half of it\n\n{stream.error}"
    assert len(model.requests) == 1
    assert (stored().answer, stored().status) == ("Half of it", "failed")


def test_a_whole_answer_is_kept_when_the_connection_is_reset_behind_it(ask, model):
    model.script(streams(0.1, chunk(content="o"), 0.01, chunk("stop", content="k"), RESET))

    stream = ask()

    assert (stream.text, stream.error) == ("ok", "")


def test_a_slow_model_that_keeps_writing_is_not_cut(ask, model):
    model.script(says(*[0.6, "a"] * 5))

    assert ask().text == "aaaaa"


def test_a_model_that_never_stops_is_cut(ask, model):
    model.script(says(*["x" * 100_000] * 20))

    assert "MAX_REPLY_CHARS" in ask().error


def test_a_key_stored_under_another_secret_key_fails_clearly(web, agent_on):
    stream = web.ask("hello", agent=agent_on(encrypted_key="gAAAAABnot-ours"))

    assert "our key" in stream.error


OVERFLOWS = {
    "OpenAI": {"error": {"code": "context_length_exceeded"}},
    "OpenRouter": {"error": {"metadata": {"error_type": "context_length_exceeded"}}},
    "vLLM": {"object": "error", "message": "This model's maximum context length is 4096 tokens."},
    "llama.cpp": {"error": {"type": "exceed_context_size_error", "n_ctx": 4096}},
    "SGLang": {"message": "The input is longer than the model's context length."},
    "Gemini": [{"error": {"message": "9000 exceeds the maximum number of tokens allowed."}}],
}


@pytest.mark.parametrize("body", OVERFLOWS.values(), ids=OVERFLOWS)
def test_an_overflow_is_retried_with_less_history(ask, model, body):
    model.script(says("가" * 2000), says("나" * 2000), fails(400, body), says("ok"))
    ask("first"), ask("second")

    assert ask("third").text == "ok"
    assert model.texts()[1:] == ["second", "나" * 2000, "third"]


def test_an_overflow_that_nothing_mends_is_explained(ask, model):
    model.otherwise = lambda request: fails(400, OVERFLOWS["OpenAI"])

    assert "too long" in ask().error


def test_a_small_context_is_budgeted_before_the_call(web, model, agent_on, chat_id):
    agent = agent_on(context_length=2000)
    model.script(calls("echo", text="가", times=9000), says("ok"))

    assert web.ask("hello", agent=agent, chatId=chat_id).text == "ok"
    assert model.requests[1]["max_tokens"] == 500
    assert 500 < len(model.texts()[-1]) < 1500
    result = Step.objects.get(turn__session__external_id=chat_id, kind="tool").data["result"]
    assert result["data"] == "가" * 9000

    assert "깁니다" in web.ask("가" * 3000, agent=agent).error
    assert len(model.requests) == 2
