"""The three orders by which a Flowise flow keeps its own history here.

Replies, their English messages included, are those of the GenOS workflow that this stands in for.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec
from django.db import connection, transaction
from django.utils import timezone

from access.caller import Caller
from access.errors import Refusal
from history import sessions, uploads
from history.citations import stored_sources, with_links
from history.genos_docs import UNNAMED, files_in
from history.models import Status
from history.turns import add_turns
from history.uploads import File
from history.window import CUT_MARK, Attachment, Exchange, fit_window

AGENT = "flowise"
DEFAULT_WINDOW = 3
NO_FILE, TOO_LARGE, FILE_ERROR = "NO_FILE_UPLOADED", "FILE_TOO_LARGE", "FILE_ERROR"
# How the flow's own functions word a failed call, which they then pass on as the file.
_FLOW_ERRORS = ("워크플로우 서버 응답 실패 (HTTP ", "서버 또는 네트워크 시스템 오류: ")
_TIMESTAMP_CHARS, _NULL_CHARS = 26, 4
_MOST = 10**9

Order = Mapping[str, Any]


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


def as_text(value: Any) -> str:
    """A flow can pass on a node's whole output."""
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()


def attached_files(content: Any) -> list[File]:
    text = as_text(content)
    is_status = text.strip() in (NO_FILE, TOO_LARGE, FILE_ERROR) or text.startswith(_FLOW_ERRORS)
    return [] if is_status else files_in(text)


def status_of(answer: Any) -> Status:
    return Status.FAILED if answer is None else Status.ANSWERED


def _check(caller: Caller, order: Order) -> str:
    content = order.get("genosUploaded")
    if not isinstance(content, str | None):
        return FILE_ERROR
    if not (files := attached_files(content)):
        return NO_FILE
    new, _refusal = uploads.keep_new(sessions.as_owner(caller), files)
    if not new:
        return TOO_LARGE if any(file.is_too_large for file in files) else NO_FILE
    markup = "".join(file.markup for file in new)
    return markup if len(new) == len(files) else markup.strip()


def _write(caller: Caller, order: Order) -> dict[str, Any]:
    files, answer = attached_files(order.get("file_content")), order.get("answer")
    for file in files:
        if file.is_too_large:
            raise uploads.too_large(file)
    with transaction.atomic(), connection.cursor() as cursor:
        session = sessions.claim(sessions.as_owner(caller), new_turns=1)
        now = timezone.now()  # With the session locked, so that times rise as the turns do.
        turn = (session, AGENT, as_text(order.get("question")), as_text(answer), status_of(answer))
        uploads.attach(session.id, add_turns(cursor, [turn], now)[session.id], files)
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
    count = min(wanted, chars // _TIMESTAMP_CHARS)
    found = sessions.find(caller)
    exchanges, facts = _latest(found[0], count, chars) if found and count > 0 else ([], {})

    def size(exchange: Exchange) -> int:
        nulls = (not exchange.files) + facts[exchange.number][1]
        return _TIMESTAMP_CHARS + len(exchange) + _NULL_CHARS * nulls

    window = fit_window(exchanges, chars=chars, size=size)
    total = sum(map(size, window))
    reply = {
        "status": "success",
        "message": "No chats within limit",
        "recent_chats": [_chat(exchange, *facts[exchange.number]) for exchange in window],
        "final_window_size": len(window),
        "total_length": total,
    }
    if window:
        shown = "no limit" if limit is None else limit
        reply["message"] = f"Retrieved {len(window)} chats ({total}/{shown})"
        reply |= {"requested_window_size": wanted, "character_limit": limit}
    return reply


def _chat(exchange: Exchange, time: datetime, unanswered: bool) -> dict[str, Any]:
    attachment = None
    for file in exchange.files:
        is_cut = len(CUT_MARK) < len(file.text) < file.length
        attachment = file.text[: -len(CUT_MARK)] + CUT_MARK if is_cut else file.text
    return {
        "timestamp": _timestamp(time),
        "question": exchange.question,
        "file_attachment": attachment,
        "answer": None if unanswered else exchange.answer,
    }


def _latest(
    session_id: int, count: int, chars: int
) -> tuple[list[Exchange], dict[int, tuple[datetime, bool]]]:
    """Exchanges with their files as one text, and by number: when, and whether unanswered."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT turn.*, name, opening, SUBSTR(text, 1, %s), closing, length"
            " FROM (SELECT number, id, question, answer, sources, status, started_at"
            " FROM history_turn WHERE session_id = %s AND status <> 'running'"
            " ORDER BY number DESC LIMIT %s) AS turn"
            " LEFT JOIN history_upload AS upload ON upload.turn_id = turn.id"
            " ORDER BY number, upload.id",
            [chars, session_id, count],
        )
        rows = cursor.fetchall()
    exchanges, facts, blocks = {}, {}, defaultdict(list)
    for number, pk, question, answer, sources, status, time, name, *file in rows:
        answer = with_links(answer, stored_sources(sources), pk)
        exchanges[number] = Exchange(question, answer, number=number)
        facts[number] = (time, not answer and status != Status.ANSWERED)
        if name is not None:
            opening, text, closing, length = file
            if not opening and name != UNNAMED:  # It came as a file, over REST.
                opening, closing = f'<doc file_name="{name}">', "</doc>"
            blocks[number].append((opening + text + closing, len(opening + closing) + length))
    for number, files in blocks.items():
        joined = Attachment(0, "", "".join(text for text, _ in files), sum(n for _, n in files))
        exchanges[number] = replace(exchanges[number], files=[joined])
    return list(exchanges.values()), facts
