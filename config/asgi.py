import os
from typing import Any

import django
from channels.routing import ProtocolTypeRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup(set_prefix=False)

from config.lean import LeanFirstHandler  # noqa: E402
from mcpbridge.server.http import McpApplication  # noqa: E402

site, mcp = LeanFirstHandler("config.urls_lean"), McpApplication()


async def http(scope: Any, receive: Any, send: Any) -> None:
    await (mcp if scope["path"] in ("/mcp", "/mcp/") else site)(scope, receive, send)


application = ProtocolTypeRouter({"http": http})
