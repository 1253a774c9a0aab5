"""The three orders by which a Flowise flow keeps its own history here.

Replies, their English messages included, are those of the GenOS workflow that this stands in for.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any
from xml.sax.saxutils import quoteattr

from django.db import connection, transaction
from django.utils import timezone

from access.caller import Caller
from access.errors import Refusal
from history import sessions, uploads
from history.citations import stored_sources, with_links
from history.genos_docs import FILE_ERROR, NO_FILE, TOO_LARGE, UNNAMED, as_text, files_in
from history.models import Status
from history.turns import NewTurn, add_turns
from history.window import CUT_MARK, Attachment, Exchange, fit_window

AGENT = "flowise"
DEFAULT_WINDOW = 3
_TIMESTAMP_CHARS, _NULL_CHARS = 26, 4
_MOST = 10**9

Order = Mapping[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Chat(Exchange):
    """Its files are one text, as the flow wrote them."""

    time: datetime
    is_unanswered: bool


def carry_out(caller: Caller, order: Order) -> Any:
    name = order.get("order") or ""
    if name not in ("write", "read", "check_genosUploaded"):
        known = "'write', 'read', or 'check_genosUploaded'"
        return error(f"Invalid order: {str(name)[:100]}. Must be {known}")
    if caller.session is None:
        return error("session_id is missing or empty")
    try:
        return {"write": _write, "read": _read}.get(name, _check)(caller, order)
    except Refusal as refusal:
        if refusal.status == 403:
            raise
        return FILE_ERROR if name == "check_genosUploaded" else error(refusal.message)


def error(message: str) -> dict[str, str]:
    return {"status": "error", "message": message}


def as_turn(chat: Order, session_id: int, number: int, time: datetime) -> NewTurn:
    question, answer = chat.get("question"), chat.get("answer")
    status = Status.FAILED if answer is None else Status.ANSWERED
    return NewTurn(session_id, number, AGENT, as_text(question), as_text(answer), status, time)


def _check(caller: Caller, order: Order) -> str:
    content = order.get("genosUploaded")
    if not isinstance(content, str | None):
        return FILE_ERROR
    if not (files := files_in(content)):
        return NO_FILE
    with transaction.atomic():
        session = sessions.claim(caller)
        new = uploads.keep(session.id, [file for file in files if not file.is_too_large])
    if not new:
        return TOO_LARGE if any(file.is_too_large for file in files) else NO_FILE
    markup = "".join(file.markup for file in new)
    return markup if len(new) == len(files) else markup.strip()


def _write(caller: Caller, order: Order) -> dict[str, Any]:
    files = files_in(order.get("file_content"))
    for file in files:
        if file.is_too_large:
            raise uploads.too_large(file)
    with transaction.atomic(), connection.cursor() as cursor:
        session = sessions.claim(caller, new_turns=1)
        now = timezone.now()  # With the session locked, so that times rise as the turns do.
        [turn_id] = add_turns(cursor, [as_turn(order, session.id, session.turn_count, now)])
        uploads.attach(session.id, turn_id, files)
    return {"status": "success", "message": "Chat history saved", "timestamp": _timestamp(now)}


def _timestamp(time: datetime) -> str:
    local = timezone.localtime(time if time.tzinfo else time.replace(tzinfo=UTC))
    return local.replace(tzinfo=None).isoformat(timespec="microseconds")


def _number(order: Order, name: str) -> int | None:
    """Flows send numbers as strings, and null or "" for what they leave out."""
    given = order.get(name)
    try:
        return None if given is None or given == "" else max(-1, min(int(float(given)), _MOST))
    except (TypeError, ValueError, OverflowError):
        raise Refusal(f"{name} must be a number") from None


def _read(caller: Caller, order: Order) -> dict[str, Any]:
    wanted, limit = _number(order, "read_window_size"), _number(order, "chat_length")
    wanted = DEFAULT_WINDOW if wanted is None else wanted
    chars = _MOST if limit is None else max(limit, 0)
    if not sessions.speaks_for_all(caller):
        sessions.find(caller)  # Refuses another user's.
    latest = _latest(caller, max(0, min(wanted, chars // _TIMESTAMP_CHARS)), chars)
    window = fit_window(latest, chars=chars, size=_size)
    total = sum(map(_size, window))
    reply = {
        "status": "success",
        "message": "No chats within limit",
        "recent_chats": list(map(_as_json, window)),
        "final_window_size": len(window),
        "total_length": total,
    }
    if window:
        shown = "no limit" if limit is None else limit
        reply["message"] = f"Retrieved {len(window)} chats ({total}/{shown})"
        reply |= {"requested_window_size": wanted, "character_limit": limit}
    return reply


def _size(chat: _Chat) -> int:
    return _TIMESTAMP_CHARS + len(chat) + _NULL_CHARS * ((not chat.files) + chat.is_unanswered)


def _as_json(chat: _Chat) -> dict[str, Any]:
    attachment = None
    for file in chat.files:
        is_cut = len(CUT_MARK) < len(file.text) < file.length
        attachment = file.text[: -len(CUT_MARK)] + CUT_MARK if is_cut else file.text
    return {
        "timestamp": _timestamp(chat.time),
        "question": chat.question,
        "file_attachment": attachment,
        "answer": None if chat.is_unanswered else chat.answer,
    }


def _latest(caller: Caller, count: int, chars: int) -> list[_Chat]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT turn.*, name, opening, SUBSTR(text, 1, %s), closing, length"
            " FROM (SELECT number, id, question, answer, sources, status, started_at"
            " FROM history_turn WHERE status <> 'running' AND session_id ="
            " (SELECT id FROM history_session WHERE client_id = %s AND external_id = %s)"
            " ORDER BY number DESC LIMIT %s) AS turn"
            " LEFT JOIN history_upload AS upload ON upload.turn_id = turn.id"
            " LEFT JOIN history_uploadcontent ON upload_id = upload.id"
            " ORDER BY number, upload.id",
            [chars, caller.client_id, caller.session, count],
        )
        rows = cursor.fetchall()
    chats = []
    for (_number, pk, question, answer, sources, status, time), joined in groupby(
        rows, lambda row: row[:7]
    ):
        files = [_as_markup(*row[7:]) for row in joined if row[7] is not None]
        text, length = "".join(f.text for f in files), sum(f.length for f in files)
        chats.append(
            _Chat(
                question,
                with_links(answer, stored_sources(sources), pk),
                files=[Attachment(0, "", text, length)] if files else [],
                time=time,
                is_unanswered=not answer and status != Status.ANSWERED,
            )
        )
    return chats


def _as_markup(name: str, opening: str, text: str, closing: str, length: int) -> Attachment:
    if not opening and name != UNNAMED:  # It came as a file, over REST.
        opening, closing = f"<doc file_name={quoteattr(name)}>", "</doc>"
    return Attachment(0, name, opening + text + closing, len(opening + closing) + length)
