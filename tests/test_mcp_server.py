import asyncio
import base64
import hashlib
import json
import sys

import pytest
from mcp import Client, StdioServerParameters, types

from access import models as access
from access.keys import create_key
from demo.samples import SAMPLES
from mcpbridge.models import AuditEntry
from mcpbridge.server import skill_catalog
from mcpbridge.server.app import build_server
from skills.models import Skill
from tests.mcp_calls import ACCEPT, rpc, tool_caller, vouch, with_client
from tests.site import ROOT
from tests.skill_files import skill_md, write_zip

EXCHANGE = "jelly_exchange_request"
META = {
    "search_skills",
    "load_skill",
    "list_skills",
    "run_skill_hook",
    "invoke_tool",
    "describe_tools",
}


@pytest.fixture
def call(bare, chat_id):
    return tool_caller(bare, **{"X-User-Id": chat_id})


async def example_flow(client):
    async def call(tool, /, **arguments):
        return (await client.call_tool(tool, arguments)).structured_content

    found = await call("search_skills", query="내 젤리 전부 모니머니로 바꿔줘")
    skill = found["results"][0]["name"]
    assert (await call("load_skill", name=skill))["hooks"] == "scripts/hook.py"
    before = {
        "skill": skill,
        "stage": "before_tool",
        "tool_name": EXCHANGE,
        "payload": {"count": 14},
    }
    assert (await call("run_skill_hook", **before))["result"]["allowed"] is False
    assert (await call("run_skill_hook", **before, context={"confirmed": True}))["result"][
        "allowed"
    ]
    done = await call(EXCHANGE, count=14)
    assert (done["code"], done["data"]["exchanged"], done["data"]["credited_monimoney"]) == (
        "0000",
        14,
        140,
    )
    after = await call("run_skill_hook", **before | {"stage": "after_tool", "payload": done})
    assert after["result"] == {"ok": True, "code": "0000", "retry": False}
    final = await call("run_skill_hook", skill=skill, stage="finalize")
    assert final["result"]["phrase_templates"][0].startswith('success: "')
    return client.protocol_version


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_example_flow_over_http(bare, mode, revision):
    assert with_client(bare, example_flow, mode=mode) == revision
    assert AuditEntry.objects.first().source == "vouch"


def answering(action, content=None, seen=None):
    async def answer(context, params):
        if seen is not None:
            seen.append(params.message)
        return types.ElicitResult(action=action, content=content)

    return answer


@pytest.mark.parametrize(("mode", "command"), [("auto", ["mcp_stdio"]), ("legacy", ["serve"])])
def test_the_example_flow_and_elicitation_over_stdio(site, bare, mode, command):
    env = site.env | {"MCP_TRANSPORT": "stdio"}
    server = StdioServerParameters(
        command=sys.executable, args=["manage.py", *command], env=env, cwd=ROOT
    )

    async def run():
        yes = answering("accept", {"ok": True})
        async with Client(
            server, mode=mode, elicitation_callback=yes, read_timeout_seconds=60
        ) as client:
            await example_flow(client)
            return await client.call_tool(EXCHANGE, {"count": 3})

    assert asyncio.run(run()).structured_content["data"]["exchanged"] == 3
    assert (AuditEntry.objects.first().source, AuditEntry.objects.first().client.name) == (
        "elicitation",
        "stdio",
    )


def test_tools_are_listed_with_schemas_and_annotations(bare):
    tools = {tool.name: tool for tool in with_client(bare, lambda c: c.list_tools()).tools}

    assert tools.keys() >= META | SAMPLES.keys()
    assert len(SAMPLES) == 81
    assert tools["jelly_balance_inquiry"].annotations.read_only_hint is True
    hints = tools["monimoney_withdraw"].annotations
    assert (hints.read_only_hint, hints.destructive_hint) == (False, True)
    assert tools["monimoney_withdraw"].input_schema["required"] == ["amount"]


def test_every_skill_goes_through_its_hooks_and_tools(call):
    listed = call("list_skills")["skills"]
    demo = set(Skill.objects.exclude(origin="").values_list("name", flat=True))
    assert len(demo) == 189
    assert demo <= {skill["name"] for skill in listed}

    for name in sorted(demo):
        skill, results = call("load_skill", name=name), {}
        assert "## Instructions" in skill["instructions"]
        for tool in skill["required_tools"]:
            verdict = vouch(call, name, tool, SAMPLES[tool])
            assert verdict["allowed"], (name, verdict)
            results[tool] = call("invoke_tool", tool_name=tool, arguments=verdict["args"])
            assert results[tool]["code"] == "0000", (name, results)
        final = call("run_skill_hook", skill=name, stage="finalize", payload=results)
        assert final["result"]["phrase_templates"], name


