"""The short way for a well-formed `tools/call`, straight to the SDK's request runner.

For each request the SDK's transport builds streams and task groups, or serialises the reply
twice, which costs more than most tools. Whatever is not plainly such a call is left to it.
"""

from dataclasses import dataclass
from typing import Any

import msgspec
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS, InboundModernRoute, classify_inbound_request
from mcp.shared.message import ServerMessageMetadata
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json
from starlette.requests import Request

_ACCEPT = ("application/json, text/event-stream", "application/json", "*/*")


@dataclass(slots=True)
class PlainCall:
    """Also the runner's dispatch context: one with no way back to the client."""

    request_id: int | str
    params: dict[str, Any]
    connection: Connection
    message_metadata: ServerMessageMetadata
    can_send_request = False

    async def answer(self, server: Server[Any], send: Any) -> None:
        runner, status = ServerRunner(server, self.connection, None), 200
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": self.request_id}
        try:
            reply["result"] = await runner.on_request(self, "tools/call", self.params)  # type: ignore[arg-type]
        except Exception as raised:
            error = modern_error_data(raised)
            reply["error"] = error.model_dump(mode="json", exclude_none=True)
            if self.connection.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS:
                status = ERROR_CODE_HTTP_STATUS.get(error.code, 200)
        body = msgspec.json.encode(reply)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def read(scope: Any, headers: dict[str, str], body: bytes) -> PlainCall | None:
    is_usual = (
        scope["method"] == "POST"
        and len(headers) == len(scope["headers"])  # None is given twice.
        and headers.get("content-type") == "application/json"
        and headers.get("accept") in _ACCEPT
    )
    try:
        message = from_json(body) if is_usual else None
    except ValueError:
        return None
    match message:
        case {
            "jsonrpc": "2.0",
            "id": int() | str() as request_id,
            "method": "tools/call",
            "params": {"name": str(), "arguments": dict(), **rest} as params,
        } if rest.keys() <= {"_meta"} and not isinstance(request_id, bool):
            if connection := _connection(message, headers):
                metadata = ServerMessageMetadata(request_context=Request(scope))
                return PlainCall(request_id, params, connection, metadata)
    return None


def _connection(message: Any, headers: dict[str, str]) -> Connection | None:
    version = headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)
    if version in HANDSHAKE_PROTOCOL_VERSIONS:
        return Connection.from_envelope(version, None, None)
    route = classify_inbound_request(message, headers=headers)
    if isinstance(route, InboundModernRoute):
        return Connection.from_envelope(version, route.client_info, route.client_capabilities)
    return None
