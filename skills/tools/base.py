"""What every tool is, ours or another server's, and how it fails."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils.encoding import force_str
from django.utils.translation import gettext as _
from pydantic_core import from_json

from access.caller import Caller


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
