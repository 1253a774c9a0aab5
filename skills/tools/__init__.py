"""Tools are plain typed functions in an app's `tools` module. See docs/tools.md."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured

from access.caller import Caller
from skills.tools.base import BadArguments, Notice, Tool, ToolError, quoted
from skills.tools.function import FunctionTool, call_anywhere

__all__ = [
    "BadArguments",
    "Caller",
    "FunctionTool",
    "Notice",
    "Tool",
    "ToolError",
    "call_anywhere",
    "quoted",
    "registry",
    "reshapes",
    "tool",
]

F = TypeVar("F", bound=Callable[..., Any])

RESERVED_NAMES = (
    "search_skills",
    "load_skill",
    "list_skills",
    "run_skill_hook",
    "invoke_tool",
    "describe_tools",
    "read_file",
    "search_files",
    "search",
    "open",
    "bio",
    "chart",
)

registry: dict[str, FunctionTool] = {}
reshapers: dict[str, Callable[[Any], Any]] = {}
# Functions that give more tools, such as those of MCP servers. They may use the database.
sources: list[Callable[[], dict[str, Tool]]] = []


def all_tools() -> dict[str, Tool]:
    return {name: tool for source in sources for name, tool in source().items()} | registry


def tool(*, read_only: bool = False, confirm: Callable[..., str] | None = None) -> Callable[[F], F]:
    """Declare a tool. Unless it is marked read-only, it counts as an action.

    `confirm` takes the action's arguments and says, in the customer's words, what will happen.
    """

    def register(function: F) -> F:
        name = function.__name__
        if name in registry or name in RESERVED_NAMES:
            raise ImproperlyConfigured(f"There is already a tool named {name}.")
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
            raise ImproperlyConfigured(f"{name}: models take ASCII tool names of 64 characters.")
        parameters = inspect.signature(function).parameters
        for parameter in parameters.values():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ImproperlyConfigured(f"{name}: '{parameter}' cannot be passed by its name.")
            if parameter.annotation is parameter.empty:
                raise ImproperlyConfigured(f"{name}: give '{parameter.name}' a type.")
        try:
            if confirm:
                inspect.signature(confirm).bind(**parameters)
        except TypeError as error:
            message = f"{name}: `confirm` must take the same arguments: {error}."
            raise ImproperlyConfigured(message) from None
        registry[name] = FunctionTool(function, read_only=read_only, confirm=confirm)
        return function

    return register


def check_tools() -> None:
    """Types are read on first use, when one bad tool would fail every list that it is in."""
    for name, declared in registry.items():
        try:
            declared.parameters  # noqa: B018
        except Exception as error:
            raise ImproperlyConfigured(f"{name}: its parameters cannot be used. {error}") from None


def reshapes(tool_name: str) -> Callable[[F], F]:
    """Declare a function that rewrites the data of a tool's successful result."""

    def register(function: F) -> F:
        if reshapers.setdefault(tool_name, function) is not function:
            raise ImproperlyConfigured(f"The output of {tool_name} is already reshaped.")
        return function

    return register
