"""A tool made of a typed function: its schema, and its arguments checked, stored and bound."""

import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from types import CoroutineType, NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from access.caller import Caller
from access.db import in_thread
from skills.tools.base import BadArguments, Tool

# Apart from the database's threads, so that a slow tool cannot hold up other turns.
_threads = ThreadPoolExecutor(32, thread_name_prefix="tool")


class _CompactSchema(GenerateJsonSchema):
    """Titles and null branches cost tokens on every call and tell a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        return {key: value for key, value in result.items() if value is not None}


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
