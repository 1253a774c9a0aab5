"""Filing a turn once it has ended: its search entry, and whatever other apps keep about it.

A periodic task does it, off the path of the turn. A page that needs the very latest files those
itself.
"""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.signals import post_delete, post_save, pre_delete
from django.dispatch import Signal, receiver

from access.personal import mask
from history import terms
from history.models import Rating, SearchEntry, Session, Status, Turn
from history.sql import insert

BATCH = 100  # A long transaction would stall every turn on SQLite.
ONE_FILER = 0x66696C65  # an advisory lock

# Sent inside the transaction with `turns`, each with its `client_id`, `score` and `was_filed`.
turns_filed = Signal()


def waiting() -> QuerySet[Turn]:
    return Turn.objects.filter(filed=False).exclude(status=Status.RUNNING).order_by("-pk")


def file_newest() -> bool:
    """One batch. True if more may be waiting."""
    ids = list(waiting().values_list("pk", flat=True)[:BATCH])
    return bool(ids) and _file(ids) > 0 and len(ids) == BATCH


def reopen_moved() -> None:
    """Entries that were copied from SQLite have no terms. The index finds those at once."""
    if connection.vendor == "postgresql":
        Turn.objects.filter(filed=True, entry__terms=terms.as_array([])).update(filed=False)


@transaction.atomic
def _file(ids: Sequence[int]) -> int:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ONE_FILER])
            free = Turn.objects.filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
            ids = list(free.order_by().values_list("pk", flat=True))
        turns = waiting().filter(pk__in=ids).defer("sources", "error")
        found = list(
            turns.annotate(
                client_id=F("session__client"),
                score=F("rating__score"),
                was_filed=Exists(SearchEntry.objects.filter(turn=OuterRef("pk"))),
            )
        )
        insert(
            cursor,
            "history_searchentry (turn_id, terms, masked)",
            [_entry(turn) for turn in found],
            "ON CONFLICT (turn_id) DO UPDATE SET terms = excluded.terms, masked = excluded.masked",
        )
    Turn.objects.filter(pk__in=[turn.pk for turn in found]).update(filed=True)
    turns_filed.send(Turn, turns=found)
    return len(ids)


def _entry(turn: Any) -> tuple[int, str, str]:
    text, found_by = f"{turn.question}\n{turn.answer}", set()
    if connection.vendor == "postgresql":
        found_by = terms.of_text(text) | terms.of_place(turn.pk, turn.started_at)
        found_by |= terms.of_facets(
            client=turn.client_id,
            agent=turn.agent,
            skill=turn.skill,
            status=turn.status,
            rating=turn.score,
        )
    masked = mask(text)
    return turn.pk, terms.as_array(found_by), "" if masked == text else masked


@receiver([post_save, post_delete], sender=Rating)
def _file_again(instance: Rating, origin: Any = None, **kwargs: Any) -> None:
    is_cascade = origin is not None and getattr(origin, "model", type(origin)) is not Rating
    if not is_cascade:
        Turn.objects.filter(pk=instance.turn_id).update(filed=False)
        # Now, or an old turn would wait behind all the newer ones.
        ids = [instance.turn_id]
        transaction.on_commit(lambda: _file(ids), robust=True)


@receiver(pre_delete, sender=Session)
def _keep_filers_out(**kwargs: Any) -> None:
    """Or one could add a row to a turn in the middle of its cascade, and fail the erasure."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock_shared(%s)", [ONE_FILER])
