"""MCP servers that GenOS hosts, reached through its admin API."""

from typing import Any

import httpx2
from django.conf import settings
from mcp import types

from access.caller import Caller
from mcpbridge.remote.connection import RemoteFailure, failures_named, http_client, identity_headers

_EXPIRED = (401, 405)  # GenOS answers 405 to a token that has run out.

_token = ""


def _data(response: httpx2.Response) -> Any:
    if not response.is_success:
        raise RemoteFailure(f"HTTP {response.status_code}")
    body = response.json()
    if body.get("code", 0) != 0:  # Failures also come under HTTP 200.
        raise RemoteFailure(f"GenOS code {str(body['code'])[:20]}")
    return body["data"]


async def _request(method: str, path: str, caller: Caller | None = None, body: Any = None) -> Any:
    if not (settings.GENOS_URL and settings.GENOS_ID):
        raise RemoteFailure("Set GENOS_URL, GENOS_ID and GENOS_PW.")
    async with http_client(base_url=f"{settings.GENOS_URL.rstrip('/')}/api/admin/") as http:

        async def send(*, log_in: bool) -> httpx2.Response:
            global _token
            if log_in:
                account = {"user_id": settings.GENOS_ID, "password": settings.GENOS_PW}
                _token = _data(await http.post("auth/login", json=account))["access_token"]
            headers = {"Authorization": f"Bearer {_token}", **identity_headers(caller)}
            return await http.request(method, f"mcp/server/test/{path}", headers=headers, json=body)

        response = await send(log_in=not _token)
        return _data(await send(log_in=True) if response.status_code in _EXPIRED else response)


async def list_tools(server_id: int) -> list[types.Tool]:
    with failures_named():
        return [
            types.Tool(
                name=tool["name"],
                description=tool.get("description"),
                input_schema=tool.get("input_schema") or {"type": "object"},
            )
            for tool in await _request("GET", f"{server_id}/tools")
        ]


async def call_tool(server_id: int, name: str, arguments: dict[str, Any], caller: Caller) -> Any:
    with failures_named():
        # GenOS calls the arguments `input_schema`.
        body = {"tool_name": name, "input_schema": arguments}
        return await _request("POST", f"{server_id}/tools/call", caller, body)
