"""Tools are plain typed functions in an app's `tools` module. See docs/tools.md."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from access.caller import Caller

__all__ = ["Caller", "Notice", "Tool", "ToolError", "registry", "tool"]

F = TypeVar("F", bound=Callable[..., Any])

RESERVED_NAMES = ("load_skill", "search_skills")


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


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    read_only: bool
    confirm: Callable[..., str] | None

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            # Through an alias, a parameter may be called anything, `schema` or `copy` too.
            f"field_{name}": (
                self._hints[name],
                Field(... if given.default is given.empty else given.default, alias=name),
            )
            for name, given in inspect.signature(self.function).parameters.items()
            if self._hints[name] is not Caller
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of the arguments that a caller gives."""
        schema = self._arguments.model_json_schema(schema_generator=_CompactSchema)
        del schema["title"]
        return schema

    def bind(self, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
        """Keyword arguments for the function. Raises pydantic's ValidationError."""
        # GenOS, and many models, send an empty string for an argument that they leave out.
        given = {name: value for name, value in arguments.items() if value not in ("", None)}
        checked = self._arguments.model_validate(given)
        return {name.removeprefix("field_"): value for name, value in checked} | {
            name: caller for name, hint in self._hints.items() if hint is Caller
        }


registry: dict[str, Tool] = {}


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
        registry[name] = Tool(function, read_only, confirm)
        return function

    return register
