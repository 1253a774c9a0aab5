"""Server CPU for MCP requests beside FastMCP, and what a one-tool question costs in prompts.

python -m bench.mcp
"""

import asyncio
import json
import statistics
from contextlib import ExitStack
from typing import Any

import aiohttp
import httpx2
import psutil
import uvloop

from bench.processes import KEY, cpu_seconds, free_port, installation, serving, table
from tests.scripted_model import ScriptedModel, calls, says

HEADERS = {"Authorization": f"Bearer {KEY}", "Accept": "application/json, text/event-stream"}
REQUESTS = {
    "`tools/call`, no arguments": (
        "tools/call",
        {"name": "jelly_balance_inquiry", "arguments": {}},
    ),
    "`tools/call`, a list of rows": (
        "tools/call",
        {"name": "card_usage_inquiry", "arguments": {"period": "최근 3개월"}},
    ),
    "`tools/list`": ("tools/list", {}),
}
QUESTION, SKILL = "내 젤리 몇 개 남았어?", "jelly_balance_inquiry"


def request(revision: str, method: str, params: dict[str, Any]) -> dict[str, Any]:
    headers = {**HEADERS, "MCP-Protocol-Version": revision}
    if revision >= "2026":
        headers |= {"Mcp-Method": method, **({"Mcp-Name": params["name"]} if params else {})}
        prefix = "io.modelcontextprotocol/"
        params = {
            **params,
            "_meta": {f"{prefix}protocolVersion": revision, f"{prefix}clientCapabilities": {}},
        }
    return {
        "json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
        "headers": headers,
    }


async def cpu_ms(port: int, server: psutil.Process, sent: dict[str, Any], count: int) -> float:
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:

        async def caller() -> None:
            for _ in range(count // 10):
                async with http.post("/mcp", **sent) as response:
                    reply = await response.read()
                if b'"result"' not in reply or b'"isError":true' in reply:
                    raise SystemExit(reply.decode())

        before = cpu_seconds(server)
        await asyncio.gather(*(caller() for _ in range(10)))
    return (cpu_seconds(server) - before) * 1000 / count


async def compare(servers: list[tuple[int, psutil.Process]]) -> None:
    rows: list[list[object]] = []
    for revision in ("2025-11-25", "2026-07-28"):
        for label, (method, params) in REQUESTS.items():
            sent, count = request(revision, method, params), 2000 if params else 400
            rounds = [[await cpu_ms(*server, sent, count) for server in servers] for _ in range(4)]
            theirs, ours = (statistics.median(column) for column in zip(*rounds[1:], strict=True))
            rows.append([revision, label, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}"])
    table(["Revision", "Request", "FastMCP, CPU ms", "skilldesk", "Ratio"], rows)


def size(messages: list[Any], tools: list[Any]) -> int:
    return len(json.dumps([messages, tools], ensure_ascii=False))


def planner_prompts(http: httpx2.Client) -> list[int]:
    """A planner with every tool on offer, which spends a model call on each step."""

    def rpc(method: str, **params: Any) -> Any:
        return http.post("/mcp", **request("2025-11-25", method, params)).json()["result"]

    tools = [
        {
            "type": "function",
            "function": {
                "name": t["name"],
                "description": t["description"],
                "parameters": t["inputSchema"],
            },
        }
        for t in rpc("tools/list")["tools"]
    ]
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    sizes = [size(messages, tools)]

    def step(name: str, /, **arguments: Any) -> Any:
        result = rpc("tools/call", name=name, arguments=arguments)
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        messages.append(
            {"role": "tool", "tool_call_id": "1", "content": result["content"][0]["text"]}
        )
        sizes.append(size(messages, tools))
        return result["structuredContent"]

    step("search_skills", query=QUESTION)
    step("load_skill", name=SKILL)
    step("run_skill_hook", skill=SKILL, stage="on_skill_load")
    step("run_skill_hook", skill=SKILL, stage="before_tool", tool_name=SKILL)
    result = step(SKILL)
    step("run_skill_hook", skill=SKILL, stage="after_tool", tool_name=SKILL, payload=result)
    step("run_skill_hook", skill=SKILL, stage="finalize", payload=result)
    return sizes


def prompts(port: int, model: ScriptedModel) -> None:
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=HEADERS, timeout=60) as http:
        model.script(calls(SKILL), says("14개 남았어요."))
        http.post("/chat/stream", json={"question": QUESTION})
        ours = [size(sent["messages"], sent["tools"]) for sent in model.requests]
        theirs = planner_prompts(http)
    rows: list[list[object]] = [
        [label, f"{total(theirs):,}", f"{total(ours):,}", f"{total(ours) / total(theirs):.3f}"]
        for label, total in (("Model calls", len), ("Prompt characters", sum))
    ]
    table(["A one-tool question", "Planner over MCP", "`assistant`", "Ratio"], rows)


def main() -> None:
    peer, ours = free_port(), free_port()
    with ExitStack() as stack:
        start = stack.enter_context
        model = start(ScriptedModel())
        site = start(installation()) | {"SKILLDESK_DEMO": "1", "OPENAI_BASE_URL": model.url}
        servers = [
            (peer, start(serving(peer, "-m", "bench.mcp_peer", peer, **site))),
            (ours, start(serving(ours, "manage.py", "serve", "--port", ours, **site))),
        ]
        prompts(ours, model)
        uvloop.run(compare(servers))


if __name__ == "__main__":
    main()
