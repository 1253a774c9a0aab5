"""The one function that every tool call passes: from the loop, MCP or the admin."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from typing import Any

import msgspec
from async_lru import alru_cache
from django.conf import settings
from django.db import Error as DatabaseError
from django.utils.translation import gettext as _
from pydantic_core import to_jsonable_python

from access.caller import Caller
from access.db import in_database
from mcpbridge import confirmations
from mcpbridge.confirmations import Approval, Proposal
from mcpbridge.envelope import OK, Envelope, failure, success
from mcpbridge.models import Source
from skills.hooks.runner import SkillHooks
from skills.hooks.sandbox import HookFailed
from skills.models import SkillVersion
from skills.tools import Notice, Tool, ToolError, all_tools, call_anywhere, reshapers

logger = logging.getLogger(__name__)

running_actions: set[asyncio.Task[Envelope | None]] = set()


@alru_cache(maxsize=1, ttl=1)
async def known_tools() -> dict[str, Tool]:
    return await in_database(all_tools)


async def call_tool(
    name: str,
    arguments: dict[str, Any],
    caller: Caller,
    *,
    tools: Mapping[str, Tool],
    hooks: SkillHooks | None = None,
    approval: Approval | None = None,
) -> Envelope | Proposal | None:
    """Run one of `tools`, or for an action with no stored confirmation, say what to confirm.

    None means that the confirmation which `approval` names is not open for this call.
    Whatever goes wrong with the tool or a hook comes back as a code and a message.
    """
    skill = hooks.skill if hooks else None
    asked = approval.id if approval else None
    in_chat = approval is not None and approval.source == Source.CHAT
    try:
        if (tool := tools.get(name)) is None:
            raise ToolError("T404", _("There is no tool named %(name)s.") % {"name": name[:100]})
        checked = await _checked_arguments(tool, arguments, hooks)
        if in_chat:
            checked = arguments  # They passed the hook before, and are what the customer saw.
        if tool.read_only and not in_chat:
            result = await _within_the_limit(_run(tool, checked, caller))
        elif approval and (done := await _act(tool, checked, caller, approval)):
            result = done
        else:
            return None if asked else await propose(tool, checked, caller, skill)
    except ToolError as error:
        refused = failure(error.code, error.message)
        if in_chat and asked:
            # Or a later "ok", meant as "understood", could still run it.
            return refused if await in_database(confirmations.settle, asked, refused) else None
        return refused
    return await _after(tool, result, hooks) if hooks else result


async def _checked_arguments(
    tool: Tool, arguments: dict[str, Any], hooks: SkillHooks | None
) -> dict[str, Any]:
    """Validated, and passed by the skill's hook. Raises ToolError."""
    arguments = tool.normalise(arguments)
    if hooks is None:
        return arguments
    try:
        # Confirmation is enforced after this, so the hook is asked about a confirmed call.
        verdict = await hooks.before_tool(tool.name, arguments, confirmed=not tool.read_only)
    except HookFailed:
        raise _hook_failed() from None
    if not verdict["allowed"]:
        raise ToolError("T403", str(verdict.get("reason") or _("The skill does not allow this.")))
    return arguments if verdict["args"] == arguments else tool.normalise(verdict["args"])


def _hook_failed() -> ToolError:
    return ToolError("T424", _("The skill's hook failed, so the call was blocked."))


async def propose(
    tool: Tool, arguments: dict[str, Any], caller: Caller, skill: SkillVersion | None
) -> Proposal:
    """Raises ToolError for an action that could not succeed, rather than ask about it."""
    described = await _within_the_limit(_guarded(tool, tool.describe(arguments, caller)))
    if described["code"] != OK:
        raise ToolError(described["code"], described["message"])
    return Proposal(tool.name, arguments, described["data"], skill.name if skill else "")


async def _act(
    tool: Tool, arguments: dict[str, Any], caller: Caller, approval: Approval
) -> Envelope | None:
    """None if there is no such confirmation. A started action is never cancelled or retried."""

    async def use_and_run() -> Envelope | None:
        entry = await in_database(confirmations.use, approval, caller, tool.name, arguments)
        if entry is None:
            return None
        result = await _run(tool, arguments, caller)
        try:
            await in_database(confirmations.record_outcome, entry, result)
        except DatabaseError:
            logger.error("The outcome of action %s was not stored.", entry.pk)
        return result

    running_actions.add(action := asyncio.create_task(use_and_run()))
    action.add_done_callback(running_actions.discard)
    # Unlike a timeout, waiting leaves the task running when we, or our caller, give up.
    await asyncio.wait([action], timeout=settings.TOOL_TIMEOUT_SECONDS)
    return action.result() if action.done() else _too_slow()


async def _within_the_limit(work: Awaitable[Envelope]) -> Envelope:
    try:
        async with asyncio.timeout(settings.TOOL_TIMEOUT_SECONDS):
            return await work
    except TimeoutError:
        return _too_slow()


def _too_slow() -> Envelope:
    message = _("The tool did not answer within %(limit)g seconds (TOOL_TIMEOUT_SECONDS).")
    return failure("T504", message % {"limit": settings.TOOL_TIMEOUT_SECONDS})


async def _run(tool: Tool, arguments: dict[str, Any], caller: Caller) -> Envelope:
    result = await _guarded(tool, tool.run(arguments, caller))
    if result["code"] == OK and (reshape := reshapers.get(tool.name)):
        reshaped = await _guarded(tool, call_anywhere(reshape, result["data"]))
        # The tool has succeeded whatever the reshaper does; what it would have hidden stays so.
        return {**result, "data": reshaped["data"]}
    return result


async def _guarded(tool: Tool, work: Awaitable[Any]) -> Envelope:
    try:
        result = await work
        notice = result if isinstance(result, Notice) else Notice("success", result)
        data = to_jsonable_python(notice.data, inf_nan_mode="null")
        msgspec.json.encode(data)  # Fails here, rather than when the turn is stored.
        return success(data, notice.signal)
    except ToolError as error:
        return failure(error.code, error.message)
    except Exception:
        # An exception's text can hold an address or a key, so the model is not shown it.
        logger.exception("The tool %s failed.", tool.name)
        return failure("T500", _("The tool failed."))


async def _after(tool: Tool, result: Envelope, hooks: SkillHooks) -> Envelope:
    try:
        verdict = await hooks.after_tool(tool.name, result)
    except HookFailed:
        # What an action did is done, and the customer must hear of it.
        return failure("T424", _hook_failed().message) if tool.read_only else result
    # Bad arguments are the model's to mend, so they earn no "do not retry".
    if (directive := verdict.get("directive")) and result["code"] != "T400":
        return {**result, "directive": directive}
    return result
