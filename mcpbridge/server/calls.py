"""`tools/call`: the meta tools, and domain tools through the gate with their confirmation."""

from typing import Any
from uuid import UUID

import msgspec
from django.utils.translation import gettext as _
from mcp import types
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from access.caller import Caller
from access.db import in_database
from access.errors import Refusal
from mcpbridge import confirmations, gate
from mcpbridge.confirmations import Approval, Proposal
from mcpbridge.envelope import OK, Envelope, failure
from mcpbridge.models import Source
from mcpbridge.server.meta_tools import meta_tools, parameters_of, served_tools
from skills.tools import ToolError

Context = ServerRequestContext[Any, Any]
Data = dict[str, Any]

_QUESTION = "confirm"
_YES_OR_NO = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}


async def call_tool(
    ctx: Context, params: types.CallToolRequestParams, caller: Caller
) -> Data | types.InputRequiredResult:
    name, arguments = params.name, params.arguments or {}
    result: Data | types.InputRequiredResult
    try:
        if name == "invoke_tool":
            given = meta_tools[name].bind(arguments, caller)
            name, arguments = given["tool_name"], given["arguments"] or {}
            result = await _through_the_gate(ctx, params, name, arguments, caller)
            if isinstance(result, dict) and result["code"] == "T400":
                result["data"] = {"signature": _signature(name, caller)}
        elif name in meta_tools:
            result = await meta_tools[name].run(arguments, caller)
        else:
            result = await _through_the_gate(ctx, params, name, arguments, caller)
    except ToolError as error:
        is_meta = params.name != "invoke_tool"
        result = {"error": error.message} if is_meta else failure(error.code, error.message)
    except Refusal as refusal:
        result = {"error": refusal.message}
    return _as_result(result) if isinstance(result, dict) else result


def _as_result(data: Data) -> Data:
    return {
        "resultType": "complete",
        "content": [{"type": "text", "text": msgspec.json.encode(data).decode()}],
        "structuredContent": data,
        "isError": "error" in data or data.get("code", OK) != OK,
    }


def _signature(name: str, caller: Caller) -> str:
    listed = [
        f"{p['name']}: {p['type']}" + ("" if p["required"] else f" = {p['default']!r}")
        for p in parameters_of(served_tools(caller)[name])
    ]
    return f"{name}({', '.join(listed)})"


async def _through_the_gate(
    ctx: Context, params: types.CallToolRequestParams, name: str, arguments: Data, caller: Caller
) -> Envelope | types.InputRequiredResult:
    async def attempt(approval: Approval) -> Envelope | Proposal | None:
        tools = served_tools(caller)
        return await gate.call_tool(name, arguments, caller, tools=tools, approval=approval)

    if params.request_state is not None:
        asked, answer = params.request_state, (params.input_responses or {}).get(_QUESTION)
    else:
        proposal = await attempt(Approval(Source.VOUCH))
        if not isinstance(proposal, Proposal):
            return proposal or _not_open()
        if not _can_elicit(ctx):
            return failure("T428", f"{proposal.text} {_how_to_confirm()}")
        asked = str(
            (await in_database(confirmations.store, proposal, caller, Source.ELICITATION)).pk
        )
        if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            form = types.ElicitRequestFormParams(message=proposal.text, requested_schema=_YES_OR_NO)
            requests: Any = {_QUESTION: types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=requests, request_state=asked)
        answer = await ctx.session.elicit_form(proposal.text, _YES_OR_NO, ctx.request_id)

    # The state is only the id of a stored row, which binds the client, user, tool and arguments.
    try:
        approval = Approval(Source.ELICITATION, UUID(asked))
    except ValueError:
        approval = Approval(Source.ELICITATION)
    is_yes = isinstance(answer, types.ElicitResult) and answer.action == "accept"
    if not (is_yes and (getattr(answer, "content", None) or {}).get("ok") is True):
        await in_database(confirmations.drop, approval, caller)
        return failure("T403", _("The action was not confirmed, and did not run."))
    result = await attempt(approval)
    return result if isinstance(result, dict) else _not_open()


def _not_open() -> Envelope:
    return failure("T403", _("That confirmation is used, out of date, or for another call."))


def _can_elicit(ctx: Context) -> bool:
    """Before 2026 a question needs a way back to the client, which stateless HTTP lacks."""
    capabilities = ctx.session.client_capabilities
    declared = capabilities.elicitation if capabilities else None
    if declared is None or (declared.url is not None and declared.form is None):
        return False
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS or ctx.session.can_send_request


def _how_to_confirm() -> str:
    return _(
        "This action has not run. Ask the customer, call run_skill_hook at before_tool with the"
        " same arguments and context.confirmed=true, and then call it again."
    )
