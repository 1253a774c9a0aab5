"""The one function that every tool call passes: from the loop, MCP or the admin."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from typing import Any

import msgspec
from async_lru import alru_cache
from django.conf import settings
from django.db import Error as DatabaseError
from django.utils.encoding import force_str
from django.utils.functional import Promise
from django.utils.translation import gettext as _
from pydantic_core import to_jsonable_python

from access.caller import Caller
from access.db import in_database
from mcpbridge import confirmations
from mcpbridge.confirmations import Approval, Proposal
from mcpbridge.envelope import OK, Envelope, failure, success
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
    if approval and approval.fixes_the_call:
        return await _replay(name, arguments, caller, tools, hooks, approval)
    try:
        tool, arguments = await _admit(name, arguments, tools, hooks)
        if tool.read_only:
            return await _after(tool, await _within_the_limit(_run(tool, arguments, caller)), hooks)
        if approval and (result := await _act(tool, arguments, caller, approval)):
            return await _after(tool, result, hooks)
        if approval and approval.id:
            return None
        return await propose(tool, arguments, caller, hooks.skill if hooks else None)
    except ToolError as error:
        return failure(error.code, error.message)


async def _replay(
    name: str,
    arguments: dict[str, Any],
    caller: Caller,
    tools: Mapping[str, Tool],
    hooks: SkillHooks | None,
    approval: Approval,
) -> Envelope | None:
    """The call that the customer saw runs as it is or not at all, and either way only once."""
    try:
        tool, _altered = await _admit(name, arguments, tools, hooks)
    except ToolError as error:
        # Used up too, or a later "ok", meant as "understood", could still run it.
        refused = failure(error.code, error.message)
        return refused if await in_database(confirmations.settle, approval, refused) else None
    result = await _act(tool, arguments, caller, approval)
    return result and await _after(tool, result, hooks)


async def _admit(
    name: str, arguments: dict[str, Any], tools: Mapping[str, Tool], hooks: SkillHooks | None
) -> tuple[Tool, dict[str, Any]]:
    """The tool, and its arguments validated and passed by the skill's hook. Raises ToolError."""
    if (tool := tools.get(name)) is None:
        raise ToolError("T404", _("There is no tool named %(name)s.") % {"name": name[:100]})
    arguments = normalised(tool, arguments)
    if hooks is None:
        return tool, arguments
    try:
        # Confirmation is enforced after this, so the hook is asked about a confirmed call.
        verdict = await hooks.before_tool(tool.name, arguments, confirmed=not tool.read_only)
    except HookFailed:
        raise _hook_failed() from None
    if not verdict["allowed"]:
        raise ToolError("T403", str(verdict.get("reason") or _("The skill does not allow this.")))
    return tool, arguments if verdict["args"] == arguments else normalised(tool, verdict["args"])


def normalised(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Raises only ToolError, though a team's validator may raise anything."""
    try:
        return tool.normalise(arguments)
    except Exception as error:
        raise _fit_to_show(tool, error) from None


def _fit_to_show(tool: Tool, error: Exception) -> ToolError:
    if isinstance(error, ToolError):
        return error
    # An exception's text can hold an address or a key, so the model is not shown it.
    logger.error("The tool %s failed.", tool.name, exc_info=error)
    return ToolError("T500", _("The tool failed."))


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
        signal = "success"
        if isinstance(result, Notice):
            signal, result = force_str(result.signal), result.data
        data = to_jsonable_python(result, inf_nan_mode="null", fallback=_translated)
        msgspec.json.encode(data)  # Fails here, rather than when the turn is stored.
        return success(data, signal)
    except Exception as error:
        shown = _fit_to_show(tool, error)
        return failure(shown.code, shown.message)


def _translated(value: Any) -> str:
    if not isinstance(value, Promise):
        raise TypeError(
            f"A result must be plain data, and this one holds a {type(value).__name__}."
        )
    return str(value)


async def _after(tool: Tool, result: Envelope, hooks: SkillHooks | None) -> Envelope:
    if hooks is None:
        return result
    try:
        verdict = await hooks.after_tool(tool.name, result)
    except HookFailed:
        # What an action did is done, and the customer must hear of it.
        return failure("T424", _hook_failed().message) if tool.read_only else result
    # Bad arguments are the model's to mend, so they earn no "do not retry".
    if (directive := verdict.get("directive")) and result["code"] != "T400":
        return {**result, "directive": directive}
    return result
