"""Another server's tool, as the gate sees it."""

import json
import logging
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from django.utils.translation import gettext as _

from access.caller import Caller
from mcpbridge.envelope import OK
from mcpbridge.models import RemoteTool
from skills.tools import BadArguments, Notice, Tool, ToolError

if TYPE_CHECKING:
    from mcp.types import CallToolResult

logger = logging.getLogger(__name__)

_FAILURE_CODE = re.compile(r"[A-Z]{1,3}[45]\d\d")


def remote_tools() -> dict[str, Tool]:
    rows = RemoteTool.objects.filter(offered=True, server__enabled=True).select_related("server")
    return {row.name: Remote(row) for row in rows}


class Remote(Tool):
    def __init__(self, row: RemoteTool) -> None:
        self._row, self.origin = row, row.server.name
        self.name, self.description, self.read_only = row.name, row.description, row.read_only
        self.parameters = {**json.loads(row.schema), "type": "object"}
        if not isinstance(self.parameters.get("properties"), dict):
            self.parameters["properties"] = {}

    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        given, schema = self.without_blanks(arguments), self.parameters
        try:
            # For an argument that it must have, a blank is a value.
            given |= {
                key: arguments[key]
                for key in schema.get("required", ())
                if key in arguments.keys() - given
            }
            # With an empty registry, a `$ref` to an address is never fetched.
            check = validators.validator_for(schema, Draft202012Validator)(
                schema, registry=Registry()
            )
            fault = next(check.iter_errors(given), None)
        except Exception:  # The schema is the server's, which checks the arguments too.
            return given
        if fault:
            raise BadArguments(f"{fault.json_path}: {fault.message}"[:500])
        return given

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Any:
        # The SDK takes a second to import, which commands that call no tool need not pay.
        from mcpbridge.remote import connection, genos

        server, name = self._row.server, self._row.remote_name
        try:
            if server.genos_id is not None:
                parts = await genos.call_tool(server.genos_id, name, arguments, caller)
                return _unwrapped(
                    parts[0] if isinstance(parts, list) and len(parts) == 1 else parts
                )
            # The gate runs an action only on a confirmation that it has just used up.
            confirmed = not self.read_only
            result = await connection.call_tool(
                server, name, arguments, caller, confirmed=confirmed
            )
        except connection.RemoteFailure as failure:
            logger.warning("The MCP server %s failed: %s", server, failure)
            raise ToolError("T502", _("The tool's server did not answer properly.")) from None
        data = _unwrapped(_content(result))
        if result.is_error:
            raise ToolError("T422", str(data)[:2000])
        return data


def _content(result: "CallToolResult") -> Any:
    text = "\n".join(getattr(block, "text", f"[{block.type}]") for block in result.content)
    # The Python SDK and FastMCP repeat a function's text as {"result": text}.
    is_text = result.structured_content in (None, {"result": text})
    return text if is_text else result.structured_content


def _unwrapped(data: Any) -> Any:
    """Read JSON text, and an envelope as the result that it is."""
    if isinstance(data, str) and data.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            data = msgspec.json.decode(data)
    if not (
        isinstance(data, dict)
        and data.keys() == {"code", "message", "data"}
        and isinstance(data["code"], str)
    ):
        return data
    if _FAILURE_CODE.fullmatch(data["code"]):
        raise ToolError(data["code"], str(data["message"]))
    # Another scheme's "200" or "OK" is not ours to judge.
    return Notice(str(data["message"]), data["data"]) if data["code"] == OK else data
