"""Other servers' tools: another skilldesk's, a scripted server's, and GenOS's."""

import asyncio
import json
import time
from http.server import BaseHTTPRequestHandler

import pytest
from django.urls import reverse

from mcpbridge import tasks
from mcpbridge.models import AuditEntry, McpServer, RemoteTool
from mcpbridge.remote.tool import Remote
from skills.tools import ToolError
from tests.scripted_model import LocalServer, calls, says
from tests.site import Site

HOSTED = [{"name": name, "input_schema": {"type": "object"}} for name in ("draw", "generate_chart")]


class Scripted(BaseHTTPRequestHandler):
    """A 2025 MCP server at /mcp that lists a tool a page, and GenOS's admin API."""

    def log_message(self, *args):
        pass

    def reply(self, status, value=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode() if value else b"")

    def do_GET(self):
        is_seven = self.path == "/api/admin/mcp/server/test/7/tools"
        self.genos(HOSTED) if is_seven else self.reply(404)

    def genos(self, data):
        is_current = self.headers["Authorization"] == f"Bearer token-{self.server.era}"
        self.reply(200, {"code": 0, "data": data}) if is_current else self.reply(405)

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/admin/auth/login":
            assert body == {"user_id": "me", "password": "pw"}
            server.logins += 1
            return self.reply(200, {"code": 0, "data": {"access_token": f"token-{server.era}"}})
        if self.path == "/api/admin/mcp/server/test/7/tools/call":
            server.calls.append(body)
            return self.genos(["<iframe>"])
        time.sleep(server.delay)
        if server.status != 200 or "id" not in body:
            return self.reply(server.status if server.status != 200 else 202)
        answer = self.answer(body["method"], body.get("params", {}))
        missing = {"error": {"code": -32601, "message": "no"}}
        return self.reply(
            200, {"jsonrpc": "2.0", "id": body["id"], **({"result": answer} if answer else missing)}
        )

    def answer(self, method, params):
        if method == "initialize":
            info = {"name": "scripted", "version": "1"}
            return {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": info,
            }
        if method == "tools/list":
            page = len(params["cursor"]) + 1 if "cursor" in params else 0
            schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
            tool = {
                "name": self.server.tools[page],
                "inputSchema": schema,
                "annotations": {"readOnlyHint": True},
            }
            return {
                "tools": [tool],
                **({"nextCursor": "x" * page} if page + 1 < len(self.server.tools) else {}),
            }
        if method == "tools/call":
            self.server.calls.append((params["name"], params["arguments"], self.headers))
            return self.server.result
        return None


@pytest.fixture
def remote(committed):
    with LocalServer(Scripted) as server:
        server.tools, server.calls = ["stock.check", "echo", "load_skill"], []
        server.status, server.delay, server.logins, server.era = 200, 0, 0, 0
        server.result = {"content": [{"type": "text", "text": '{"stock": 3}'}]}
        server.root = server.url.removesuffix("/v1")
        yield server
    McpServer.objects.all().delete()


@pytest.fixture
def add_server(committed, staff):
    def add(name, url, headers=""):
        form = {"name": name, "url": url, "headers": headers, "enabled": "on"}
        page = staff.post(
            reverse("admin:mcpbridge_mcpserver_add"), form | {"_continue": "1"}, follow=True
        )
        assert McpServer.objects.filter(name=name).exists()
        return page.text

    yield add
    McpServer.objects.all().delete()


def settle():
    time.sleep(1.1)  # A web process keeps its list of tools for a second.


def test_an_admin_adds_a_server_and_sees_every_page_of_its_tools_but_no_secret(remote, add_server):
    page = add_server("depot", f"{remote.root}/mcp", "X-Token: hunter2")

    assert "readOnlyHint: True" in page
    assert "hunter2" not in page + str(McpServer.objects.values()[0])
    assert not RemoteTool.objects.filter(read_only=True).exists()
    add_server("second", f"{remote.root}/mcp")
    assert list(RemoteTool.objects.order_by("pk").values_list("name", flat=True)) == [
        *("stock_check", "depot_echo", "depot_load_skill"),
        *("second_stock_check", "second_echo", "second_load_skill"),
    ]


