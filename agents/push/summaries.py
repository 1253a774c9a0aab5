"""A turn in a line, for the live view."""

from datetime import datetime
from typing import Self

import msgspec
from django.db.models import QuerySet
from django.db.models.functions import Left

from access.personal import mask
from agents.turn import LiveTurn
from history.models import Status, Turn

GLIMPSE_CHARS = 200


class Summary(msgspec.Struct, rename="camel"):
    turn: int
    client: str
    chat_id: str | None
    user: str | None
    agent: str
    question: str
    skill: str
    status: str
    started_at: datetime

    def __post_init__(self) -> None:
        # Masked for everyone, and first: half a number would no longer be recognised.
        self.question = mask(self.question[: 2 * GLIMPSE_CHARS])[:GLIMPSE_CHARS]

    @classmethod
    def of_live(cls, turn: LiveTurn, status: Status) -> Self:
        who = (turn.caller.client, turn.caller.session, turn.caller.user, turn.agent.name)
        return cls(turn.id, *who, turn.question, turn.skill, status.value, turn.arrived_at)

    @classmethod
    def of_stored(cls, turns: QuerySet[Turn]) -> list[Self]:
        who = ("session__client__name", "session__external_id", "session__user__external_id")
        what = ("agent", Left("question", 2 * GLIMPSE_CHARS), "skill", "status", "started_at")
        return [cls(*row) for row in turns.values_list("pk", *who, *what)]
