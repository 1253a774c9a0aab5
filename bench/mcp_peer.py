"""FastMCP serving the demo's 81 functions, with no key check, as an ASGI application."""

import asyncio
import os
from typing import Any

import django
from fastmcp import FastMCP

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup()

from skills.tools import registry  # noqa: E402

server = FastMCP("peer")
for tool in registry.values():
    server.tool(tool.function, output_schema=None)
inner = server.http_app(path="/mcp", stateless_http=True, json_response=True)
started = asyncio.Event()
lifespans = []


async def live() -> None:
    async with inner.lifespan(inner):
        started.set()
        await asyncio.Future()


async def application(scope: Any, receive: Any, send: Any) -> None:
    if not lifespans:  # Daphne sends no lifespan event.
        lifespans.append(asyncio.create_task(live()))
    await started.wait()
    await inner(scope, receive, send)


if __name__ == "__main__":
    import gc
    import sys

    from desk.server import GracefulServer

    async def nothing() -> None: ...

    gc.freeze()
    gc.set_threshold(50_000)
    GracefulServer(
        application,
        host="127.0.0.1",
        port=int(sys.argv[1]),
        on_listening=id,
        on_running=lambda: None,
        before_stop=nothing,
    ).run()
