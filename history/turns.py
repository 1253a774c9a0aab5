"""The two trips to the database that every turn makes.

Turns that arrive together share a trip, whose number of statements does not grow with them. The
statements are plain SQL: built through the ORM, they cost more CPU than relaying the whole answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from access.caller import Caller
from history import uploads
from history.citations import Source, stored_sources, with_links
from history.models import Status, StepKind, Upload
from history.prompts import PartStore
from history.sessions import Claimed, claim_sessions
from history.sql import insert, moment, storable, storable_json
from history.turn_files import files_for
from history.window import Attachment, Exchange, fit_window


@dataclass(frozen=True, slots=True)
class Question:
    caller: Caller
    agent: str
    text: str
    window_turns: int
    window_chars: int
    files: Sequence[int] = ()  # from `uploads.admit`


class NewTurn(NamedTuple):
    session_id: int
    number: int
    agent: str
    question: str
    answer: str
    status: Status
    time: datetime


@dataclass(frozen=True, slots=True)
class OpenTurn:
    id: int
    session_id: int
    number: int
    window: list[Exchange]
    new_files: Sequence[Attachment] = ()
    earlier_files: Sequence[Attachment] = ()  # the latest, in or out of the window: their starts


@dataclass(slots=True)
class StepRecord:
    kind: StepKind
    name: str
    data: dict[str, Any] = field(default_factory=dict)
    duration_ms: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    turn_id: int
    status: Status
    answer: str
    error: str
    skill: str
    first_token_ms: int | None
    sources: Sequence[Source]
    steps: Sequence[StepRecord]
    prompts: PartStore


def open_turns(questions: Sequence[Question]) -> list[OpenTurn | None]:
    """Store each question, and read the conversation that led to it.

    No two may be of one session. None means that the session belongs to another user.
    """
    with transaction.atomic(), connection.cursor() as cursor:
        sessions = claim_sessions(cursor, [q.caller for q in questions], new_turns=1)
        asked = {session: q for session, q in zip(sessions, questions, strict=True) if session}
        going_on = {s.id: q.window_turns for s, q in asked.items() if s.turn_count > 1}
        earlier, now = _read_windows(cursor, going_on), timezone.now()
        turns = [
            NewTurn(s.id, s.turn_count, q.agent, q.text, "", Status.RUNNING, now)
            for s, q in asked.items()
        ]
        opened = {
            session: _opened(pk, session, earlier.get(session.id, []), q)
            for (session, q), pk in zip(asked.items(), add_turns(cursor, turns), strict=True)
        }
    return [opened[session] if session else None for session in sessions]


def add_turns(cursor: CursorWrapper, turns: Sequence[NewTurn]) -> list[int]:
    """Their sessions are claimed. Returns their ids."""
    times = {time: moment(time) for time in {turn.time for turn in turns}}
    rows = insert(
        cursor,
        "history_turn"
        " (session_id, number, agent, question, answer, status, started_at, updated_at)",
        [
            (session_id, n, agent, storable(q), storable(a), status.value, times[at], times[at])
            for session_id, n, agent, q, a, status, at in turns
        ],
        "RETURNING session_id, number, id",
    )
    ids = {(session_id, number): pk for session_id, number, pk in rows}
    return [ids[turn.session_id, turn.number] for turn in turns]


def _opened(turn_id: int, session: Claimed, earlier: list[Exchange], asked: Question) -> OpenTurn:
    chars = asked.window_chars
    if not session.has_uploads:
        return OpenTurn(turn_id, session.id, session.turn_count, fit_window(earlier, chars=chars))
    # A question that overtook this one has taken its files too.
    (uploads.waiting(session.id) | Upload.objects.filter(pk__in=asked.files)).update(turn=turn_id)
    earlier, new, others = files_for(session.id, earlier, chars=chars)
    window = fit_window(earlier, chars=chars)
    return OpenTurn(turn_id, session.id, session.turn_count, window, new, others)


def _read_windows(cursor: CursorWrapper, sizes: Mapping[int, int]) -> dict[int, list[Exchange]]:
    windows: dict[int, list[Exchange]] = {session_id: [] for session_id in sizes}
    latest = (
        "SELECT * FROM (SELECT number, id, session_id, question, answer, skill, sources"
        " FROM history_turn WHERE session_id = %s AND status <> 'running' AND answer <> ''"
        " ORDER BY number DESC LIMIT %s) AS latest"
    )
    if sizes:
        values = [value for pair in sizes.items() for value in pair]
        cursor.execute(" UNION ALL ".join([latest] * len(sizes)), values)
        for number, pk, session_id, question, answer, skill, sources in sorted(cursor.fetchall()):
            # As links, since the next turn gives the same ids to other sources.
            answer = with_links(answer, stored_sources(sources), pk)
            windows[session_id].append(Exchange(question, answer, skill, (), number))
    return windows


def store_outcomes(outcomes: Sequence[Outcome]) -> list[None]:
    """Store how turns ended or, with no steps, how far they have got.

    Safe to repeat, and passes over a turn that was erased meanwhile.
    """
    now = moment(timezone.now())
    with transaction.atomic(), connection.cursor() as cursor:
        marks = ", ".join(["(%s, %s, %s, %s, %s, CAST(%s AS integer), %s)"] * len(outcomes))
        cursor.execute(
            "UPDATE history_turn SET status = column2, answer = column3, error = column4,"
            " skill = column5, first_token_ms = column6, sources = column7, filed = FALSE,"
            " updated_at = %s"
            f" FROM (VALUES {marks}) AS outcome WHERE id = column1"
            " AND NOT EXISTS (SELECT 1 FROM history_step WHERE turn_id = column1) RETURNING id",
            [now, *(value for outcome in outcomes for value in _turn_row(outcome))],
        )
        stored = {turn_id for (turn_id,) in cursor.fetchall()}
        kept = [outcome for outcome in outcomes if outcome.turn_id in stored and outcome.steps]
        parts = {key: part for outcome in kept for key, part in outcome.prompts.parts.items()}
        insert(
            cursor,
            "history_promptpart (digest, session_id, text)",
            [(key, owner, storable(text)) for key, (owner, text) in sorted(parts.items())],
            "ON CONFLICT DO NOTHING",
        )
        insert(
            cursor,
            "history_step (turn_id, kind, name, data, duration_ms, input_tokens, output_tokens)",
            [_step_row(outcome.turn_id, step) for outcome in kept for step in outcome.steps],
        )
    return [None] * len(outcomes)


def _turn_row(o: Outcome) -> tuple[Any, ...]:
    said = (storable(o.answer), storable(o.error))
    sources = storable_json(o.sources) if o.sources else ""
    return (o.turn_id, o.status.value, *said, o.skill, o.first_token_ms, sources)


def _step_row(turn_id: int, step: StepRecord) -> tuple[Any, ...]:
    what = (step.kind.value, storable(step.name), storable_json(step.data))
    return (turn_id, *what, step.duration_ms, step.input_tokens, step.output_tokens)