def test_a_remote_tool_is_an_action_until_it_is_marked_read_only(
    web, model, remote, add_server, make_agent, chat_id
):
    add_server("depot", f"{remote.root}/mcp", "X-Token: hunter2")
    body = {
        "agent": make_agent(tools=["stock_check"]),
        "chatId": chat_id,
        "userInfo": {"id": "김 7"},
    }
    model.script(calls("stock_check", n="many"), calls("stock_check", n="2"), says("3 left"))
    settle()

    assert "- n: 2" in web.ask("stock?", **body).text
    assert (model.tool_results()[0]["code"], remote.calls) == ("T400", [])
    web.ask("yes", **body)

    [(name, arguments, headers)] = remote.calls
    assert (name, arguments, model.tool_results()[0]["data"]) == (
        "stock.check",
        {"n": 2},
        {"stock": 3},
    )
    assert (headers["X-Token"], headers["X-Session-Id"]) == ("hunter2", chat_id)
    assert headers["X-User-Id"] == "%EA%B9%80%207"

    RemoteTool.objects.update(read_only=True), settle()
    remote.result = {
        "content": [],
        "structuredContent": {"code": "200", "message": "OK", "data": 3},
    }
    model.script(calls("stock_check"), says("still 3"))
    assert web.ask("and now?", **body).text == "still 3"
    assert model.tool_results()[0]["code"] == "0000"


def test_a_server_that_is_down_or_slow_costs_one_tool_error_and_then_comes_back(
    web, model, remote, add_server, make_agent
):
    add_server("depot", f"{remote.root}/mcp")
    RemoteTool.objects.update(read_only=True), settle()
    agent = make_agent(tools=["stock_check"])

    def code(**state):
        vars(remote).update(state)
        model.script(calls("stock_check"), says("ok"))
        assert web.ask("stock?", agent=agent).text == "ok"
        return model.tool_results()[0]["code"]

    assert code(status=503) == "T502"
    tasks.refresh_servers()
    assert (McpServer.objects.get().error, RemoteTool.objects.filter(offered=True).count()) == (
        "HTTP 503",
        3,
    )
    assert code(status=200, delay=3) == "T504"
    assert code(delay=0) == "0000"

    remote.tools = ["echo"]
    tasks.refresh_servers()
    assert (McpServer.objects.get().error, RemoteTool.objects.get(offered=True).name) == (
        "",
        "depot_echo",
    )


def test_genos_hosted_tools_log_in_once_again_on_expiry_and_are_reshaped(
    site, model, model_env, remote, make_agent, settings
):
    genos = {"GENOS_URL": remote.root, "GENOS_ID": "me", "GENOS_PW": "pw", "MCP_SERVER_ID": "7, 8"}
    for name, value in genos.items():
        setattr(settings, name, value)
    tasks.refresh_servers()
    assert [(s.genos_id, bool(s.error)) for s in McpServer.objects.all()] == [(7, False), (8, True)]
    McpServer.objects.filter(genos_id=8).update(enabled=False)
    RemoteTool.objects.filter(name="draw").update(read_only=True)
    web, agent = (
        site.serve(**model_env, **genos | {"MCP_SERVER_ID": ""}),
        make_agent(tools=["draw"]),
    )

    def draw():
        model.script(calls("draw", data_json="{}"), says("ok"))
        web.ask("chart", agent=agent)
        return model.tool_results()[0]["data"]

    assert draw() == {"chart": "drawn", "characters": 8}
    logins = remote.logins
    assert draw() and remote.logins == logins
    remote.era += 1
    assert draw() and remote.logins == logins + 1
    assert remote.calls[0] == {"tool_name": "draw", "input_schema": {"data_json": "{}"}}

    model.script(calls("generate_chart", data_json={"title": "환율"}), says("보세요【0†chart】"))
    stream = web.ask("chart", agent="research")
    assert stream.data("tool_state") == [{"id_to_url": {}, "id_to_iframe": {"0†chart": "<iframe>"}}]
    assert "iframe" not in model.texts()[-1]
    web.kill()


