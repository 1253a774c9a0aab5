"""The tools through which an outside planner finds skills and runs their hooks.

Their results are plain objects, not envelopes; `invoke_tool` gives the envelope of its tool.
"""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from access.caller import Caller
from access.db import in_database
from access.errors import Refusal
from access.models import Scope
from mcpbridge import confirmations, gate
from mcpbridge.models import Source
from skills.hooks import script
from skills.hooks.runner import SkillHooks
from skills.hooks.sandbox import HookFailed
from skills.models import Skill, SkillVersion
from skills.replies import for_a_model
from skills.routing import router
from skills.routing.results import FACETS, Filters
from skills.tools import FunctionTool, Tool, ToolError, registry

Data = dict[str, Any]

ENVELOPE = {"code": "'0000' on success", "message": "a signal or the failure", "data": "the result"}

meta_tools: dict[str, FunctionTool] = {}


def _meta(function: Callable[..., Any]) -> Callable[..., Any]:
    meta_tools[function.__name__] = FunctionTool(function, read_only=True)
    return function


def served_tools(caller: Caller) -> dict[str, FunctionTool]:
    """Our own tools only: serving another server's could lead a call round in a circle."""
    if caller.mcp_tools is None:
        return registry
    return {name: tool for name, tool in registry.items() if name in caller.mcp_tools}


async def _published(name: str) -> SkillVersion:
    if skill := await in_database(Skill.objects.published_version, name):
        return skill
    raise Refusal(f"There is no skill named {name[:100]}.")


@_meta
async def search_skills(
    query: str = "",
    top_k: int = 5,
    domain: str = "",
    sector: str = "",
    case_type: str = "",
    required_tool: str = "",
) -> Data:
    """Find the skills that fit a customer's message. Start here, then call load_skill."""
    filters = Filters(domain, sector, case_type, required_tool)
    routing = await router.in_background(router.search, query, top_k=top_k, filters=filters)
    return routing.as_result(query)


@_meta
async def load_skill(name: str) -> Data:
    """Get a skill's instructions and the tools that it needs."""
    skill = await _published(name)
    return {
        "name": skill.name,
        "description": skill.description,
        **{key: skill.metadata.get(key) for key in (*FACETS, "target", "seq", "dataset_id")},
        "required_tools": skill.required_tools,
        "hooks": script.PATH,
        "version": skill.metadata.get("version", f"{skill.number}.0.0"),
        "instructions": for_a_model(skill),
        "hook_stages": list(script.STAGES),
    }


@_meta
async def list_skills(domain: str = "", sector: str = "") -> Data:
    """List the skills by name, all or those of one domain or sector."""
    entries = await router.in_background(router.listing, Filters(domain, sector))
    skills = [
        {"name": e.name, "description": e.description, **{key: e.facets.get(key) for key in FACETS}}
        for e in entries
    ]
    return {"count": len(skills), "skills": skills}


@_meta
async def run_skill_hook(
    caller: Caller,
    skill: str,
    stage: Annotated[str, Field(description=", ".join(script.STAGES))],
    tool_name: str = "",
    payload: Annotated[
        Data | None, Field(description="The tool's arguments, its result, or all the results")
    ] = None,
    context: Annotated[Data | None, Field(description='{"confirmed": true} after a yes')] = None,
) -> Data:
    """Run one stage of a skill's hooks. An action needs before_tool with context.confirmed."""
    if stage not in script.STAGES:
        raise Refusal(f"The stage must be one of: {', '.join(script.STAGES)}.")
    if stage.endswith("_tool") and not tool_name:
        raise Refusal(f"{stage} needs tool_name.")
    version, payload, context = await _published(skill), payload or {}, context or {}
    hooks = SkillHooks(version, await gate.known_tools(), caller, context)
    try:
        if stage == "on_skill_load":
            result = await hooks.on_skill_load()
        elif stage == "before_tool":
            confirmed = context.get("confirmed") is True
            result = await _before_tool(caller, version, hooks, tool_name, payload, confirmed)
        elif stage == "after_tool":
            result = await hooks.after_tool(tool_name, payload)
        else:
            result = await hooks.finalize(payload)
    except HookFailed:
        raise Refusal(f"The {stage} hook failed. Do not go on with the call.") from None
    return {"skill": skill, "stage": stage, "result": result}


async def _before_tool(
    caller: Caller, skill: SkillVersion, hooks: SkillHooks, name: str, args: Data, confirmed: bool
) -> Data:
    tool = served_tools(caller).get(name)
    if tool is None:  # The planner may have it from another server.
        return await hooks.before_tool(name, args, confirmed=confirmed)
    try:
        verdict = await hooks.before_tool(name, gate.normalised(tool, args), confirmed=confirmed)
        if verdict["allowed"] and not tool.read_only:
            if Scope.VOUCH not in caller.scopes:
                raise ToolError("T403", "Only a key with the scope 'vouch' can confirm an action.")
            allowed = gate.normalised(tool, verdict["args"])
            proposal = await gate.propose(tool, allowed, caller, skill)
            await in_database(confirmations.store, proposal, caller, Source.VOUCH)
    except ToolError as error:
        return {"allowed": False, "reason": error.message, "args": args}
    return verdict


def _invoke_tool(tool_name: str, arguments: Data | None = None) -> None:
    """Call a tool by name. Returns its envelope: code, message and data."""


# Only a signature: the server treats it as a call of the tool that it names.
_invoke_tool.__name__ = "invoke_tool"
meta_tools["invoke_tool"] = FunctionTool(_invoke_tool, read_only=False)


@_meta
async def describe_tools(caller: Caller, tool_names: list[str] | None = None) -> Data:
    """Get tools' parameters: of those named, or of all."""
    tools = served_tools(caller)
    described = [
        _described(tools[name]) if name in tools else {"name": name, "error": "No such tool."}
        for name in dict.fromkeys(tool_names or sorted(tools))
    ]
    return {"count": len(described), "tools": described}


def parameters_of(tool: Tool) -> list[Data]:
    required = tool.parameters.get("required", [])
    return [
        {
            "name": name,
            "type": schema.get("type", "any"),
            "required": name in required,
            "default": schema.get("default"),
        }
        for name, schema in tool.parameters["properties"].items()
    ]


def _described(tool: Tool) -> Data:
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": parameters_of(tool),
        "response_envelope": ENVELOPE,
    }
