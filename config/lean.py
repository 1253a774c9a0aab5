"""The short way in, for streams.

Django's handler parks a thread for each open response and passes every request through
middleware and signals on other threads. These routes have no cookies, and reach the database
only through `access.db`, so they need none of that. They are still ordinary async views.
"""

import asyncio
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.urls import Resolver404, get_resolver


class LeanFirstHandler(ASGIHandler):
    def __init__(self, lean_urlconf: str) -> None:
        super().__init__()
        self._lean_routes = get_resolver(lean_urlconf)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            match = self._lean_routes.resolve(scope["path"].removesuffix("/"))
        except Resolver404:
            return await super().__call__(scope, receive, send)
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return None
        with body:
            request, refusal = self.create_request(scope, body)
            response = refusal or await match.func(request, **match.kwargs)

        sending = asyncio.create_task(self.send_response(response, send))
        hanging_up = asyncio.create_task(receive())
        try:
            await asyncio.wait([sending, hanging_up], return_when=asyncio.FIRST_COMPLETED)
            return sending.result() if sending.done() else None
        finally:
            sending.cancel()
            hanging_up.cancel()
            response.close()
