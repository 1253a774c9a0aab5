"""The wire, against a real OpenAI-compatible server. It runs only when it is named:

    REAL_MODEL_URL=http://127.0.0.1:8000/v1 REAL_MODEL=NAME pytest tests/operations/real_model.py

A small model's answers cannot be judged, so this asks only that they arrive whole and are stored.
"""

import os

import openai
import pytest

from tests.site import KEY, Site


@pytest.fixture(scope="module")
def real():
    model = {
        "OPENAI_BASE_URL": os.environ["REAL_MODEL_URL"],
        "DEFAULT_MODEL": os.environ["REAL_MODEL"],
    }
    limits = {
        "MODEL_CONTEXT_LENGTH": "4096",
        "MODEL_MAX_TOKENS": "200",
        "MODEL_SILENCE_SECONDS": "300",
    }
    with Site.new(**model, **limits, SKILLDESK_DEMO="1") as site:
        web = site.serve()
        web.http.timeout = 600
        yield web


def only_ran_long(error):
    return not error or "length limit" in error


@pytest.mark.parametrize("agent", ["plain", "assistant", "research", "reflection"])
def test_an_agent_streams_and_stores_what_the_model_says(real, agent):
    stream = real.ask("Say hello in five words.", agent=agent, chatId=agent)

    assert only_ran_long(stream.error), stream.error
    turn = real.http.get(f"/api/sessions/{agent}/turns/{stream.headers['X-Turn-Id']}/").json()
    calls = [step for step in turn["steps"] if step["kind"] == "model"]
    assert all(call["input_tokens"] and call["output_tokens"] for call in calls) and calls
    assert stream.text.startswith(turn["answer"]) and (turn["answer"] or stream.data("stage_token"))
    print(agent, len(calls), repr(stream.text[:200]))


def test_a_follow_up_with_a_file_through_openais_client(real):
    real.http.post("/api/sessions/f/uploads/", files={"file": ("a.txt", b"The code is 4711.")})
    client = openai.OpenAI(base_url=f"{real.url}/v1", api_key=KEY)
    messages = [{"role": role, "content": "Hello."} for role in ("user", "assistant")]
    messages.append({"role": "user", "content": "What is the code? Answer in one word."})

    chunks = client.chat.completions.create(
        model="plain", messages=messages, stream=True, extra_body={"session_id": "f"}
    )

    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks).strip()
