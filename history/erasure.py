"""Erasing conversations and people. All that is theirs hangs from one row, so it is a cascade."""

from datetime import datetime

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from access.models import EndUser
from history.models import Note, PromptPart, Session, Status, Step, StepKind, Turn, Upload
from history.prompts import digests_in

BATCH = 100  # A long transaction would stall every turn on SQLite.


def erase_sessions(sessions: QuerySet[Session]) -> int:
    count = 0
    while ids := list(sessions.order_by().values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            count += _erase(sessions.filter(pk__in=ids))
    transaction.on_commit(_empty_the_log)
    return count


def erase_users(users: QuerySet[EndUser]) -> int:
    count = 0
    while ids := list(users.order_by().values_list("pk", flat=True)[:BATCH]):
        erase_sessions(Session.objects.filter(user__in=users.filter(pk__in=ids)))
        with transaction.atomic():
            _lock(EndUser.objects.filter(pk__in=ids))
            # Asked again, since one of them may have come back meanwhile.
            ids = list(users.filter(pk__in=ids).values_list("pk", flat=True))
            batch = EndUser.objects.filter(pk__in=ids)
            _erase(Session.objects.filter(user__in=batch))  # one that began just now
            count += batch.delete()[1].get(EndUser._meta.label, 0)
    transaction.on_commit(_empty_the_log)
    return count


def _lock(rows: QuerySet[Session] | QuerySet[Turn] | QuerySet[EndUser]) -> list[int]:
    """Or a turn could add a row while the cascade is being gathered."""
    return list(rows.select_for_update(of=["self"]).order_by("pk").values_list("pk", flat=True))


def _erase(sessions: QuerySet[Session]) -> int:
    ids = _lock(sessions)
    _lock(Turn.objects.filter(session__in=ids, status=Status.RUNNING))
    Session.objects.filter(pk__in=ids).delete()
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
        with transaction.atomic():
            _lock(Session.objects.filter(pk=session_id))
            _lock(Turn.objects.filter(session=session_id, status=Status.RUNNING))
            old.filter(session=session_id).delete()
            _forget_unused_parts(session_id)
    Upload.objects.filter(turn=None, created_at__lt=cutoff).delete()
    has = [Exists(model.objects.filter(user=OuterRef("pk"))) for model in (Session, Note)]
    erase_users(EndUser.objects.filter(~has[0], ~has[1], confirmation=None))


def _forget_unused_parts(session_id: int) -> None:
    calls = Step.objects.filter(turn__session=session_id, kind=StepKind.MODEL)
    unused = set(PromptPart.objects.filter(session=session_id).values_list("pk", flat=True))
    for data in calls.values_list("data", flat=True).iterator():
        unused.difference_update(digests_in(data["prompt"]))
    for digest in unused:
        PromptPart.objects.filter(pk=digest).delete()
