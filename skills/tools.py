"""Tools are plain typed functions in an app's `tools` module. See docs/tools.md."""

import inspect
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar, get_args, get_type_hints

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import from_json

from access.caller import Caller
from access.db import in_thread

__all__ = ["Caller", "Notice", "Tool", "ToolError", "registry", "reshapes", "tool"]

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

# Apart from the database's threads, so that a slow tool cannot hold up other turns.
_threads = ThreadPoolExecutor(32, thread_name_prefix="tool")


class ToolError(Exception):
    """A failure that the model, and through it the customer, may read."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


@dataclass(frozen=True)
class Notice:
    """A success with a signal, such as `empty` or `not_found`."""

    signal: str
    data: Any


class _CompactSchema(GenerateJsonSchema):
    """Titles and null branches cost tokens on every call and tell a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        return {key: value for key, value in result.items() if value is not None}


class BadArguments(ToolError):
    def __init__(self, message: str) -> None:
        super().__init__("T400", message)


class Tool(ABC):
    """What the gate needs of a tool, whether it is ours or another server's."""

    name: str
    description: str
    parameters: dict[str, Any]  # the JSON Schema of the arguments
    read_only: bool
    origin: str  # the app or server that it comes from, for staff

    @abstractmethod
    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments in their one right form, as JSON. Raises BadArguments."""

    @abstractmethod
    async def run(self, arguments: dict[str, Any], caller: Caller) -> Any: ...

    async def describe(self, arguments: dict[str, Any], caller: Caller) -> str:
        """What will happen, for the customer to confirm. A model's words are only ever quoted."""
        quote, declared = partial(json.dumps, ensure_ascii=False), self.parameters["properties"]
        lines = [
            f"- {key if key in declared else quote(key)}: {quote(value)}"
            for key, value in arguments.items()
        ]
        return "\n".join([_("%(tool)s will run.") % {"tool": self.name}, *lines])

    def without_blanks(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """GenOS and many models send "" for what they leave out, and objects as JSON text."""
        given = {name: value for name, value in arguments.items() if value not in ("", None)}
        schemas, definitions = self.parameters["properties"], self.parameters.get("$defs")
        for name, value in given.items():
            if isinstance(value, str) and not _takes_text(schemas.get(name), definitions):
                with suppress(ValueError):
                    given[name] = from_json(value, allow_inf_nan=False)  # It bounds the depth.
        return {name: value for name, value in given.items() if value is not None}


def _takes_text(schema: Any, definitions: Any) -> bool:
    match schema:
        case {"type": str() | list() as kinds}:
            return "string" in kinds
        case {"anyOf": list(options)}:
            return any(_takes_text(option, definitions) for option in options)
        case {"$ref": str(path)} if isinstance(definitions, dict):
            return _takes_text(definitions.get(path.removeprefix("#/$defs/")), None)
    return True


def _mentions(hint: Any, kind: type) -> bool:
    return hint is kind or any(_mentions(part, kind) for part in get_args(hint))


class _Normalised(dict[str, Any]):
    """Arguments as JSON that keep their Python values too, to spare a second validation."""

    checked: BaseModel


class FunctionTool(Tool):
    supplied: type = Caller  # A parameter of this type comes from the server, not from the model.

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        read_only: bool,
        confirm: Callable[..., str] | None = None,
    ) -> None:
        self.function, self.confirm = function, confirm
        self.name, self.read_only = function.__name__, read_only
        self.description = inspect.getdoc(function) or ""
        app = apps.get_containing_app_config(function.__module__)
        self.origin = str(app.verbose_name) if app else ""

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _ours(self) -> list[str]:
        """Also `Caller | None`, which pydantic would otherwise let the model fill in."""
        names = inspect.signature(self.function).parameters
        return [name for name in names if _mentions(self._hints[name], self.supplied)]

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            # Through an alias, a parameter may be called anything, `schema` or `copy` too.
            f"field_{name}": (
                self._hints[name],
                Field(... if given.default is given.empty else given.default, alias=name),
            )
            for name, given in inspect.signature(self.function).parameters.items()
            if name not in self._ours
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def parameters(self) -> dict[str, Any]:  # type: ignore[override]
        schema = self._arguments.model_json_schema(schema_generator=_CompactSchema)
        del schema["title"]
        return schema

    def _checked(self, arguments: dict[str, Any]) -> BaseModel:
        # An action is always read back from the JSON that is stored and confirmed.
        if self.read_only and isinstance(arguments, _Normalised):
            return arguments.checked
        try:
            return self._arguments.model_validate(self.without_blanks(arguments))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
            raise BadArguments("; ".join(faults)) from None

    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        checked = self._checked(arguments)
        as_json = _Normalised(checked.model_dump(mode="json", by_alias=True, exclude_defaults=True))
        as_json.checked = checked
        return as_json

    def bind(self, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
        """Keyword arguments for the function."""
        fields = vars(self._checked(arguments))
        given = {name.removeprefix("field_"): value for name, value in fields.items()}
        return given | dict.fromkeys(self._ours, self.supply(caller))

    def supply(self, caller: Caller) -> Any:
        return caller

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Any:
        return await call_anywhere(self.function, **self.bind(arguments, caller))

    async def describe(self, arguments: dict[str, Any], caller: Caller) -> str:
        if self.confirm is None:
            # The stored form leaves defaults out, but the customer agrees to those too.
            whole = self._checked(arguments).model_dump(
                mode="json", by_alias=True, exclude_none=True
            )
            return await super().describe(whole, caller)
        return str(await call_anywhere(self.confirm, **self.bind(arguments, caller)))


async def call_anywhere(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await a team's function, on a thread unless it is async."""
    call = partial(function, *args, **kwargs)
    return await (call() if inspect.iscoroutinefunction(function) else in_thread(_threads, call))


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
        for parameter in inspect.signature(function).parameters.values():
            if parameter.annotation is parameter.empty:
                raise ImproperlyConfigured(f"{name}: give '{parameter.name}' a type.")
        registry[name] = FunctionTool(function, read_only=read_only, confirm=confirm)
        return function

    return register


def reshapes(tool_name: str) -> Callable[[F], F]:
    """Declare a function that rewrites the data of a tool's successful result."""

    def register(function: F) -> F:
        if reshapers.setdefault(tool_name, function) is not function:
            raise ImproperlyConfigured(f"The output of {tool_name} is already reshaped.")
        return function

    return register
