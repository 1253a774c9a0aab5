"""Whatever is sent, the answer is never a 500, and the server stays within its memory."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted_model import says
from tests.site import KEY, Site
from tests.skill_files import write_zip

# As JSON text, since no encoder would write some of them.
BAD = [
    *('"a\\u0000b"', '"\\ud800"', '""', '" "', '"../.."', '"%s%n{0}"', '"' + "가" * 40_000 + '"'),
    *("null", "true", "-1", "1e999", "9" * 400, "NaN", "[]", '["a"]', "[[]]", "{}", '{"id": {}}'),
    *("[" * 5000 + "]" * 5000, '{"a":' * 900 + "1" + "}" * 900),
]
CHAT = "question text agent chatId session_id sessionId userInfo genos_state genosUploaded"
CHAT += " overrideConfig humanInput stream citations socketIOClientId"
ORDER = "order session_id userInfo question answer file_content genosUploaded"
ORDER += " read_window_size chat_length"
RUN = "/api/gateway/workflow/1/run/v2"
ROUTES = [
    *((route, {"question": "hi"}, CHAT) for route in ("/chat/stream", "/chat", "/generate", RUN)),
    *(
        (RUN, {"order": order, "session_id": "s"}, ORDER)
        for order in ("read", "write", "check_genosUploaded")
    ),
    (
        "/v1/chat/completions",
        {"messages": [{"role": "user", "content": "hi"}]},
        "messages model stream stream_options n user session_id metadata",
    ),
]


def spoilt(good, fields):
    for field, value in itertools.product(fields, BAD):
        yield json.dumps({**good, field: "HERE"}).replace('"HERE"', value)


@pytest.fixture(scope="module", params=["embedded", "production"])
def server(request, programs, model_env):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "embedded":
            patch.delenv("DATABASE_URL"), patch.delenv("REDIS_URL")
        site = Site.new(**model_env, EMBEDDING_MODEL="none", SKILLDESK_APPS="")
    with site:
        yield site.serve()


@pytest.fixture
def web(server, model):
    model.otherwise, logged = lambda request: says("ok"), len(server.output)
    yield server
    assert "ERROR" not in server.output[logged:], server.output[logged:][-6000:]
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 1024 * 1024


@pytest.mark.parametrize(("route", "good", "fields"), ROUTES, ids=range(len(ROUTES)))
def test_every_field_of_every_chat_route(web, route, good, fields):
    for body in [*spoilt(good, fields.split()), *BAD]:
        assert web.http.post(route, content=body).status_code < 500, body[:200]


def test_headers_and_paths(web):
    odd = ["%00", "%ff", "%ed%a0%80", "a" * 5000, "..%2f", "-", "9" * 30]
    paths = ["/agents/{}/chat", "/charts/{}", "/v1/models/{}", "/api/skills/{}/", "/api/users/{}/"]
    paths += ["/api/sessions/{}/turns/", "/api/sessions/s/turns/{}/", "/api/sessions/?cursor={}"]
    for value in odd:
        for path, method in itertools.product(paths, ("GET", "POST", "DELETE")):
            assert web.http.request(method, path.format(value)).status_code < 500, (path, value)
        for name in ("X-User-Id", "X-Session-Id", "X-Request-Id", "Origin", "Accept-Language"):
            for route in ("/chat", "/api/sessions/", "/mcp"):
                reply = web.http.post(route, json={"question": "hi"}, headers={name: value})
                assert reply.status_code < 500, (route, name, value)


@pytest.mark.parametrize("event", ["ask", "stop", "join", "leave", "markdown", "stage"])
def test_every_socket_message(web, dial, event):
    peer = dial(web, max_queue=None)
    fields = ["question", "chatId", "userInfo", "turn", "live", "drafts", "humanInput"]

    for data in [*spoilt({"question": "hi", "chatId": event}, fields), *BAD]:
        peer.connection.send(f'{{"event": "{event}", "data": {data}}}')

    assert peer.call("leave", chatId="none")["event"] == "ack"


def test_every_argument_of_every_mcp_tool(web):
    def post(body):
        headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        return web.http.post("/mcp", content=body, headers=headers)

    tools = post('{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}').json()["result"]["tools"]

    assert len(tools) > 80
    for tool in tools:
        schema = tool["inputSchema"]
        for arguments in spoilt(
            dict.fromkeys(schema.get("required", []), "1"), schema["properties"]
        ):
            call = f'{{"name": "{tool["name"]}", "arguments": {arguments}}}'
            reply = post(f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {call}}}')
            assert reply.status_code < 500 and "-32603" not in reply.text, call[:200]


def test_archive_bombs(web, tmp_path):
    bomb = {"word/document.xml": b"\0" * 300 * 2**20, "a/SKILL.md": "x"}
    data = write_zip(tmp_path / "bomb", bomb).read_bytes()

    for route, name in [
        ("sessions/s/uploads", "a.docx"),
        *(("skills/import", n) for n in ("a.zip", "a.xlsx")),
    ]:
        reply = web.http.post(f"/api/{route}/", files={"file": (name, data)})
        assert reply.status_code in (400, 413, 422) and "MAX_" in reply.text, reply.text


@pytest.mark.parametrize(("over", "status"), [(0, 200), (1, 413)])
def test_each_limit_just_under_and_just_over(web, over, status, chat_id):
    def upload(session, *files):
        parts = [("file", (f"{number}.txt", data)) for number, data in enumerate(files)]
        return web.http.post(f"/api/sessions/{chat_id}{session}/uploads/", files=parts).status_code

    padded = '{"question": "hi", "agent": "plain"}'.ljust(32 * 2**20 + over)

    assert web.ask("가" * (32_000 + over), agent="plain").status == status
    assert web.http.post("/chat/stream", content=padded).status_code == status
    assert upload("a", b"x" * (10 * 2**20 + over)) == status + (not over)
    assert upload("b", *[b"x"] * (10 + over)) == status + (not over)


def test_schemathesis_finds_no_server_error(web, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{web.url}/api/schema/"]
    command += ["--header", f"Authorization: Bearer {KEY}", "--checks", "not_a_server_error"]
    command += ["--seed", "1", "--max-examples", "30", "--phases", "examples,coverage,fuzzing"]

    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    assert done.returncode == 0, done.stdout[-6000:]
