"""What a caller wants of a turn, whichever way it came in."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from history.uploads import File
from history.window import Exchange


@dataclass(frozen=True, slots=True)
class Decision:
    """A button pressed on a confirmation card."""

    card: UUID
    approved: bool


@dataclass(frozen=True, slots=True)
class Ask:
    agent: str
    question: str
    files: Sequence[File] = ()
    decision: Decision | None = None
    sid: str = ""  # a socket that is to be sent the turn too
    # From a caller that keeps the conversation itself:
    window: Sequence[Exchange] | None = None
    instructions: str = ""
    can_confirm: bool = True
    # From staff:
    drafts: bool = False