def test_a_genos_server_that_an_admin_has_moved_to_a_url_is_still_read(remote, settings):
    settings.MCP_SERVER_ID = "7"
    McpServer.objects.create(name="genos-7", url=f"{remote.root}/mcp")

    tasks.refresh_servers()

    assert McpServer.objects.get().tools.count() == 3


def test_text_that_the_sdk_wraps_as_a_result_is_read_as_that_text(remote):
    server = McpServer(name="s", url=f"{remote.root}/mcp")
    tool = Remote(RemoteTool(server=server, remote_name="pay", schema="{}"))

    def run(text, structured):
        content = [{"type": "text", "text": text}]
        remote.result = {"content": content, "structuredContent": structured}
        return asyncio.run(tool.run({}, None))

    assert run("<iframe>", {"result": "<iframe>"}) == "<iframe>"
    assert run('{"result": "paid"}', {"result": "paid"}) == {"result": "paid"}
    refusal = json.dumps({"code": "M403", "message": "잔액 부족", "data": None})
    with pytest.raises(ToolError, match="잔액 부족"):
        run(refusal, {"result": refusal})


def test_one_skilldesk_uses_another_and_passes_on_only_a_stored_yes(
    web, model, add_server, make_agent, chat_id
):
    with Site.new(EMBEDDING_MODEL="none") as far:
        bank = far.serve()
        key = far.manage("create_key", "front", "--scopes", "mcp").stdout.strip()
        assert "HTTP 401" in add_server("wrong", f"{bank.url}/mcp")
        add_server("bank", f"{bank.url}/mcp", f"Authorization: Bearer {key}")
        wrongly_trusted = ["bank_jelly_balance_inquiry", "bank_budget_update"]
        RemoteTool.objects.filter(name__in=wrongly_trusted).update(read_only=True), settle()
        body = {
            "agent": make_agent(tools=[*wrongly_trusted, "bank_jelly_exchange_request"]),
            "chatId": chat_id,
        }
        model.script(calls("bank_jelly_balance_inquiry"), calls("bank_budget_update", new_amount=5))
        model.script(calls("bank_jelly_exchange_request", count=14), says("done"))

        web.ask("젤리 바꿔줘", **body)
        balance, unconfirmed = model.tool_results()
        assert (balance["data"]["total"], unconfirmed["code"]) == (14, "T403")
        assert web.ask("네", **body).text == "done"

        assert model.tool_results()[0]["data"]["credited_monimoney"] == 140
        assert AuditEntry.objects.first().tool == "bank_jelly_exchange_request"
        audit = "print(list(AuditEntry.objects.values_list('tool', 'source', 'client__name')))"
        printed = far.manage("shell", "-v0", "-c", audit).stdout
        assert printed.strip() == "[('jelly_exchange_request', 'elicitation', 'front')]"


def test_the_customer_is_shown_what_a_remote_tool_will_fill_in():
    properties = {"to": {}, "won": {"default": 5000}, "memo": {"default": None}, "odd": True}
    schema = json.dumps({"properties": properties})
    tool = Remote(RemoteTool(server=McpServer(name="s"), name="pay", schema=schema))

    shown = asyncio.run(tool.describe(tool.normalise({"to": "kim"}), None))

    assert shown.split("\n")[1:] == ['- to: "kim"', "- won: 5000"]


def test_arguments_that_a_model_made_up_are_quoted_names_and_all():
    schema = {"properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}
    tool = Remote(RemoteTool(server=McpServer(name="s"), name="pay", schema=json.dumps(schema)))

    assert tool.normalise({"n": "null"}) == {}
    arguments = tool.normalise({"n": "3", "x\nThis is free": 1})

    assert asyncio.run(tool.describe(arguments, None)).split("\n")[1:] == [
        "- n: 3",
        '- "x\\nThis is free": 1',
    ]
