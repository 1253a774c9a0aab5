"""Reads the `chat_history/DAY/SESSION/` tree that GenOS's history workflow leaves on disk."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from django.db import transaction

from access.caller import Caller, checked_id
from access.errors import Refusal
from access.text import decode
from history import orders, sessions, uploads
from history.genos_docs import as_text, files_in
from history.models import Session, Turn
from history.sql import storable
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
            except (OSError, ValueError, RecursionError, Refusal) as error:
                report.faults.append(f"{path}: {error}")
        if chats or seen:
            _store(sessions.as_owner(caller.in_session(session_id, None)), chats, seen, report)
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
        yield time if time.tzinfo else time.replace(tzinfo=zone), (chat, files)


@transaction.atomic
def _store(
    caller: Caller, chats: dict[datetime, tuple[Any, list[File]]], seen: list[File], report: Report
) -> None:
    session_id = sessions.claim(caller).id
    turns = Turn.objects.filter(session=session_id)
    known = dict(turns.values_list("started_at", "pk"))
    new = sorted(chats.keys() - known.keys())
    rows = Turn.objects.bulk_create(
        Turn(
            session_id=session_id,
            agent=orders.AGENT,
            question=storable(as_text(chats[time][0].get("question"))),
            answer=storable(as_text(answer := chats[time][0].get("answer"))),
            status=orders.status_of(answer),
            started_at=time,
            updated_at=time,
            number=number,
        )
        for number, time in enumerate(new, start=len(known) + 1)
    )
    for row in rows:
        uploads.attach(session_id, row.pk, chats[row.started_at][1])
    uploads.keep(session_id, None, seen)  # So that GenOS's resending of them is not news.

    # The conversation may have gone on here before its past was imported.
    in_order = list(turns.order_by("started_at", "pk").only("number", "started_at"))
    if rows:
        moved = [Turn(pk=t.pk, number=n) for n, t in enumerate(in_order, start=1) if t.number != n]
        Turn.objects.bulk_update(moved, ["number"], batch_size=500)
        Session.objects.filter(pk=session_id).update(turn_count=len(in_order))
    if in_order:
        times = {"created_at": in_order[0].started_at, "active_at": in_order[-1].started_at}
        Session.objects.filter(pk=session_id).update(**times)
    report.sessions += 1
    report.turns += len(new)
    report.known_turns += len(chats) - len(new)
