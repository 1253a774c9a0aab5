"""The two trips to the database that every turn makes, and the signs of life between them.

The trips are plain SQL, the same on SQLite and PostgreSQL: built through the ORM, these few
statements cost more CPU than relaying the whole answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.utils import timezone
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from history.models import Status, StepKind
from history.prompts import PartStore
from history.window import Exchange, fit_window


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


def open_turn(
    *, caller: Caller, agent: str, question: str, window_turns: int, window_chars: int
) -> OpenTurn:
    """Store the question, and read the conversation that led to it."""
    now = _now()
    with transaction.atomic(), connection.cursor() as cursor:
        session_id = _claim_session(cursor, caller, now)
        cursor.execute(
            "SELECT question, answer, skill FROM history_turn"
            " WHERE session_id = %s AND status <> 'running' AND answer <> ''"
            " ORDER BY id DESC LIMIT %s",
            [session_id, window_turns],
        )
        earlier = [Exchange(*row) for row in reversed(cursor.fetchall())]
        cursor.execute(
            "INSERT INTO history_turn"
            " (session_id, agent, question, answer, status, error, skill, started_at, updated_at)"
            " VALUES (%s, %s, %s, '', 'running', '', '', %s, %s) RETURNING id",
            [session_id, agent, question, now, now],
        )
        turn_id = cursor.fetchone()[0]
    return OpenTurn(turn_id, session_id, fit_window(earlier, chars=window_chars))


def _claim_session(cursor: CursorWrapper, caller: Caller, now: Any) -> int:
    """Find or make the session. Its row stays locked, which puts its turns in one order.

    The first user to speak in a session owns it from then on.
    """
    user_id = None
    if caller.user is not None:
        cursor.execute(
            "INSERT INTO access_enduser (client_id, external_id) VALUES (%s, %s)"
            " ON CONFLICT (client_id, external_id) DO UPDATE SET client_id = excluded.client_id"
            " RETURNING id",
            [caller.client_id, caller.user],
        )
        user_id = cursor.fetchone()[0]
    cursor.execute(
        "INSERT INTO history_session (client_id, external_id, user_id, created_at, active_at)"
        " VALUES (%s, %s, %s, %s, %s) ON CONFLICT (client_id, external_id) DO UPDATE"
        " SET active_at = excluded.active_at,"
        " user_id = COALESCE(history_session.user_id, excluded.user_id)"
        " RETURNING id, user_id",
        [caller.client_id, caller.session, user_id, now, now],
    )
    session_id, owner_id = cursor.fetchone()
    if owner_id != user_id:
        raise Refusal(_("This conversation belongs to another user."), status=403)
    return int(session_id)


def close_turn(
    *,
    turn_id: int,
    status: Status,
    answer: str,
    error: str,
    skill: str,
    first_token_ms: int | None,
    steps: Sequence[StepRecord],
    prompts: PartStore,
) -> None:
    """Store the outcome. Safe to repeat, and does nothing if the session was erased meanwhile."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            "UPDATE history_turn SET status = %s, answer = %s, error = %s, skill = %s,"
            " first_token_ms = %s, updated_at = %s"
            " WHERE id = %s AND NOT EXISTS (SELECT 1 FROM history_step WHERE turn_id = %s)",
            [
                status.value,
                _text(answer),
                _text(error),
                skill,
                first_token_ms,
                _now(),
                *[turn_id] * 2,
            ],
        )
        if not cursor.rowcount:
            return
        _insert(
            cursor,
            "history_promptpart (digest, session_id, text)",
            # In one order, or two turns with the same new parts could deadlock.
            [(key, owner, _text(text)) for key, (owner, text) in sorted(prompts.parts.items())],
        )
        _insert(
            cursor,
            "history_step (turn_id, kind, name, data, duration_ms, input_tokens, output_tokens)",
            [
                (
                    turn_id,
                    step.kind.value,
                    _text(step.name),
                    _json(step.data),
                    step.duration_ms,
                    step.input_tokens,
                    step.output_tokens,
                )
                for step in steps
            ],
        )


def checkpoint_turns(answers: Mapping[int, str]) -> None:
    """Keep the text so far of running turns, in case this process dies."""
    now = _now()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE history_turn SET answer = %s, updated_at = %s"
            " WHERE id = %s AND status = 'running'",
            [(_text(answer), now, turn_id) for turn_id, answer in answers.items()],
        )


def _insert(cursor: CursorWrapper, target: str, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        marks = ", ".join(["(" + ", ".join(["%s"] * len(rows[0])) + ")"] * len(rows))
        values = [value for row in rows for value in row]
        cursor.execute(f"INSERT INTO {target} VALUES {marks} ON CONFLICT DO NOTHING", values)


def _now() -> Any:
    return connection.ops.adapt_datetimefield_value(timezone.now())


def _text(text: str) -> str:
    # Models and tools can emit NUL, which PostgreSQL cannot store.
    return text.replace("\0", "\ufffd")


def _json(value: Any) -> str:
    # Escaped backslashes step aside first, so that only a real NUL is replaced.
    encoded = msgspec.json.encode(value).decode().replace("\\\\", "\0")
    return encoded.replace("\\u0000", "\ufffd").replace("\0", "\\\\")
