"""The short way in, for streams.

Django's handler parks a thread for each open response and passes every request through
middleware and signals on other threads. These routes have no cookies, and reach the database
only through `access.db`, so they need none of that. They are still ordinary async views.
"""

import asyncio
from typing import Any

from corsheaders.middleware import CorsMiddleware
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.urls import Resolver404, get_resolver


class LeanFirstHandler(ASGIHandler):
    def __init__(self, lean_urlconf: str) -> None:
        super().__init__()
        self._lean_routes = get_resolver(lean_urlconf)
        self._respond: Any = (
            CorsMiddleware(_call_view) if settings.CORS_ALLOWED_ORIGINS else _call_view
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            match = self._lean_routes.resolve(scope["path"].removesuffix("/"))
        except Resolver404:
            return await super().__call__(scope, receive, send)
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return None
        hung_up = asyncio.create_task(receive())
        try:
            with body:
                request, refusal = self.create_request(scope, body)
                if request is not None:
                    vars(request).update(resolver_match=match, hung_up=hung_up)
                response = refusal or await self._respond(request)
            return await self._send_until(hung_up, response, send)
        finally:
            hung_up.cancel()

    async def _send_until(self, hung_up: asyncio.Task[Any], response: Any, send: Any) -> None:
        sending = asyncio.create_task(self.send_response(response, send))
        try:
            await asyncio.wait([sending, hung_up], return_when=asyncio.FIRST_COMPLETED)
            return sending.result() if sending.done() else None
        finally:
            sending.cancel()
            response.close()


async def _call_view(request: Any) -> Any:
    return await request.resolver_match.func(request, **request.resolver_match.kwargs)
