"""Whose a session is, and who may reach it."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from access.models import Scope
from history.models import Session
from history.sql import insert, moment


class Claimed(NamedTuple):
    id: int
    turn_count: int
    has_uploads: bool


def another_users() -> Refusal:
    return Refusal(_("This conversation belongs to another user."), status=403)


def claim_sessions(
    cursor: CursorWrapper, callers: Sequence[Caller], *, new_turns: int, of_anyone: bool = False
) -> list[Claimed | None]:
    """Find or make each caller's session, or give None if it is another user's.

    The first user to speak in a session owns it from then on. Its row stays locked, which puts its
    turns in one order. Rows are written in sorted order, or two processes could deadlock.
    """
    now = moment(timezone.now())
    rows = insert(
        cursor,
        "access_enduser (client_id, external_id)",
        sorted({(c.client_id, c.user) for c in callers if c.user is not None}),
        "ON CONFLICT (client_id, external_id) DO UPDATE SET client_id = excluded.client_id"
        " RETURNING client_id, external_id, id",
    )
    users = {(client_id, user): pk for client_id, user, pk in rows}
    is_theirs = "history_session.user_id IS NULL OR history_session.user_id = excluded.user_id"
    rows = insert(
        cursor,
        "history_session (client_id, external_id, user_id, turn_count, created_at, active_at)",
        sorted(
            (c.client_id, c.session, users.get((c.client_id, c.user)), new_turns, now, now)
            for c in callers
        ),
        "ON CONFLICT (client_id, external_id) DO UPDATE"
        " SET active_at = excluded.active_at,"
        " user_id = COALESCE(history_session.user_id, excluded.user_id),"
        " turn_count = history_session.turn_count + excluded.turn_count"
        f" WHERE {'TRUE' if of_anyone else is_theirs}"
        " RETURNING client_id, external_id, id, turn_count,"
        " EXISTS (SELECT 1 FROM history_upload WHERE session_id = history_session.id)",
    )
    claimed = {(client_id, session): Claimed(*row) for client_id, session, *row in rows}
    return [claimed.get((caller.client_id, caller.session)) for caller in callers]


def claim(caller: Caller, *, new_turns: int = 0, in_chat: bool = False) -> Claimed:
    """Within a transaction. Raises Refusal. In chat, nobody speaks for another user."""
    of_anyone = speaks_for_all(caller) and not in_chat
    with connection.cursor() as cursor:
        [claimed] = claim_sessions(cursor, [caller], new_turns=new_turns, of_anyone=of_anyone)
    if claimed is None:
        raise another_users()
    return claimed


def speaks_for_all(caller: Caller) -> bool:
    """A key with the history scope reaches all its client's sessions, unless it names a user."""
    return caller.user is None and Scope.HISTORY in caller.scopes


def may_see(caller: Caller, owner: str | None) -> bool:
    """A session of the caller's own client, by its user."""
    return owner in (None, caller.user) or speaks_for_all(caller)


def within_reach(caller: Caller) -> QuerySet[Session]:
    sessions = Session.objects.filter(client=caller.client_id)
    if caller.user is not None:
        return sessions.filter(user__client=caller.client_id, user__external_id=caller.user)
    return sessions if speaks_for_all(caller) else sessions.filter(user=None)


def find(caller: Caller) -> tuple[int, str | None] | None:
    """The id and the owner of the caller's session, if it exists. Raises Refusal."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT session.id, owner.external_id FROM history_session AS session"
            " LEFT JOIN access_enduser AS owner ON owner.id = session.user_id"
            " WHERE session.client_id = %s AND session.external_id = %s",
            [caller.client_id, caller.session],
        )
        found: tuple[int, str | None] | None = cursor.fetchone()
    if found and not may_see(caller, found[1]):
        raise another_users()
    return found
