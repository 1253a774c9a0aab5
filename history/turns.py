"""The two trips to the database that every turn makes.

Turns that arrive together share a trip, whose number of statements does not grow with them. The
statements are plain SQL, the same on SQLite and PostgreSQL: built through the ORM, they cost more
CPU than relaying the whole answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from access.caller import Caller
from history.models import Status, StepKind
from history.prompts import PartStore
from history.window import Exchange, fit_window

_ROWS_A_STATEMENT = 1000


@dataclass(frozen=True, slots=True)
class Question:
    caller: Caller
    agent: str
    text: str
    window_turns: int
    window_chars: int

    @property
    def session(self) -> tuple[int, str]:
        return self.caller.client_id, self.caller.session or ""


@dataclass(frozen=True, slots=True)
class OpenTurn:
    id: int
    session_id: int
    window: list[Exchange]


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
    steps: Sequence[StepRecord]
    prompts: PartStore


def open_turns(questions: Sequence[Question]) -> list[OpenTurn | None]:
    """Store each question, and read the conversation that led to it.

    No two may be of one session. None means that the session belongs to another user.
    """
    now = _now()
    with transaction.atomic(), connection.cursor() as cursor:
        sessions = _claim_sessions(cursor, questions, now)
        allowed = {sessions[q.session]: q for q in questions if q.session in sessions}
        earlier = _read_windows(cursor, allowed)
        rows = _insert(
            cursor,
            "history_turn"
            " (session_id, agent, question, answer, status, error, skill, started_at, updated_at)",
            [(key, q.agent, q.text, "", "running", "", "", now, now) for key, q in allowed.items()],
            "RETURNING session_id, id",
        )
    opened = {
        allowed[key].session: OpenTurn(
            turn_id, key, fit_window(earlier[key], chars=allowed[key].window_chars)
        )
        for key, turn_id in rows
    }
    return [opened.get(question.session) for question in questions]


def _claim_sessions(
    cursor: CursorWrapper, questions: Sequence[Question], now: Any
) -> dict[tuple[int, str], int]:
    """Find or make the sessions. Their rows stay locked, which puts their turns in one order.

    The first user to speak in a session owns it from then on. Here and below, rows are written
    in sorted order, or two processes could deadlock.
    """
    people = {(q.caller.client_id, q.caller.user) for q in questions if q.caller.user is not None}
    rows = _insert(
        cursor,
        "access_enduser (client_id, external_id)",
        sorted(people),
        "ON CONFLICT (client_id, external_id) DO UPDATE SET client_id = excluded.client_id"
        " RETURNING client_id, external_id, id",
    )
    users = {(client_id, user): pk for client_id, user, pk in rows}
    rows = _insert(
        cursor,
        "history_session (client_id, external_id, user_id, created_at, active_at)",
        sorted(
            (*q.session, users.get((q.caller.client_id, q.caller.user)), now, now)
            for q in questions
        ),
        "ON CONFLICT (client_id, external_id) DO UPDATE"
        " SET active_at = excluded.active_at, user_id = excluded.user_id"
        " WHERE history_session.user_id IS NULL OR history_session.user_id = excluded.user_id"
        " RETURNING client_id, external_id, id",
    )
    return {(client_id, session): pk for client_id, session, pk in rows}


def _read_windows(
    cursor: CursorWrapper, asked: Mapping[int, Question]
) -> dict[int, list[Exchange]]:
    windows: dict[int, list[Exchange]] = {session_id: [] for session_id in asked}
    latest = (
        "SELECT * FROM (SELECT id, session_id, question, answer, skill FROM history_turn"
        " WHERE session_id = %s AND status <> 'running' AND answer <> ''"
        " ORDER BY id DESC LIMIT %s) AS latest"
    )
    if asked:
        values = [value for key, q in asked.items() for value in (key, q.window_turns)]
        cursor.execute(" UNION ALL ".join([latest] * len(asked)), values)
        for _id, session_id, *exchange in sorted(cursor.fetchall()):
            windows[session_id].append(Exchange(*exchange))
    return windows


def store_outcomes(outcomes: Sequence[Outcome]) -> list[None]:
    """Store how turns ended or, with no steps, how far they have got.

    Safe to repeat, and passes over a turn that was erased meanwhile.
    """
    now = _now()
    with transaction.atomic(), connection.cursor() as cursor:
        marks = ", ".join(["(%s, %s, %s, %s, %s, CAST(%s AS integer))"] * len(outcomes))
        rows = [
            (o.turn_id, o.status.value, _text(o.answer), _text(o.error), o.skill, o.first_token_ms)
            for o in outcomes
        ]
        cursor.execute(
            "UPDATE history_turn SET status = column2, answer = column3, error = column4,"
            f" skill = column5, first_token_ms = column6, updated_at = %s FROM (VALUES {marks})"
            " AS outcome WHERE id = column1"
            " AND NOT EXISTS (SELECT 1 FROM history_step WHERE turn_id = column1) RETURNING id",
            [now, *(value for row in rows for value in row)],
        )
        stored = {turn_id for (turn_id,) in cursor.fetchall()}
        kept = [outcome for outcome in outcomes if outcome.turn_id in stored and outcome.steps]
        parts = {key: part for outcome in kept for key, part in outcome.prompts.parts.items()}
        _insert(
            cursor,
            "history_promptpart (digest, session_id, text)",
            [(key, owner, _text(text)) for key, (owner, text) in sorted(parts.items())],
            "ON CONFLICT DO NOTHING",
        )
        _insert(
            cursor,
            "history_step (turn_id, kind, name, data, duration_ms, input_tokens, output_tokens)",
            [_step_row(outcome.turn_id, step) for outcome in kept for step in outcome.steps],
        )
    return [None] * len(outcomes)


def _step_row(turn_id: int, step: StepRecord) -> tuple[Any, ...]:
    what = (step.kind.value, _text(step.name), _json(step.data))
    return (turn_id, *what, step.duration_ms, step.input_tokens, step.output_tokens)


def _insert(
    cursor: CursorWrapper, target: str, rows: Sequence[tuple[Any, ...]], ending: str = ""
) -> list[tuple[Any, ...]]:
    returned: list[tuple[Any, ...]] = []
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        batch = rows[start : start + _ROWS_A_STATEMENT]
        marks = ", ".join(["(" + ", ".join(["%s"] * len(rows[0])) + ")"] * len(batch))
        values = [value for row in batch for value in row]
        cursor.execute(f"INSERT INTO {target} VALUES {marks} {ending}", values)
        returned += cursor.fetchall() if "RETURNING" in ending else []
    return returned


def _now() -> Any:
    return connection.ops.adapt_datetimefield_value(timezone.now())


def _text(text: str) -> str:
    # Models and tools can emit NUL, which PostgreSQL cannot store.
    return text.replace("\0", "\ufffd")


def _json(value: Any) -> str:
    # Escaped backslashes step aside first, so that only a real NUL is replaced.
    encoded = msgspec.json.encode(value).decode().replace("\\\\", "\0")
    return encoded.replace("\\u0000", "\ufffd").replace("\0", "\\\\")
