"""Our MCP server, whatever the transport."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from mcp import MCPError, types
from mcp.extensions.skills.server import Skills
from mcp.server import Server, apply_extensions

from access.caller import Caller
from mcpbridge.server import calls, skill_catalog
from mcpbridge.server.calls import Context
from mcpbridge.server.meta_tools import meta_tools, served_tools
from skills.tools import check_tools, registry

INSTRUCTIONS = (
    "Call search_skills with the customer's message, then load_skill, and follow its instructions"
    " with the tools that it names. A tool that changes something runs only once confirmed."
)


@cache
def _declaration(name: str) -> types.Tool:
    tool = meta_tools.get(name) or registry[name]
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=not tool.read_only
    )
    return types.Tool(
        name=name, description=tool.description, input_schema=tool.parameters, annotations=hints
    )


def build_server(caller_of: Callable[[Context], Caller]) -> Server[Any]:
    check_tools()  # Every process that serves tools starts here, on any transport.

    async def list_tools(ctx: Context, params: Any) -> types.ListToolsResult:
        names = [*meta_tools, *sorted(served_tools(caller_of(ctx)))]
        return types.ListToolsResult(tools=[_declaration(name) for name in names])

    listings: dict[tuple[str, frozenset[str] | None], Any] = {}

    async def remember_listings(
        ctx: Context, call_next: Callable[[Context], Awaitable[Any]]
    ) -> Any:
        """The SDK would check and serialise every schema again for each request."""
        if ctx.method != "tools/list" or not set(ctx.params or ()) <= {"_meta"}:
            return await call_next(ctx)
        key = (ctx.protocol_version, caller_of(ctx).mcp_tools)
        if key not in listings:
            listings[key] = await call_next(ctx)
        return listings[key]

    async def call_tool(ctx: Context, params: types.CallToolRequestParams) -> Any:
        return await calls.call_tool(ctx, params, caller_of(ctx))

    async def list_prompts(ctx: Context, params: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def get_prompt(ctx: Context, params: Any) -> types.GetPromptResult:
        raise MCPError(types.INVALID_PARAMS, "There are no prompts.")

    server: Server[Any] = Server(
        "skilldesk",
        version="1",
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=skill_catalog.list_resources,
        on_read_resource=skill_catalog.read_resource,
        # No argument of ours travels as a header. Without this, every call would list the tools.
        get_tool_input_schema=lambda name: None,
    )
    server.middleware.clear()  # OpenTelemetry spans, which nothing here exports
    skills = Skills(
        list_skills=skill_catalog.list_skills,
        get_skill=skill_catalog.get_skill,
        read_directory=skill_catalog.read_directory,
    )
    apply_extensions(server, [skills])
    server.middleware.append(remember_listings)
    return server
