"""Gives each request an id, which its log lines and its response carry."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any

from access.logs import request_id

logger = logging.getLogger(__name__)

Application = Callable[[Any, Any, Any], Awaitable[None]]

_USABLE = re.compile(rb"[\w.-]{8,64}")


def identified(application: Application) -> Application:
    async def serve(scope: Any, receive: Any, send: Any) -> None:
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        name = given.decode() if _USABLE.fullmatch(given) else secrets.token_urlsafe(12)
        request_id.set(name)
        started, status = time.monotonic(), None

        def send_with_id(message: dict[str, Any]) -> Any:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"X-Request-Id", name.encode())]
            return send(message)

        try:
            await application(scope, receive, send_with_id)
        finally:
            if logger.isEnabledFor(logging.INFO):
                fields = {"status": status, "ms": round((time.monotonic() - started) * 1000)}
                path = scope["path"]  # Not the query, which can be a customer's words.
                logger.info("%s %r", scope.get("method", "SOCKET"), path, extra={"fields": fields})

    return serve
