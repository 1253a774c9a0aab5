"""GenOS's Python steps against a running server, and its direct call."""

import ast
import json
import socket
import uuid

import httpx2
import pytest
from django.conf import settings

from history.models import Session, Turn
from mcpbridge.models import AuditEntry
from tests.genos_steps import our_step, run_step, sample_step
from tests.scripted_model import calls, chunk, fails, says
from tests.site import ROOT, Stream, eventually

EXCHANGE = "내 젤리 전부 모니머니로 바꿔줘"


@pytest.fixture(params=["sample", "ours"])
def step(request, web):
    if request.param == "ours":
        return our_step(f"{web.url}/chat/stream")
    return sample_step(request.getfixturevalue("shared"), web)


def test_a_step_shows_the_skill_the_tool_the_reasoning_and_the_answer(step, model, chat_id):
    model.script(calls("jelly_balance_inquiry"), says(chunk(reasoning="세어 보자"), "14개예요"))

    returned, emitted = run_step(step, question="내 젤리 몇 개 남았어?", chatId=chat_id, kept=1)

    assert (returned["text"], returned["kept"]) == ("14개예요", 1)
    nodes = [value for event, value in emitted if event == "agentFlowExecutedData"][-1]
    shown = [json.loads(node["data"]["output"]["content"])["visible_rationale"] for node in nodes]
    assert ["jelly_balance_inquiry" in text for text in shown] == [True, True, False]
    assert shown[-1] == "세어 보자"


def test_a_step_loses_no_bracketed_text(step, model):
    model.script(says("【공지】 휴무 【10:", "30】 가격 【참고 끝"))

    text = run_step(step, text="hello", agent="plain")[0]["text"]

    assert text.translate(str.maketrans("〖〗", "【】")) == "【공지】 휴무 【10:30】 가격 【참고 끝"


def test_a_step_shows_a_failure_as_text(step, model):
    model.script(fails(402, {}))

    returned, _emitted = run_step(step, question="hello", agent="plain")

    assert (returned["success"], returned["text"]) == (False, returned["message"])


def test_our_step_says_why_no_answer_came(web):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        causes = {
            our_step(f"http://127.0.0.1:{unheard.getsockname()[1]}/"): "ClientConnectorError",
            our_step(f"{web.url}/nowhere"): "HTTP 404",
            our_step(f"{web.url}/chat/stream", key="wrong"): "API key",
        }
        for code, cause in causes.items():
            returned, _emitted = run_step(code, question="hello")
            assert (cause in returned["text"], returned["success"]) == (True, False)


def test_our_step_is_short_and_parses_as_python_3_10():
    code = (ROOT / "agents/genos_step.py").read_text()

    assert len(code.splitlines()) < 100
    assert ast.parse(code, feature_version=(3, 10)).body[-1].name == "run"


def test_the_admin_offers_the_step_with_its_endpoint(web, staff, model):
    model.script(says("hi"))
    with web.logged_in(staff) as admin:
        code = admin.get("/admin/agents/agent/2/step/?download").text
        assert "/agents/plain/chat/stream" in admin.get("/admin/agents/agent/2/step/").text
    key = web.http.headers["Authorization"].removeprefix("Bearer ")

    returned, _emitted = run_step(code.replace("PASTE-A-KEY-HERE", key), question="hello")

    assert returned["text"] == "hi"
    assert Turn.objects.get(session__external_id=returned["chatId"]).agent == "plain"


class Direct:
    def __init__(self, web, session):
        self.web, self.headers = web, {"x-genos-session-id": session, "x-genos-user-id": "7"}

    def post(self, question, **body):
        return self.web.http.post(
            "/chat", json={"question": question, **body}, headers=self.headers
        )

    def stream(self, question, **body):
        return Stream(self.post(question, stream=True, **body), last="end")

    def press(self, card, action):
        return self.stream("", humanInput={"interactionId": card, "action": action})

    @property
    def actions(self):
        session = self.headers["x-genos-session-id"]
        return AuditEntry.objects.filter(confirmation__turn__session__external_id=session).count()


@pytest.fixture
def direct(web, chat_id):
    return Direct(web, chat_id)


@pytest.fixture
def card(direct, model):
    def propose():
        model.script(calls("jelly_exchange_request"))
        return direct.stream(EXCHANGE).data("action")[0]["interactionId"]

    model.otherwise = lambda request: says("바꿨어요")
    return propose


def test_verify_calls_no_model_and_stores_nothing(direct, model, chat_id):
    reply = direct.post("__verify__")

    assert reply.json() == {"code": 0, "errMsg": "success", "data": {"text": "verified"}}
    assert (model.requests, Session.objects.filter(external_id=chat_id).count()) == ([], 0)