@pytest.mark.parametrize("confirmed", [False, "true", "false", 1, None])
def test_only_boolean_true_vouches(call, confirmed):
    assert vouch(call, EXCHANGE, EXCHANGE, {"count": 2}, confirmed)["allowed"] is False
    assert call(EXCHANGE, count=2)["code"] == "T428"
    assert call("invoke_tool", tool_name=EXCHANGE, arguments={"count": 2})["code"] == "T428"


def test_a_confirmation_buys_one_run_of_that_call_for_that_user_and_client(bare, call, chat_id):
    vouch(call, EXCHANGE, EXCHANGE, {"count": "5"}), vouch(call, EXCHANGE, EXCHANGE, {"count": 5})
    other_key = f"Bearer {create_key(client_name='other', scopes=['mcp'])}"

    assert call(EXCHANGE, count=6)["code"] == "T428"
    assert call(EXCHANGE)["code"] == "T428"
    assert tool_caller(bare)(EXCHANGE, count=5)["code"] == "T428"
    assert (
        tool_caller(bare, **{"X-User-Id": chat_id, "Authorization": other_key})(EXCHANGE, count=5)[
            "code"
        ]
        == "T428"
    )
    assert [call(EXCHANGE, count=5)["code"] for _ in range(2)] == ["0000", "T428"]


def test_a_key_without_the_scope_cannot_vouch(bare):
    call = tool_caller(
        bare, Authorization=f"Bearer {create_key(client_name='meek', scopes=['mcp'])}"
    )

    assert "vouch" in vouch(call, EXCHANGE, EXCHANGE, {"count": 1})["reason"]
    assert call(EXCHANGE, count=1)["code"] == "T428"


def test_a_skill_cannot_confirm_another_skills_action_and_a_guardrail_allows_nothing(call):
    assert not vouch(call, "calc_dsr", "monimoney_withdraw", {"amount": 1000})["allowed"]
    assert call("monimoney_withdraw", amount=1000)["code"] == "T428"
    assert not vouch(call, "unsupported_system_probe", "jelly_balance_inquiry", {})["allowed"]
    assert vouch(call, "calc_dsr", "jelly_balance_inquiry", {})["warnings"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (("accept", {"ok": True}), "0000"),
        (("accept", {"ok": False}), "T403"),
        (("accept", {"ok": "true"}), "T403"),
        (("decline",), "T403"),
    ],
)
def test_a_2026_client_is_asked_by_elicitation(bare, answer, code):
    seen, key = [], create_key(client_name="asks", scopes=["mcp"])
    callback = answering(*answer, seen=seen)

    result = with_client(
        bare, lambda c: c.call_tool(EXCHANGE, {"count": 4}), key=key, elicitation_callback=callback
    )

    assert seen == ["젤리 4개를 모니머니 40원으로 교환합니다."]
    assert (result.structured_content["code"], result.is_error) == (code, code != "0000")


def test_an_elicitations_state_is_good_for_one_run_of_its_own_call(bare):
    async def attempts(client):
        asked = await client.session.call_tool(EXCHANGE, {"count": 4}, allow_input_required=True)
        yes = {
            key: types.ElicitResult(action="accept", content={"ok": True})
            for key in asked.input_requests
        }
        tries = [
            (14, asked.request_state),
            (4, "forged"),
            (4, asked.request_state),
            (4, asked.request_state),
        ]
        return [
            (
                await client.call_tool(
                    EXCHANGE, {"count": n}, input_responses=yes, request_state=state
                )
            ).structured_content["code"]
            for n, state in tries
        ]

    assert with_client(bare, attempts, elicitation_callback=answering("decline")) == [
        "T403",
        "T403",
        "0000",
        "T403",
    ]


def test_a_2025_client_over_http_is_told_how_to_confirm(bare):
    yes = answering("accept", {"ok": True})

    result = with_client(
        bare, lambda c: c.call_tool(EXCHANGE, {"count": 9}), mode="legacy", elicitation_callback=yes
    )

    assert "run_skill_hook" in result.structured_content["message"]


