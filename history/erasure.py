"""Erasing conversations and people. All that is theirs hangs from one row, so it is a cascade."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from access.models import EndUser
from history.models import Note, PromptPart, Session, Status, Step, StepKind, Turn, Upload
from history.prompts import digests_in

BATCH = 100  # A long transaction would stall every turn on SQLite.
ATTEMPTS = 4


def _whole(step: Callable[[Any], int], argument: Any) -> int:
    """PostgreSQL ends a deadlock with turns that are being stored by failing one side."""
    for _ in range(ATTEMPTS - 1):
        with suppress(OperationalError, IntegrityError), transaction.atomic():
            return step(argument)
    with transaction.atomic():
        return step(argument)


def _in_batches(step: Callable[[Any], int], rows: QuerySet[Any]) -> int:
    count = 0
    while ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH]):
        count += _whole(step, rows.filter(pk__in=ids))
    transaction.on_commit(_empty_the_log)
    return count


def erase_sessions(sessions: QuerySet[Session]) -> int:
    return _in_batches(_erase_sessions, sessions)


def erase_users(users: QuerySet[EndUser]) -> int:
    erase_sessions(Session.objects.filter(user__in=users))
    return _in_batches(_erase_users, users)


def _lock(rows: QuerySet[Any]) -> list[int]:
    """Keeps new turns out, but lets one that is being stored refer to these rows and finish."""
    locked = rows.select_for_update(of=["self"], no_key=True)
    return list(locked.order_by("pk").values_list("pk", flat=True))


def _lock_sessions(sessions: QuerySet[Session]) -> list[int]:
    ids = _lock(sessions)
    _lock(Turn.objects.filter(session__in=ids, status=Status.RUNNING))
    return ids


def _erase_sessions(sessions: QuerySet[Session]) -> int:
    Session.objects.filter(pk__in=(ids := _lock_sessions(sessions))).delete()
    return len(ids)


def _erase_users(users: QuerySet[EndUser]) -> int:
    _lock(users)
    ids = list(users.values_list("pk", flat=True))  # Asked again: one may have just come back.
    _erase_sessions(Session.objects.filter(user__in=ids))
    EndUser.objects.filter(pk__in=ids).delete()
    return len(ids)


def _empty_the_log() -> None:
    """SQLite blanks what it deletes, but its write-ahead log would still hold a copy."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def erase_older_than(cutoff: datetime) -> None:
    """Old turns go also from a session that is still in use. A user with notes stays."""
    erase_sessions(Session.objects.filter(active_at__lt=cutoff))
    old = Turn.objects.filter(started_at__lt=cutoff)
    while session_id := old.order_by("started_at").values_list("session", flat=True).first():
        _whole(partial(_erase_turns, old), session_id)
    Upload.objects.filter(turn=None, created_at__lt=cutoff).delete()
    has = [Exists(model.objects.filter(user=OuterRef("pk"))) for model in (Session, Note)]
    erase_users(EndUser.objects.filter(~has[0], ~has[1], confirmation=None))


def _erase_turns(turns: QuerySet[Turn], session_id: int) -> int:
    """With the prompt parts that no other turn of the session refers to."""
    _lock_sessions(Session.objects.filter(pk=session_id))
    count = turns.filter(session=session_id).delete()[0]
    calls = Step.objects.filter(turn__session=session_id, kind=StepKind.MODEL)
    unused = set(PromptPart.objects.filter(session=session_id).values_list("pk", flat=True))
    for data in calls.values_list("data", flat=True).iterator():
        unused.difference_update(digests_in(data["prompt"]))
    for digest in unused:
        PromptPart.objects.filter(pk=digest).delete()
    return count
