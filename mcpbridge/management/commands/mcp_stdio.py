import asyncio
from typing import Any

from mcp.server.stdio import stdio_server

from access.caller import Caller
from access.commands import DatabaseCommand
from access.keys import built_in_caller
from access.models import Scope
from mcpbridge import gate
from mcpbridge.server.app import build_server
from skills.shipped import load_shipped_skills


class Command(DatabaseCommand):
    help = "Serve MCP on standard input and output, as the client 'stdio'."

    def handle(self, **options: Any) -> None:
        load_shipped_skills()
        # Whoever can start this process can write to the database too, so it needs no key.
        asyncio.run(_serve(built_in_caller("stdio", [Scope.MCP, Scope.VOUCH])))


async def _serve(caller: Caller) -> None:
    server = build_server(lambda ctx: caller)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
    await asyncio.gather(*gate.running_actions, return_exceptions=True)
