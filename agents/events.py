"""What a turn tells its subscribers. Each transport has one function that renders these."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from history.models import Status


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class TextRetracted:
    """The last `length` characters of text were reasoning that the model had not marked."""

    length: int


@dataclass(frozen=True, slots=True)
class SkillChosen:
    name: str


@dataclass(frozen=True, slots=True)
class ToolCalled:
    call_id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolReturned:
    call_id: str
    name: str
    result: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Ended:
    """Always the last event, sent once the turn is stored."""

    status: Status
    error: str = ""


Event: TypeAlias = (
    Text | Reasoning | TextRetracted | SkillChosen | ToolCalled | ToolReturned | Ended
)
