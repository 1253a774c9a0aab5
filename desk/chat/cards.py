"""A turn's confirmation card, as it stands now."""

import math
from dataclasses import dataclass
from typing import Literal

from django.utils import timezone

from agents.approval import is_yes
from history.models import Status, Turn
from mcpbridge.models import Confirmation

AWAITING_CONFIRMATION = "T428"  # the result of the call that a turn ended on
REPLIES_READ = 20


@dataclass(frozen=True)
class Card:
    state: Literal["open", "confirmed", "dropped", "expired"]
    text: str
    id: str = ""
    seconds_left: int = 0


def split(turn: Turn, asked: Confirmation | None, *, proposed: bool) -> tuple[str, Card | None]:
    """The answer without its question, and the card that puts that question instead.

    A later turn that cancels or replaces an action deletes its row. Only the call then tells of it.
    """
    is_latest = turn.number == turn.session.turn_count
    if turn.status != Status.ANSWERED or not (asked or (proposed and not is_latest)):
        return turn.answer, None
    said = turn.answer.rpartition("\n\n")[0]  # The last paragraph says which word to type.
    if asked is None:
        said, _gap, text = said.rpartition("\n\n")
        return said, Card("dropped", text)
    said = said.removesuffix(asked.text)
    if asked.used_at:
        return said, Card("confirmed", asked.text)
    later = Turn.objects.filter(session=turn.session_id, number__gt=turn.number)
    # A session has one unused confirmation at most, so this query is not made for each turn.
    if not all(map(is_yes, later.values_list("question", flat=True)[:REPLIES_READ])):
        return said, Card("dropped", asked.text)
    if not asked.is_open:
        return said, Card("expired", asked.text)
    seconds_left = math.ceil((asked.expires_at - timezone.now()).total_seconds())
    return said, Card("open", asked.text, str(asked.pk), seconds_left)
