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
from types import CoroutineType, NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.encoding import force_str
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import from_json

from access.caller import Caller
from access.db import in_thread

__all__ = ["Caller", "Notice", "Tool", "ToolError", "quoted", "registry", "reshapes", "tool"]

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
        # A lazy translation or an exception could be neither sent nor stored.
        self.code, self.message = force_str(code), force_str(message)


@dataclass(frozen=True)
class Notice:
    """A success with a signal, such as `empty` or `not_found`."""

    signal: str
    data: Any


# JSON leaves these as they are, but they break a line, or reverse how the text after them reads.
_LAYOUT = re.compile("[\x85\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def quoted(value: Any) -> str:
    """For a confirmation: a model's free text must not pass for the server's own words."""
    text = json.dumps(value, ensure_ascii=False)
    return _LAYOUT.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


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
        declared = self.parameters["properties"]
        # The customer agrees to what the tool will fill in, too.
        defaults = {
            key: schema["default"]
            for key, schema in declared.items()
            if key not in arguments and isinstance(schema, dict) and "default" in schema
        }
        lines = [
            f"- {key if key in declared else quoted(key)}: {quoted(value)}"
            for key, value in (arguments | defaults).items()
            if key in arguments or value not in ("", None)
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


def _holds(schema: Any, kind: type) -> bool:
    """Whether pydantic would build a `kind` anywhere inside this core schema."""
    parts = list(schema.values()) if isinstance(schema, dict) else schema
    return schema is kind or (
        isinstance(parts, list | tuple) and any(_holds(part, kind) for part in parts)
    )


def _is_optional(hint: Any) -> bool:
    if get_origin(hint) is Annotated:
        return _is_optional(get_args(hint)[0])
    return get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)


class _Normalised(dict[str, Any]):
    """Arguments as JSON that keep their Python values too, to spare a second validation."""

    checked: BaseModel


_dump = partial(BaseModel.model_dump, mode="json", by_alias=True, round_trip=True, warnings=False)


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
        """Of the parameters alone: the return type may be imported only for a type checker."""
        parameters = inspect.signature(self.function).parameters
        written = SimpleNamespace(__annotations__={n: p.annotation for n, p in parameters.items()})
        return get_type_hints(
            written, inspect.unwrap(self.function).__globals__, include_extras=True
        )

    @cached_property
    def _ours(self) -> list[str]:
        """Also `Caller | None`, which pydantic would otherwise let the model fill in."""
        names = inspect.signature(self.function).parameters
        return [name for name in names if _mentions(self._hints[name], self.supplied)]

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for name, given in inspect.signature(self.function).parameters.items():
            if name in self._ours:
                continue
            # Null counts as absent, so a parameter that takes None cannot be required.
            unset = Field(None) if _is_optional(self._hints[name]) else Field()
            # Through an alias, a parameter may be called anything, `schema` or `copy` too.
            hint = Annotated[self._hints[name], Field(alias=name)]  # type: ignore[name-defined]
            fields[f"field_{name}"] = (
                hint,
                unset if given.default is given.empty else given.default,
            )
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        model = create_model(self.name, __config__=config, **fields)
        if _holds(model.__pydantic_core_schema__, Caller):
            raise ImproperlyConfigured(
                "Make the Caller a parameter of its own: inside another, the model would set it."
            )
        return model

    @cached_property
    def parameters(self) -> dict[str, Any]:  # type: ignore[override]
        schema = self._arguments.model_json_schema(schema_generator=_CompactSchema)
        del schema["title"]
        return schema

    def _checked(self, arguments: dict[str, Any]) -> BaseModel:
        if isinstance(arguments, _Normalised):
            return arguments.checked
        try:
            return self._arguments.model_validate(self.without_blanks(arguments))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
            raise BadArguments("; ".join(faults)) from None

    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        checked = self._checked(arguments)
        if self.read_only:
            as_json = _Normalised(_dump(checked, exclude_unset=True))
        else:
            checked, as_json = self._as_stored(checked)
        as_json.checked = checked
        return as_json

    def _as_stored(self, given: BaseModel) -> tuple[BaseModel, _Normalised]:
        """An action may run from its stored JSON, which must read back as what was given."""
        # Defaults matter to a hook, and one may be a union's tag. But a default can be invalid.
        for exclude_defaults in (False, True):
            try:
                read = self._checked(_dump(given, exclude_defaults=exclude_defaults))
            except BadArguments:
                if exclude_defaults:
                    raise
                continue
            if all(value in ("", None, getattr(read, name)) for name, value in given):
                stored = _dump(read, exclude_defaults=exclude_defaults)
                return read, _Normalised(self.without_blanks(stored))
        raise ImproperlyConfigured(
            f"{self.name}: its arguments change when they are stored as JSON and read back."
            " Look for a secret, an excluded field, a one-way alias, or a validator that alters"
            " its own output."
        )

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
        if self.confirm and (
            text := await call_anywhere(self.confirm, **self.bind(arguments, caller))
        ):
            return str(text)
        # The stored form may leave out the defaults inside an argument.
        return await super().describe(_dump(self._checked(arguments), exclude_none=True), caller)


async def call_anywhere(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await a team's function, on a thread unless it is async."""
    call = partial(function, *args, **kwargs)
    result = call() if inspect.iscoroutinefunction(function) else await in_thread(_threads, call)
    # A plain decorator hides that the function under it is async.
    return await result if isinstance(result, CoroutineType) else result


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