def test_empty_strings_are_absent_and_json_text_is_read(call):
    assert call("search_skills", query="젤리", top_k="", domain="", required_tool="")["count"] == 5
    assert call("search_skills", query="젤리", top_k="3")["count"] == 3
    history = call(
        "invoke_tool", tool_name="jelly_history_inquiry", arguments='{"year_month": "지난달"}'
    )
    assert history["data"]["year_month"] == "2026-06"
    assert call("jelly_history_inquiry", year_month="")["data"]["year_month"] == "2026-07"


def test_a_model_may_come_as_text_and_a_validator_that_crashes_is_a_failed_tool(call):
    assert call("find_seat", seat='{"row": 4}')["data"] == 4
    assert call("find_seat", seat={"row": 4}, hall="z")["code"] == "T500"
    assert not vouch(call, "calc_dsr", "find_seat", {"seat": {"row": 4}, "hall": "z"})["allowed"]


@pytest.mark.parametrize("revision", [None, "2025-06-18", "2025-11-25", "2026-07-28", "2099-01-01"])
def test_the_short_way_answers_as_the_sdks_transport_does(bare, revision):
    prefix = "io.modelcontextprotocol/"
    meta = {f"{prefix}protocolVersion": revision, f"{prefix}clientCapabilities": {}}
    usual = {"name": "card_usage_inquiry", "arguments": {"period": "6월"}, "_meta": meta}
    cases = [
        ({}, {}, {}),
        ({"id": "가"}, {"arguments": {"period": "옛날"}}, {}),
        ({"id": True}, {}, {}),
        ({"id": 2**70}, {}, {}),
        ({"jsonrpc": "1.0"}, {}, {}),
        ({}, {"name": "saju_profile_inquiry", "arguments": {}}, {}),
        ({}, {"name": "nope"}, {}),
        ({}, {"name": EXCHANGE, "arguments": {"count": 13}}, {}),
        ({}, {"_meta": meta | {"progressToken": []}}, {}),
        ({}, {"_meta": meta | {f"{prefix}clientCapabilities": 1}}, {}),
        ({}, {"_meta": 1}, {}),
        ({}, {}, {"Mcp-Name": "another"}),
        ({}, {}, {"Accept": "application/json"}),
        ({}, {}, {"Accept": "*/*"}),
        ({}, {}, {"Accept": "text/html"}),
    ]
    for message, params, headers in cases:
        params = usual | params
        body = json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params} | message
        )
        sent = ACCEPT | {"Mcp-Method": "tools/call", "Mcp-Name": params["name"]} | headers
        sent |= {"MCP-Protocol-Version": revision} if revision else {}
        # The short way is only for the plain content type.
        short, long = (
            bare.http.post("/mcp", content=body, headers=sent | {"Content-Type": kind})
            for kind in ("application/json", "application/json; charset=utf-8")
        )
        assert short.status_code == long.status_code, (body, headers)
        assert (short.content and short.json()) == (long.content and long.json()), (body, headers)


def test_a_call_that_arrives_in_several_pieces_is_read_whole(call):
    assert call("echo", text="가" * 100_000)["data"] == "가" * 100_000


@pytest.mark.parametrize("written", ["202602", "2026-2", "2602", "26년 2월", "2026년 2월", "2월"])
def test_before_tool_normalises_the_month(call, written):
    verdict = vouch(call, "jelly_earning_history", "jelly_history_inquiry", {"year_month": written})

    assert verdict == {"allowed": True, "args": {"year_month": "2026-02"}, "warnings": []}


def test_after_a_failure_the_hooks_forbid_a_retry_and_pick_the_failure_template(call):
    failed = {"code": "K400", "message": "no", "data": None}
    hook = {"skill": EXCHANGE, "tool_name": EXCHANGE, "payload": failed}

    after = call("run_skill_hook", stage="after_tool", **hook)["result"]
    final = call("run_skill_hook", stage="finalize", **hook)["result"]

    assert (after["ok"], after["retry"], after["error_message"]) == (False, False, "no")
    assert {text.partition(":")[0] for text in final["phrase_templates"]} == {"failure"}


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("search_skills", {"query": "a", "top_k": -1}, "top_k"),
        ("search_skills", {"query": "a", "domain": "finance"}, "samsung_financial"),
        ("list_skills", {"sector": "card"}, "non_finance"),
        ("load_skill", {"name": "no\0pe"}, "no skill"),
        ("run_skill_hook", {"skill": "../x", "stage": "finalize"}, "no skill"),
        ("run_skill_hook", {"skill": EXCHANGE, "stage": "__import__"}, "finalize"),
        ("run_skill_hook", {"skill": EXCHANGE, "stage": "before_tool"}, "tool_name"),
    ],
)
def test_bad_input_to_a_meta_tool_is_a_result_that_names_the_cause(call, tool, arguments, cause):
    assert cause in call(tool, **arguments)["error"]


