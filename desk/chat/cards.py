"""A turn's confirmation card, as it stands now."""

import math
from dataclasses import dataclass
from typing import Literal

from django.utils import timezone

from agents.approval import keeps_open
from history.models import Status, Turn
from mcpbridge.models import Confirmation

REPLIES_READ = 20


@dataclass(frozen=True)
class Card:
    state: Literal["open", "confirmed", "dropped", "expired"]
    text: str
    id: str = ""
    seconds_left: int = 0


def split(turn: Turn, asked: Confirmation | None, text: str) -> tuple[str, Card | None]:
    """The answer without its question, and the card that puts that question instead.

    `text` is from the turn's steps, since cancelling or replacing an action deletes its row.
    """
    if turn.status != Status.ANSWERED or not text:
        return turn.answer, None
    said = turn.answer.rpartition(text)[0]
    if asked is None:
        return said, Card("dropped", text)
    if asked.used_at:
        return said, Card("confirmed", asked.text)
    later = Turn.objects.filter(session=turn.session_id, number__gt=turn.number)
    # A session has one unused confirmation at most, so this query is not made for each turn.
    if not all(map(keeps_open, later.values_list("question", flat=True)[:REPLIES_READ])):
        return said, Card("dropped", asked.text)
    if not asked.is_open:
        return said, Card("expired", asked.text)
    seconds_left = math.ceil((asked.expires_at - timezone.now()).total_seconds())
    return said, Card("open", asked.text, str(asked.pk), seconds_left)