def test_a_direct_call_is_json_or_a_stream_and_is_known_by_its_headers(direct, model, chat_id):
    model.script(says("하나"), says("둘"))

    whole = direct.post("q1", agent="plain", sessionId="not this one").json()
    stream = direct.stream("q2", agent="plain")

    assert (whole["code"], whole["errMsg"], whole["data"]["text"]) == (0, "success", "하나")
    assert stream.events == [("token", "둘"), ("end", None)]
    assert model.texts()[1:] == ["q1", "하나", "q2"]
    assert Session.objects.get(external_id=chat_id).user.external_id == "7"


def test_without_headers_the_body_names_the_session_or_is_told_ours(web, model):
    model.otherwise = lambda request: says("ok")

    made = web.http.post("/agents/plain/chat", json={"question": "q1"}).json()["data"]["sessionId"]
    web.http.post("/agents/plain/chat", json={"question": "q2", "sessionId": made})

    assert model.texts()[1:] == ["q1", "ok", "q2"]


def test_a_failure_is_code_1_under_200_or_an_error_and_an_end(direct, model):
    model.otherwise = lambda request: fails(402, {})

    for question in ("hello", ""):
        reply, stream = direct.post(question), direct.stream(question)
        assert (reply.status_code, reply.json()["code"]) == (200, 1)
        assert reply.json()["errMsg"] == stream.error == stream.text != ""


def test_a_request_past_the_limit_is_refused_in_the_form_that_it_asks_for(direct):
    assert "MAX_REQUEST_BYTES" in direct.stream("x" * 3_000_000).error
    assert "MAX_REQUEST_BYTES" in direct.post("x" * 3_000_000).json()["errMsg"]


def test_a_direct_call_needs_a_key(web):
    reply = httpx2.post(f"{web.url}/chat", json={"question": "__verify__"}, trust_env=False)

    assert (reply.status_code, reply.json()["code"]) == (401, 1)


def test_hanging_up_on_a_json_reply_stops_the_turn(web, model, chat_id):
    model.script(says("partial", *[0.5, chunk(reasoning=".")] * 60))

    with pytest.raises(httpx2.ReadTimeout):
        web.http.post("/agents/plain/chat", json={"text": "hi", "chatId": chat_id}, timeout=0.5)

    assert eventually(Turn.objects.filter(session__external_id=chat_id, status="stopped").exists)


def test_a_card_has_the_shape_that_genos_draws(direct, model):
    model.script(calls("jelly_exchange_request"))

    (event, card), last = direct.stream(EXCHANGE).events[-2:]

    title, key = "젤리 14개를 모니머니 140원으로 교환합니다.", card["interactionId"]
    assert (event, last) == ("action", ("end", None))
    assert card["elements"] == [
        {"type": kind, "interactionId": key, "component": {"type": "confirm", "title": text}}
        for kind, text in (("approve-button", title), ("reject-button", ""))
    ]


def test_approving_runs_the_action_once(direct, card):
    key = card()

    assert direct.press(key, "submit").text == "바꿨어요"

    assert "이미" in direct.press(key, "submit").text
    assert "이미" in direct.press(key, "cancel").text
    assert direct.actions == 1


def test_rejecting_runs_nothing_then_or_later(direct, card):
    key = card()

    assert "취소" in direct.press(key, "cancel").text

    direct.press(key, "submit"), direct.stream("네")
    assert direct.actions == 0


def test_a_button_answers_only_its_own_card(web, direct, card):
    old, new = card(), card()

    for key in (old, str(uuid.uuid4()), "u1"):
        assert direct.press(key, "submit").text != "바꿨어요"
    direct.press(old, "cancel")
    Direct(web, str(uuid.uuid4())).press(new, "submit")

    assert direct.actions == 0
    assert direct.press(new, "submit").text == "바꿨어요"


@pytest.mark.parametrize("action", [None, "", "proceed"])
def test_a_missing_action_is_not_an_approval(direct, card, action):
    stream = direct.press(card(), action)

    assert ("humanInput" in stream.error, direct.actions) == (True, 0)


def test_behind_the_gateway_only_the_direct_call_is_keyless(site, committed, chat_id):
    if not settings.DATABASE_URL:
        done = site.manage("serve", check=False, GENOS_GATEWAY_CLIENT="genos")
        assert (done.returncode, "DATABASE_URL" in done.stderr) == (1, True)
        return
    web = site.serve(GENOS_GATEWAY_CLIENT="genos")
    body = {
        "question": "내 젤리 몇 개 남았어?",
        "sessionId": chat_id,
        "userInfo": {"id": "claimed"},
    }

    replies = [
        httpx2.post(web.url + route, json=body, trust_env=False)
        for route in ("/chat", "/chat/stream", "/api/gateway/workflow/1/run/v2")
    ]
    web.kill()

    assert [reply.status_code for reply in replies] == [200, 401, 401]
    session = Session.objects.get(external_id=chat_id)
    assert (session.client.name, session.user) == ("genos", None)
