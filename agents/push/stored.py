"""What the database knows of turns that a socket watches. It has the last word on their end."""

from collections.abc import Collection, Iterator
from os.path import commonprefix

import msgspec
from django.db.models import Q
from django.utils import translation

from agents.events import Card, Cited, Ended, Event, Stage, StageStarted, Text
from agents.language import language_of
from agents.push.broadcast import Address, Broadcast, start_frame
from agents.push.summaries import Summary
from agents.runner import cut_off_message
from agents.wires.genos_frames import Frame, Frames
from history.citations import pieces
from history.models import Status, StepKind, Turn
from mcpbridge.models import Confirmation

MOST_LISTED = 1000


def running_turns(condition: Q) -> list[Address]:
    turns = Turn.objects.filter(condition, status=Status.RUNNING).order_by("pk")
    session = ("session__client", "session__external_id", "session__user__external_id")
    return [Address(*row) for row in turns.values_list("pk", *session)]


def summaries(besides: Collection[int] = ()) -> list[Summary]:
    """Of the running turns, and of those with these ids."""
    running = Turn.objects.filter(status=Status.RUNNING).order_by("-updated_at")[:MOST_LISTED]
    ids = [*running.values_list("pk", flat=True), *besides]
    return Summary.of_stored(Turn.objects.filter(pk__in=ids).order_by("pk"))


def ended_among(turn_ids: Collection[int]) -> dict[int, list[Frame]]:
    """Each turn that has ended, as the frames that can be rebuilt from what is stored."""
    turns = Turn.objects.filter(pk__in=turn_ids)
    still_running = set(turns.filter(status=Status.RUNNING).values_list("pk", flat=True))
    ended = {turn.pk: _replayed(turn) for turn in turns.exclude(pk__in=still_running)}
    erased: list[Frame] = [("result", None)]
    return {pk: ended.get(pk, erased) for pk in turn_ids if pk not in still_running}


def _replayed(turn: Turn) -> list[Frame]:
    frames = Frames(turn.pk, "markers")
    start = start_frame(turn.agent, turn.question, turn.uploads.values_list("name", flat=True))
    with translation.override(language_of(turn.question)):
        return [start, *(frame for event in _events(turn) for frame in frames.of(event))]


def _events(turn: Turn) -> Iterator[Event]:
    for data in turn.steps.filter(kind=StepKind.STAGE).values_list("data", flat=True):
        yield from (StageStarted(data["kind"], data["number"]), Stage(**data))
    for piece in pieces(turn.answer, turn.cited):
        yield Text(piece) if isinstance(piece, str) else Cited(piece)
    asked = Confirmation.objects.open().filter(turn=turn).first()
    error = turn.error or (cut_off_message() if turn.status == Status.INTERRUPTED else "")
    yield Ended(Status(turn.status), error, Card(asked.pk, asked.text) if asked else None)


def the_rest(broadcast: Broadcast, replayed: list[Frame]) -> list[Frame]:
    """Those of a turn's replayed frames that the broadcast's readers have not had."""
    sent = [(line["event"], line["data"]) for line in map(msgspec.json.decode, broadcast.lines)]
    seen = "".join(data for event, data in sent if event == "token")
    text = "".join(data for event, data in replayed if event == "token")
    skip, rest = len(commonprefix([seen, text])), []  # noqa: RUF071 - these are texts
    for event, data in replayed:
        if event == "token":
            data, skip = data[skip:], max(0, skip - len(data))
        if data != "" and (event == "token" or (event, data) not in sent):
            rest.append((event, data))
    return rest
