"""Listing and calling another server's tools. Each use connects afresh, so restarts do not show."""

import json
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import quote

import httpx2
from django.conf import settings
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from access.caller import Caller
from access.encryption import UnreadableSecret, decrypt
from mcpbridge.models import McpServer

MAX_TOOLS = 2000
MAX_EVENT_BYTES = 16 * 1024 * 1024


class RemoteFailure(Exception):
    """The message is for staff, and holds no secret."""


@cache
def _trust() -> SSLContext:
    return httpx2.create_ssl_context()


def http_client(**options: Any) -> httpx2.AsyncClient:
    # An action is never cancelled, but a server that has hung must not hold its socket for ever.
    timeout = httpx2.Timeout(10 * settings.TOOL_TIMEOUT_SECONDS, connect=5)
    return httpx2.AsyncClient(verify=_trust(), timeout=timeout, **options)


def identity_headers(caller: Caller | None) -> dict[str, str]:
    who = (
        {"X-Client": caller.client, "X-User-Id": caller.user, "X-Session-Id": caller.session}
        if caller
        else {}
    )
    return {name: quote(value, safe="@") for name, value in who.items() if value}


@contextmanager
def failures_named() -> Iterator[None]:
    try:
        yield
    except UnreadableSecret:
        raise RemoteFailure("The headers were stored under another SECRET_KEY.") from None
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, RemoteFailure):
            raise error from None
        code = f" {error.code}" if isinstance(error, MCPError) else ""
        raise RemoteFailure(f"{type(error).__name__}{code}") from None


@asynccontextmanager
async def _connected(
    server: McpServer, caller: Caller | None, **options: Any
) -> AsyncIterator[Client]:
    refusals: list[int] = []

    async def note_refusal(response: httpx2.Response) -> None:
        refusals[:] = [response.status_code] if response.is_error else []

    try:
        with failures_named():
            headers = json.loads(decrypt(server.encrypted_headers) or "{}") | identity_headers(
                caller
            )
            async with http_client(
                headers=headers, event_hooks={"response": [note_refusal]}
            ) as http:
                transport = streamable_http_client(
                    server.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES
                )
                async with Client(
                    transport,
                    read_timeout_seconds=http.timeout.read,
                    validate_tool_results=False,
                    **options,
                ) as client:
                    yield client
    except RemoteFailure as failure:
        raise RemoteFailure(f"HTTP {refusals[0]}" if refusals else str(failure)) from None


async def list_tools(server: McpServer) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursors: list[str | None] = [None]
    async with _connected(server, None) as client:
        while True:
            page = await client.list_tools(cursor=cursors[-1])
            tools += page.tools
            if page.next_cursor is None:  # An empty string is a cursor like any other.
                return tools
            if page.next_cursor in cursors or len(tools) > MAX_TOOLS:
                raise RemoteFailure("Its list of tools does not end.")
            cursors.append(page.next_cursor)


def _answering(*, confirmed: bool) -> Callable[..., Coroutine[Any, Any, types.ElicitResult]]:
    """Pass on the customer's yes, once, and only to a question that is a plain yes or no."""

    async def answer(context: Any, params: Any) -> types.ElicitResult:
        nonlocal confirmed
        fields = getattr(params, "requested_schema", {"properties": None}).get("properties", {})
        is_yes_or_no = fields is not None and [f.get("type") for f in fields.values()] in (
            [],
            ["boolean"],
        )
        if not (confirmed and is_yes_or_no):
            return types.ElicitResult(action="decline")
        confirmed = False
        return types.ElicitResult(action="accept", content=dict.fromkeys(fields, True))

    return answer


async def call_tool(
    server: McpServer, name: str, arguments: dict[str, Any], caller: Caller, *, confirmed: bool
) -> types.CallToolResult:
    result = None
    try:
        async with _connected(
            server, caller, elicitation_callback=_answering(confirmed=confirmed)
        ) as client:
            result = await client.call_tool(name, arguments)
    except RemoteFailure:
        if result is None:  # Otherwise only saying goodbye has failed.
            raise
    return result
