"""Reads the `chat_history/DAY/SESSION/` tree that GenOS's history workflow leaves on disk."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from django.db import connection, transaction

from access.caller import Caller, checked_id
from access.errors import Refusal
from access.text import decode
from history import orders, sessions, uploads
from history.genos_docs import files_in
from history.models import Session, Turn
from history.turns import add_turns
from history.uploads import File

CHATS, LAST_UPLOAD = "chat.json", "genosuploaded.txt"


@dataclass
class Report:
    sessions: int = 0
    turns: int = 0
    known_turns: int = 0
    faults: list[str] = field(default_factory=list)


def import_tree(root: Path, caller: Caller, zone: tzinfo) -> Report:
    """A turn is known by its session and its time, so a second run adds only what is new."""
    report = Report()
    for session_id, paths in _by_session(root, report).items():
        chats: dict[datetime, tuple[Any, list[File]]] = {}
        seen: list[File] = []
        for path in paths:
            try:
                text = decode(path.read_bytes())
                if path.name.lower() == CHATS:
                    chats.update(list(_chats(text, zone)))
                else:
                    seen += files_in(text)
            except (OSError, ValueError, OverflowError, RecursionError, Refusal) as error:
                report.faults.append(f"{path}: {error}")
        if chats or seen:
            _store(caller.in_session(session_id, None), chats, seen, report)
    return report


def _by_session(root: Path, report: Report) -> dict[str, list[Path]]:
    found = defaultdict(list)
    paths = [path for path in sorted(root.rglob("*")) if path.name.lower() in (CHATS, LAST_UPLOAD)]
    if not paths:
        raise Refusal(f"There is no {CHATS} under {root}.")
    for path in paths:
        folders = (root.name, *path.relative_to(root).parent.parts)
        day = next((i for i, name in enumerate(folders) if _is_day(name)), len(folders))
        try:
            # A slash in a session's id made folders of its own.
            if (session_id := checked_id("/".join(folders[day + 1 :]))) is None:
                raise Refusal("It is not in a DAY/SESSION folder, so whose it is cannot be told.")
            found[session_id.encode().decode()].append(path)
        except (Refusal, UnicodeError) as error:
            report.faults.append(f"{path}: {error}")
    return found


def _is_day(name: str) -> bool:
    return len(name) == 10 and name[4] == name[7] == "-" and name.replace("-", "").isdecimal()


def _chats(text: str, zone: tzinfo) -> Iterator[tuple[datetime, tuple[Any, list[File]]]]:
    chats = json.loads(text)
    json.dumps(chats, ensure_ascii=False).encode()  # A lone surrogate fails here.
    if not isinstance(chats, dict) or not all(isinstance(chat, dict) for chat in chats.values()):
        raise ValueError("Expected an object of turns by their time.")
    for stamp, chat in chats.items():
        time = datetime.fromisoformat(stamp)
        files = files_in(chat.get("file_attachment"))
        # In the hour that a change of clocks repeats, a local time equals no stored one.
        yield time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC), (chat, files)


@transaction.atomic
def _store(
    caller: Caller, chats: dict[datetime, tuple[Any, list[File]]], seen: list[File], report: Report
) -> None:
    session = sessions.claim(caller)
    known: list[tuple[datetime, int, int]] = []
    if session.turn_count:
        known += Turn.objects.filter(session=session.id).values_list("started_at", "number", "pk")
    new = chats.keys() - {time for time, _number, _pk in known}
    # The conversation may have gone on here before its past was imported.
    in_order = sorted([*known, *((time, 0, 0) for time in new)])
    added, moved = [], []
    for number, (time, old_number, pk) in enumerate(in_order if new else [], start=1):
        if not pk:
            added.append(orders.as_turn(chats[time][0], session.id, number, time))
        elif number != old_number:
            moved.append(Turn(pk=pk, number=number))
    Turn.objects.bulk_update(moved, ["number"], batch_size=500)
    with connection.cursor() as cursor:
        for turn, pk in zip(added, add_turns(cursor, added), strict=True):
            uploads.attach(session.id, pk, chats[turn.time][1])
    if seen:
        uploads.keep(session.id, seen)  # So that GenOS's resending of them is not news.
    if in_order:
        Session.objects.filter(pk=session.id).update(
            turn_count=len(in_order) if new else session.turn_count,
            created_at=in_order[0][0],
            active_at=in_order[-1][0],
        )
    report.sessions += 1
    report.turns += len(new)
    report.known_turns += len(chats) - len(new)