def test_invoke_and_describe_have_their_shapes(call):
    assert call("invoke_tool", tool_name="nope")["code"] == "T404"
    wrong = call("invoke_tool", tool_name="budget_update", arguments={"amount": 1})
    assert (wrong["code"], wrong["data"]) == (
        "T400",
        {"signature": "budget_update(new_amount: integer)"},
    )
    known, unknown = call("describe_tools", tool_names=["budget_update", "nope"])["tools"]
    assert known["parameters"] == [
        {"name": "new_amount", "type": "integer", "required": True, "default": None}
    ]
    assert unknown.keys() == {"name", "error"}
    assert call("search_skills", query="")["results"] == []


def test_a_client_can_be_limited_to_some_tools(bare, chat_id):
    access.Client.objects.create(name=chat_id, mcp_tools=["jelly_balance_inquiry"])
    key = {"Authorization": f"Bearer {create_key(client_name=chat_id, scopes=['mcp', 'vouch'])}"}
    call = tool_caller(bare, **key)

    listed = rpc(bare, "tools/list", headers=key).json()["result"]["tools"]

    assert {tool["name"] for tool in listed} == META | {"jelly_balance_inquiry"}
    assert call("card_list_inquiry")["code"] == "T404"
    assert call("invoke_tool", tool_name="card_list_inquiry")["code"] == "T404"
    assert call("describe_tools")["count"] == 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Host": "rebound.example"}, 421),
        ({"Origin": "http://rebound.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"X-User-Id": "%00"}, 400),
    ],
)
def test_key_host_and_origin_are_checked(bare, headers, status):
    assert rpc(bare, "tools/list", headers=headers).status_code == status


def test_a_chat_key_cannot_use_mcp(bare):
    key = {"Authorization": f"Bearer {create_key(client_name='chat only', scopes=['chat'])}"}

    assert rpc(bare, "tools/list", headers=key).status_code == 403


def test_the_skills_extension_serves_files_that_match_their_digests(bare):
    skills = {skill["uri"]: skill for skill in rpc(bare, "skills/list").json()["result"]["skills"]}

    skill = skills["skill://jelly-balance-inquiry/SKILL.md"]
    assert len(skills) >= 189
    assert len(skill["resources"]) == 2
    for file in skill["resources"]:
        text = rpc(bare, "resources/read", {"uri": file["uri"]}).json()["result"]["contents"][0][
            "text"
        ]
        assert file["digest"] == f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def test_the_skills_extension_lists_in_pages(bare, monkeypatch):
    monkeypatch.setattr(skill_catalog, "PAGE", 70)

    async def run():
        async with Client(build_server(lambda ctx: None)) as client:
            pages = [await client.list_resources()]
            while cursor := pages[-1].next_cursor:
                pages.append(await client.list_resources(cursor=cursor))
            return [[r.name for r in p.resources if r.uri.endswith("/SKILL.md")] for p in pages]

    pages = asyncio.run(run())

    names = [name for page in pages for name in page]
    assert len(pages[0]) == 70
    assert len(set(names)) == len(names) == Skill.objects.live().count()


def test_the_skills_extension_tells_twins_apart_and_serves_binary_files(bare, tmp_path):
    files = {f"{name}/SKILL.md": skill_md(name) for name in ("twin-a", "twin_a")}
    files["twin_a/logo.png"] = logo = b"\x89PNG\0"
    upload = {"file": ("a.zip", write_zip(tmp_path / "a.zip", files).read_bytes())}
    bare.http.post("/api/skills/import/", files=upload)
    uri = f"skill://twin-a-{Skill.objects.get(name='twin_a').pk}/logo.png"

    def read(uri):
        return rpc(bare, "resources/read", {"uri": uri}).json()

    assert base64.b64decode(read(uri)["result"]["contents"][0]["blob"]) == logo
    assert read("skill://twin-a/logo.png")["error"]["code"] == -32602
    for name in ("twin-a", "twin_a"):
        bare.http.post(f"/api/skills/{name}/retire/")
    assert read(uri)["error"]["code"] == -32602
