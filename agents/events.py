"""What a turn tells its subscribers. Each transport has one function that renders these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias
from uuid import UUID

from history.citations import Source
from history.models import Status

StageKind: TypeAlias = Literal["draft", "critique", "shortening"]


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Cited:
    """A citation at this place in the text. Every source is one that a tool returned."""

    sources: Sequence[Source]


@dataclass(frozen=True, slots=True)
class Remark:
    """Our own words about the answer, shown after it and not part of it."""

    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class TextRetracted:
    """The latest reply so far was reasoning that the model had not marked."""

    text: str  # the answer that is left


@dataclass(frozen=True, slots=True)
class SkillChosen:
    name: str


@dataclass(frozen=True, slots=True)
class ToolCalled:
    name: str


@dataclass(frozen=True, slots=True)
class PageOpened:
    url: str


@dataclass(frozen=True, slots=True)
class Searching:
    queries: Sequence[str]


@dataclass(frozen=True, slots=True)
class StageStarted:
    kind: StageKind
    number: int


@dataclass(frozen=True, slots=True)
class StageText:
    text: str


@dataclass(frozen=True, slots=True)
class Stage:
    """A finished draft or critique."""

    kind: StageKind
    number: int
    text: str
    length: int | None = None
    limit: int | None = None

    @property
    def is_over(self) -> bool:
        return bool(self.limit and self.length and self.length > self.limit)


@dataclass(frozen=True, slots=True)
class Card:
    """An action that waits for the customer's yes."""

    id: UUID
    text: str


@dataclass(frozen=True, slots=True)
class Ended:
    """Always the last event, sent once the turn is stored. Only then can its card be answered."""

    status: Status
    error: str = ""
    card: Card | None = None


Event: TypeAlias = (
    Text
    | Cited
    | Remark
    | Reasoning
    | TextRetracted
    | SkillChosen
    | ToolCalled
    | PageOpened
    | Searching
    | StageStarted
    | StageText
    | Stage
    | Ended
)
