"""What the database knows of turns that a socket watches. It has the last word on their end."""

from collections.abc import Collection
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from agents.events import Cited, Ended, Text
from agents.language import language_of
from agents.push.broadcast import Address, Broadcast, start_frame
from agents.push.hub import summary
from agents.wires.genos_frames import Frame, Frames
from history.citations import pieces
from history.models import Status, Turn

MOST_LISTED = 200


def running_turns(condition: Q) -> list[Address]:
    turns = Turn.objects.filter(condition, status=Status.RUNNING).order_by("pk")
    session = ("session__client", "session__external_id", "session__user__external_id")
    return [Address(*row) for row in turns.values_list("pk", *session)]


def running_summaries() -> list[dict[str, Any]]:
    turns = Turn.objects.filter(status=Status.RUNNING).order_by("-updated_at")[:MOST_LISTED]
    session = ("session__client__name", "session__external_id", "session__user__external_id")
    rows = turns.values_list("pk", *session, "agent", "question", "skill", "status", "started_at")
    return [summary(*row) for row in sorted(rows)]


def ended_among(turn_ids: Collection[int]) -> dict[int, Turn | None]:
    """None for a turn that has been erased."""
    turns = Turn.objects.filter(pk__in=turn_ids)
    still_running = set(turns.filter(status=Status.RUNNING).values_list("pk", flat=True))
    ended = turns.exclude(pk__in=still_running).prefetch_related("uploads").in_bulk()
    return {pk: ended.get(pk) for pk in turn_ids if pk not in still_running}


def the_rest(broadcast: Broadcast, turn: Turn | None) -> list[Frame]:
    """The frames that close a broadcast whose own last ones did not arrive."""
    if turn is None:
        return [("result", None)]
    frames, sent = Frames(turn.pk, "markers"), map(msgspec.json.decode, broadcast.lines)
    seen = "".join(frame["data"] for frame in sent if frame["event"] == "token")
    rest, text = [], ""
    if not broadcast.lines:
        rest.append(start_frame(turn.agent, turn.question, (u.name for u in turn.uploads.all())))
    for piece in pieces(turn.answer, turn.cited):
        for event, data in frames.of(Text(piece) if isinstance(piece, str) else Cited(piece)):
            if event == "token":
                text += data
            else:
                rest.append((event, data))
    if text.startswith(seen) and text != seen:
        rest.append(("token", text.removeprefix(seen)))
    with translation.override(language_of(turn.question)):
        cut_off = _("The server is restarting, so the answer was cut off. Please ask again.")
        error = turn.error or (cut_off if turn.status == Status.INTERRUPTED else "")
    return [*rest, *frames.of(Ended(Status(turn.status), error))]
