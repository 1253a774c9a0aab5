"""Conversations over REST, and calls from a browser."""

import httpx2
import pytest

from access.keys import create_key
from tests.scripted_model import calls, says


@pytest.fixture
def key(committed, chat_id):
    return create_key(client_name=chat_id, scopes=["chat", "history"])


@pytest.fixture
def api(web, model, key):
    model.otherwise = lambda request: says("ok")
    headers = {"Authorization": f"Bearer {key}"}
    with httpx2.Client(base_url=f"{web.url}/api/", headers=headers, trust_env=False) as client:
        yield client


@pytest.fixture
def ask(web, key):
    def ask(question, session, user=None, agent="plain"):
        stream = web.ask(question, key=key, agent=agent, chatId=session, userInfo={"id": user})
        return stream.headers["X-Turn-Id"]

    return ask


def every(api, url, field):
    values = []
    while url:
        page = api.get(url).json()
        values, url = values + [row[field] for row in page["results"]], page["next"]
    return values


def test_sessions_and_turns_are_paged_by_cursor(api, ask):
    for number in range(5):
        ask("first", f"s/{number}"), ask(f"q{number}", "long")

    assert every(api, "sessions/?page_size=2", "id") == ["s/4", "s/3", "s/2", "s/1", "long", "s/0"]
    assert every(api, "sessions/long/turns/?page_size=2", "question") == [f"q{n}" for n in range(5)]
    assert api.get("sessions/s%2F1/").json()["turn_count"] == 1
    assert api.get("sessions/?cursor=cD14").status_code == 404


@pytest.mark.parametrize("name", ["a/turns", "..", "a\nb"])
def test_any_id_can_be_erased(api, ask, name):
    ask("q", name, name)

    assert api.delete("sessions/-/", params={"id": name}).status_code == 204
    assert api.delete("users/-/", params={"id": name}).status_code == 204


def test_a_blank_user_does_not_mean_everyone(api):
    assert api.get("sessions/?user=").status_code == 400
    assert api.get("sessions/", headers={"X-User-Id": ""}).status_code == 400


def test_a_turn_opens_to_its_steps_but_not_its_prompts(api, ask, model):
    model.script(calls("jelly_balance_inquiry"))
    turn = ask("내 젤리 몇 개 남았어?", "s", agent="assistant")

    steps = api.get(f"sessions/s/turns/{turn}/").json()["steps"]

    assert [step["kind"] for step in steps] == ["route", "model", "tool", "model"]
    assert "prompt" not in steps[1]["data"]


def test_a_rating_replaces_the_last_and_a_session_takes_a_title(api, ask):
    url = f"sessions/s/turns/{ask('q', 's')}/rating/"

    assert api.post(url, json={"score": 5}).status_code == 400
    api.post(url, json={"score": 1}), api.post(url, json={"score": -1, "comment": "틀림"})

    [rating] = every(api, "sessions/s/turns/", "rating")
    assert (rating["score"], rating["comment"]) == (-1, "틀림")
    assert api.patch("sessions/s/", json={"title": "젤리"}).json()["title"] == "젤리"
    assert every(api, "sessions/", "title") == ["젤리"]


def test_a_client_reaches_only_its_sessions_and_a_user_only_theirs(web, api, ask, chat_id):
    turn = ask("q", chat_id, "a")
    ask("q", "b's", "b"), ask("q", "nobody's")
    session = f"sessions/{chat_id}/"

    assert every(api, "sessions/?user=b", "id") == ["b's"]
    for call in (
        lambda method, url: api.request(method, url, json={"score": 1}, headers={"X-User-Id": "b"}),
        lambda method, url: web.http.request(method, f"/api/{url}", json={"score": 1}),
    ):
        for url in (session, f"{session}turns/", f"{session}turns/{turn}/", f"{session}uploads/"):
            assert call("GET", url).status_code == 404
        assert call("POST", f"{session}turns/{turn}/rating/").status_code == 404
        assert call("DELETE", session).status_code == 404
    assert api.delete("users/a/", headers={"X-User-Id": "b"}).status_code == 404
    assert api.get(f"sessions/b's/turns/{turn}/").status_code == 404


def test_a_chat_key_can_rate_as_its_user_and_read_nothing(api, ask, chat_id):
    url = f"sessions/s/turns/{ask('q', 's', 'a')}/rating/"
    api.headers["Authorization"] = f"Bearer {create_key(client_name=chat_id, scopes=['chat'])}"

    assert api.post(url, json={"score": 1}).status_code == 404
    assert api.post(url, json={"score": 1}, headers={"X-User-Id": "a"}).status_code == 200
    assert [api.get(url).status_code for url in ("sessions/", "sessions/s/turns/")] == [403, 403]
    assert api.delete("users/a/").status_code == 403


@pytest.mark.parametrize("route", ["/generate", "/chat/stream", "/api/sessions/"])
def test_cors_is_off_until_an_origin_is_listed(web, bare, route):
    def allowed(server, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        reply = httpx2.options(server.url + route, headers=headers, trust_env=False)
        assert "access-control-allow-credentials" not in reply.headers
        return reply.headers.get("access-control-allow-origin")

    assert allowed(web, "http://localhost:3000") == "http://localhost:3000"
    assert allowed(web, "http://localhost:3001") is None
    assert allowed(bare, "http://localhost:3000") is None
