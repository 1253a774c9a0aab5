"""`/mcp`: Host, Origin and key checks, then the SDK's stateless streamable HTTP."""

import asyncio
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.http.request import split_domain_port, validate_host
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse

from access.caller import Caller, id_in
from access.errors import Refusal
from access.keys import authenticate, secret_in
from access.models import Scope
from mcpbridge.server import plain_call
from mcpbridge.server.app import build_server

_CALLER = "skilldesk.caller"


class McpApplication:
    def __init__(self) -> None:
        server = build_server(lambda ctx: ctx.request.scope[_CALLER])  # type: ignore[union-attr]
        self._manager = StreamableHTTPSessionManager(
            server,
            stateless=True,
            json_response=True,
            max_request_body_size=settings.MAX_REQUEST_BYTES,
        )
        self._started = asyncio.Event()
        self._lifespan: asyncio.Task[None] | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
            scope[_CALLER] = await _admit(headers)
        except (Refusal, DatabaseError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal("Try again.", status=503)
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            response = JSONResponse({"detail": refusal.message}, refusal.status, challenge)
            return await response(scope, receive, send)
        first = await receive()
        body = first.get("body", b"")
        is_whole = not first.get("more_body") and len(body) <= settings.MAX_REQUEST_BYTES
        if is_whole and (call := plain_call.read(scope, headers, body)):
            return await call.answer(self._manager.app, send)

        unread = [first]

        async def receive_again() -> Any:
            return unread.pop() if unread else await receive()

        if not self._started.is_set():
            # Daphne sends no lifespan event, so the manager starts on first use.
            self._lifespan = self._lifespan or asyncio.create_task(self._live())
            await self._started.wait()
        return await self._manager.handle_request(scope, receive_again, send)

    async def _live(self) -> None:
        async with self._manager.run():
            self._started.set()
            await asyncio.Future()


async def _admit(headers: dict[str, str]) -> Caller:
    if not validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS):
        raise Refusal("This Host is not in ALLOWED_HOSTS.", status=421)
    if (origin := headers.get("origin")) and not _is_our_origin(origin):
        raise Refusal("This Origin is not in CSRF_TRUSTED_ORIGINS.", status=403)
    caller = await authenticate(secret_in(headers.get("authorization", "")), Scope.MCP)
    return caller.in_session(id_in(headers, "session"), id_in(headers, "user"))


def _is_our_origin(origin: str) -> bool:
    """A wildcard in ALLOWED_HOSTS does not count: it would let in a page that rebinds its name."""
    named = [host for host in settings.ALLOWED_HOSTS if host != "*"] + settings.LOOPBACK
    host, _port = split_domain_port(origin.partition("://")[2])
    return origin in settings.CSRF_TRUSTED_ORIGINS or validate_host(host, named)
