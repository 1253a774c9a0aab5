"""The SDK's own client, and bare JSON-RPC as GenOS's steps send it."""

import asyncio
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.site import KEY

ACCEPT = {"Accept": "application/json, text/event-stream"}


def with_client(web, work, *, key=KEY, **options):
    async def run():
        async with httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {key}"}, trust_env=False
        ) as http:
            transport = streamable_http_client(f"{web.url}/mcp", http_client=http)
            async with Client(transport, read_timeout_seconds=30, **options) as client:
                return await work(client)

    return asyncio.run(run())


def rpc(web, method, params=None, *, headers=None):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    return web.http.post("/mcp", json=body, headers=ACCEPT | (headers or {}))


def tool_caller(web, **headers):
    def call(tool, /, **arguments):
        reply = rpc(
            web, "tools/call", {"name": tool, "arguments": arguments}, headers=headers
        ).json()
        data = json.loads(reply["result"]["content"][0]["text"])
        assert data == reply["result"]["structuredContent"]
        return data

    return call


def vouch(call, skill, tool, payload, confirmed=True):
    given = {"tool_name": tool, "payload": payload, "context": {"confirmed": confirmed}}
    return call("run_skill_hook", skill=skill, stage="before_tool", **given)["result"]
