import os
from typing import Any

import django
from channels.routing import ProtocolTypeRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup(set_prefix=False)

from agents import runner  # noqa: E402
from agents.push import relay  # noqa: E402
from config.lean import LeanFirstHandler  # noqa: E402
from config.requests import identified  # noqa: E402
from desk import metrics  # noqa: E402
from desk.chat.socket import PageSocket  # noqa: E402
from mcpbridge.server.http import McpApplication  # noqa: E402

site, mcp = LeanFirstHandler("config.urls_lean"), McpApplication()


async def http(scope: Any, receive: Any, send: Any) -> None:
    await (mcp if scope["path"] in ("/mcp", "/mcp/") else site)(scope, receive, send)


async def websocket(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"] in ("/ws", "/ws/"):
        await PageSocket()(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


runner.observers += [relay.on_turn_started, metrics.on_turn_started]
application = identified(ProtocolTypeRouter({"http": http, "websocket": websocket}))
