"""Logs and metrics."""

import json
import logging

from prometheus_client.parser import text_string_to_metric_families

from access.keys import create_key
from access.logs import Formatter
from tests.conftest import MODEL_KEY
from tests.scripted_model import calls, says
from tests.site import KEY, eventually


def test_logs_are_json_with_a_request_id_and_no_words_or_secrets(
    site, committed, model, model_env, make_agent
):
    web = site.serve(**model_env, LOG_FORMAT="json", LOG_LEVEL="DEBUG")
    model.script(calls("crash"), says("the answer's words"))
    body = {"question": "the question's words", "agent": make_agent(tools=["crash"])}

    reply = web.http.post("/chat/stream", json=body, headers={"X-Request-Id": "request-7"})
    web.http.get("/api/skills/search/?q=searched-words")

    eventually(lambda: "/api/skills/search/" in web.output)
    web.kill()
    lines = [json.loads(line) for line in web.output.splitlines() if line.startswith("{")]
    ours = [line for line in lines if line.get("request_id") == reply.headers["X-Request-Id"]]
    assert [line["level"] for line in ours] == ["ERROR", "INFO", "INFO"]
    assert "RuntimeError" in ours[0]["exception"] and "in crash" in ours[0]["exception"]
    assert (ours[2]["status"], ours[2]["request_id"]) == (200, "request-7")
    assert not any(secret in str(lines) for secret in ("words", "hunter2", KEY, MODEL_KEY))


def test_an_exceptions_text_is_left_out_wherever_a_library_repeats_it():
    error = ValueError("a customer's words")
    record = logging.makeLogRecord(
        {
            "name": "daphne",
            "levelname": "ERROR",
            "msg": "Failed: %s, %r",
            "args": (error, error),
            "exc_info": (ValueError, error, None),
        }
    )

    line = Formatter().format(record)

    assert ("ValueError" in line, "words" in line) == (True, False)


def test_metrics_count_turns_behind_a_key(web, model, make_agent):
    agent = make_agent(tools=["echo"])
    model.script(calls("echo"), calls("made_up"), says("ok"))
    web.ask("hello", agent=agent)

    families = text_string_to_metric_families(web.http.get("/metrics").text)

    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["skilldesk_turns_total", agent, "answered"] == 1
    assert values["skilldesk_first_token_seconds_count", agent] == 1
    assert "made_up" not in str(values) and ("skilldesk_running_turns",) in values
    chat_only = {"Authorization": f"Bearer {create_key(client_name='c', scopes=['chat'])}"}
    assert web.http.get("/metrics", headers=chat_only).status_code == 403
