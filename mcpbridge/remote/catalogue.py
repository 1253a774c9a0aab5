"""Keeps our rows in step with what each server offers. Turns read the rows, never the server."""

import asyncio
import json
import re
from collections.abc import Container, Sequence
from itertools import count
from typing import Any

from anyascii import anyascii
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from mcpbridge.models import McpServer, RemoteTool
from skills.tools import RESERVED_NAMES, registry

LIST_TIMEOUT_SECONDS = 10


def add_servers_from_settings() -> None:
    """Unless a row has the id, or still has the name: an admin may have changed either."""
    ids = re.findall(r"\d{1,9}", settings.MCP_SERVER_ID.partition("#")[0])
    rows = [McpServer(genos_id=int(given), name=f"genos-{given}") for given in ids]
    McpServer.objects.bulk_create(rows, ignore_conflicts=True)


def refresh(servers: Sequence[McpServer]) -> None:
    """A server that cannot be reached keeps the tools that it had, and gets an error to show."""

    async def ask_all() -> list[Any]:
        return list(await asyncio.gather(*map(_ask, servers)))

    for server, listed in zip(servers, asyncio.run(ask_all()) if servers else [], strict=True):
        with transaction.atomic():
            server.checked_at, server.error = (
                timezone.now(),
                listed if isinstance(listed, str) else "",
            )
            row = McpServer.objects.filter(pk=server.pk, url=server.url, genos_id=server.genos_id)
            if row.update(checked_at=server.checked_at, error=server.error) and not server.error:
                _store(server, listed)


async def _ask(server: McpServer) -> list[Any] | str:
    from mcpbridge.remote import connection, genos

    try:
        async with asyncio.timeout(LIST_TIMEOUT_SECONDS):
            if server.genos_id is not None:
                return await genos.list_tools(server.genos_id)
            return await connection.list_tools(server)
    except connection.RemoteFailure as failure:
        return str(failure)
    except TimeoutError:
        return f"No answer within {LIST_TIMEOUT_SECONDS} seconds."


def _store(server: McpServer, listed: list[Any]) -> None:
    ours = {*registry, *RESERVED_NAMES}
    taken = ours | set(RemoteTool.objects.values_list("name", flat=True))
    rows = {row.remote_name: row for row in server.tools.all()}
    offered = {
        tool.name: tool for tool in listed if len(tool.name) <= 200 and tool.name.isprintable()
    }
    for name, tool in offered.items():
        row = rows.get(name) or RemoteTool(server=server, remote_name=name)
        hints = tool.annotations.model_dump(by_alias=True) if tool.annotations else {}
        fields = {
            "name": row.name
            if row.pk and row.name not in ours
            else _free_name(server, name, taken),
            "description": (tool.description or "").replace("\0", ""),
            "schema": json.dumps(tool.input_schema),
            "annotations": {key: hint for key, hint in hints.items() if isinstance(hint, bool)},
            "offered": True,
        }
        taken.add(str(fields["name"]))
        if not row.pk:
            # The one tool of another server that is known to change nothing.
            draws = server.genos_id is not None and name == "generate_chart"
            RemoteTool.objects.create(server=server, remote_name=name, read_only=draws, **fields)
        elif any(getattr(row, key) != value for key, value in fields.items()):
            server.tools.filter(pk=row.pk).update(**fields)
    server.tools.exclude(remote_name__in=list(offered)).filter(offered=True).update(offered=False)


def _free_name(server: McpServer, remote_name: str, taken: Container[str]) -> str:
    """Its own if a model can call it that and nobody has it, or else one with the server's."""
    plain = re.sub(r"[^\w-]", "_", anyascii(remote_name))
    if re.fullmatch(r"[A-Za-z].{0,63}", plain) and plain not in taken:
        return plain
    stem = f"{server.name}_{plain}" if server.name[0].isalpha() else f"mcp_{server.name}_{plain}"
    names = (stem[:64] if number == 1 else f"{stem[:58]}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)
