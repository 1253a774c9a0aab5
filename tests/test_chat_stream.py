"""The contract of POST /chat/stream."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.utils import timezone

from access.keys import create_key
from access.models import ApiKey
from history.models import Turn
from tests.scripted_model import calls, chunk, says
from tests.site import KEY, Stream, eventually


def test_the_answer_streams_as_tokens_and_ends_with_a_null_result(web, model):
    model.script(says("안녕", 0.1, "하세요"))

    stream = web.ask("안녕", agent="plain")

    assert stream.status == 200
    assert stream.headers["content-type"].startswith("text/event-stream")
    assert stream.headers["cache-control"] == "no-cache"
    assert stream.headers["x-accel-buffering"] == "no"
    assert stream.raw.startswith('data: {"event":"token","data":"안녕"}\n\n')
    assert (stream.text, stream.error) == ("안녕하세요", "")


def test_text_goes_out_without_waiting_for_more(web, model):
    second = threading.Event()
    model.script(says("one", 0.02, " and", second, " two"))

    with web.open("hello", agent="plain", chatId="first-token") as response:
        lines = (line for line in response.iter_lines() if line.startswith("data"))
        early = ""
        while len(early) < len("one and"):
            early += json.loads(next(lines)[6:])["data"]
        second.set()

    assert early == "one and"


def test_a_burst_of_tokens_is_joined_into_few_frames(web, model):
    model.script(says(*"가" * 500))

    stream = web.ask("hello", agent="plain")

    assert stream.text == "가" * 500
    assert len(stream.data("token")) < 50


def test_a_quiet_model_is_covered_by_keep_alives(web, model):
    model.script(says(0.8, "late"))

    assert web.ask("hello", agent="plain").raw.startswith(": keep-alive\n\n")


def test_text_stands_in_for_question_and_the_caller_learns_the_id_we_made(web, model):
    model.script(says("hi"))

    stream = Stream(web.http.post("/agents/plain/chat/stream", json={"text": "hello"}))

    made = stream.headers["x-session-id"]
    assert stream.data("session") == [{"chatId": made}]
    assert Turn.objects.get(session__external_id=made).question == "hello"


def test_all_that_genos_sends_along_is_accepted(web, model, chat_id):
    model.script(says("hi"))
    state = {"trace_id": "t", "session_id": "s", "genos_user_id": 7, "genos_resource_id": 1}
    extras = {"socketIOClientId": None, "userInfo": "", "overrideConfig": {"vars": {}}, "text": ""}

    stream = web.ask("hello", agent="plain", chatId=chat_id, genos_state=state, **extras)

    assert stream.text == "hi"
    assert Turn.objects.get(session__external_id=chat_id).session.user.external_id == "7"


def test_progress_nodes_have_the_shape_that_genos_draws(web, model):
    model.script(calls("jelly_balance_inquiry"), says("14개"))

    nodes = web.ask("내 젤리 몇 개 남았어?").data("agentFlowExecutedData")

    assert len({node["nodeId"] for node in nodes}) == len(nodes) == 2
    for node in nodes:
        assert (node["nodeLabel"], node["status"]) == ("Visible Reasoner", "FINISHED")
        content = json.loads(node["data"]["output"]["content"])
        assert "jelly_balance_inquiry" in content["visible_rationale"]


def test_brackets_that_the_step_would_swallow_are_sent_as_lookalikes(web, model, chat_id):
    model.script(says("【공지】 휴무, 가격 【참고 끝"))

    assert web.ask("hi", agent="plain", chatId=chat_id).text == "〖공지〗 휴무, 가격 〖참고 끝"
    assert Turn.objects.get(session__external_id=chat_id).answer.startswith("【공지】")


def test_unicode_line_breaks_survive_both_ways(web, model):
    model.script(says("a\u2028b\u2029c\x85d\r\ne"))

    assert web.ask("hi", agent="plain").text == "a\u2028b\u2029c\x85d\r\ne"


def test_hanging_up_stops_the_model_and_keeps_the_partial_text(web, model, chat_id):
    model.script(says("partial", *[0.5, chunk(reasoning=".")] * 60))

    with web.open("hello", agent="plain", chatId=chat_id) as response:
        next(line for line in response.iter_lines() if "partial" in line)

    assert model.hung_up.wait(5)
    turns = Turn.objects.filter(session__external_id=chat_id)
    assert eventually(turns.filter(status="stopped").first).answer == "partial"


def test_many_turns_at_once_each_get_their_own_answer(web, model):
    model.otherwise = lambda request: says(0.2, request["messages"][-1]["content"])
    questions = [f"number {n}" for n in range(50)]

    with ThreadPoolExecutor(50) as callers:
        streams = list(callers.map(lambda question: web.ask(question, agent="plain"), questions))

    assert [stream.text for stream in streams] == questions


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"", 400, "JSON"),
        (b"[]", 400, "object"),
        (b'{"question": 5}', 400, "question"),
        (b'{"question": " "}', 400, "비어"),
        (b'{"question": "a\\u0000b"}', 400, "NUL"),
        (b'{"question": "\\ud800"}', 400, "JSON"),
        ('{"question": "젤리"}'.encode("cp949"), 400, "UTF-8"),
        (b'{"x": ' + b"[" * 200_000, 400, "JSON"),
        (b'{"question": "hi", "chatId": "a\\u0000"}', 400, "NUL"),
        (b'{"question": "hi", "chatId": "%s"}' % (b"x" * 201), 400, "200"),
        (b'{"question": "hi", "userInfo": {"id": []}}', 400, "userInfo"),
        (b'{"question": "hi", "agent": "nobody"}', 404, "nobody"),
        (b'{"question": "%s"}' % (b"x" * 32_001), 413, "MAX_QUESTION_CHARS"),
        (b'{"question": "hi", "x": "%s"}' % (b"x" * 3_000_000), 413, "MAX_REQUEST_BYTES"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_its_cause_as_token_error_and_result(web, content, status, cause):
    before = Turn.objects.count()

    stream = Stream(web.http.post("/chat/stream", content=content))

    assert stream.status == status
    assert [name for name, _ in stream.events] == ["token", "error", "result"]
    assert cause in stream.error
    assert stream.text == stream.error
    assert Turn.objects.count() == before


def test_a_body_of_no_declared_length_is_capped_too(web):
    stream = Stream(web.http.post("/chat/stream", content=iter([b" " * 100_000] * 30)))

    assert (stream.status, "MAX_REQUEST_BYTES" in stream.error) == (413, True)


def test_a_question_at_the_limit_is_answered(web, model):
    model.script(says("ok"))

    assert web.ask("가" * 32_000, agent="plain").text == "ok"


@pytest.mark.parametrize("authorization", ["", "Bearer wrong", "Basic !!", "Basic é", KEY])
def test_without_a_valid_key_it_is_401(web, authorization):
    headers = {"x-request-from": "internal", "Authorization": authorization.encode()}

    stream = Stream(web.http.post("/chat/stream", json={"question": "hi"}, headers=headers))

    assert stream.status == 401
    assert "Bearer" in stream.error


def test_the_key_can_be_the_password_in_the_url(web, model):
    model.script(says("hi"))
    url = web.url.replace("://", f"://key:{KEY}@") + "/agents/plain/chat/stream"

    assert Stream(httpx2.post(url, json={"text": "hello"}, trust_env=False)).text == "hi"


def test_a_key_needs_the_chat_scope(web):
    stream = web.ask("hi", key=create_key(client_name="tools only", scopes=["mcp"]))

    assert (stream.status, "'chat'" in stream.error) == (403, True)


def test_a_revoked_key_stops_working(bare):
    key = create_key(client_name="leaver", scopes=["chat"])
    assert bare.ask("hello", key=key).status == 200

    ApiKey.objects.filter(client__name="leaver").update(revoked_at=timezone.now())

    eventually(lambda: bare.ask("hello", key=key).status == 401, seconds=3)


def test_health_needs_no_key_and_takes_any_host(bare):
    response = httpx2.get(f"{bare.url}/health", headers={"Host": "pod-7"}, trust_env=False)

    assert (response.status_code, response.json()) == (200, {"status": "ok"})


def test_ready_gives_each_parts_state(bare, encoder):
    state = httpx2.get(f"{bare.url}/ready", trust_env=False).json()

    assert (state["ready"], state["database"], state["index"]) == (True, "ok", "hybrid")
