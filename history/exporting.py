"""Turns as CSV or JSON Lines, a batch at a time."""

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from django.db.models import F
from django.utils import timezone

from access.personal import mask
from history import disclosures
from history.models import Disclosure, Step, Turn, Upload
from history.search import Search

BATCH = 500
HELD_AT_ONCE = 100  # turns. With the pages that its tools read, one can be 100 KB or more.
# Excel spills what a cell cannot hold into the next row, where it could start a formula.
CELL_UNITS = 32_000
COLUMNS = (
    *("id", "session", "user", "client", "number", "started_at", "agent", "skill", "status"),
    *("question", "answer", "error", "rating", "comment"),
    *("first_token_ms", "input_tokens", "output_tokens", "files"),
)

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")

Row = dict[str, Any]


def matching_turns(search: Search) -> Iterator[list[int]]:
    """Newest first."""
    before = None
    while ids := search.newest(BATCH, before=before):
        yield ids
        before = ids[-1]


def whole_sessions(search: Search) -> Iterator[list[int]]:
    """Each session that has a match, with all its turns in order."""
    before = None
    while matches := search.newest(BATCH, before=before, per_session=True):
        sessions = list(Turn.objects.filter(pk__in=matches).values_list("session", flat=True))
        turns = Turn.objects.filter(session__in=sessions).order_by("-session_id", "number")
        ids = list(turns.values_list("pk", flat=True))
        yield from (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
        before = matches[-1]


def export(batches: Iterable[list[int]], disclosure: Disclosure) -> Iterator[bytes]:
    """In the disclosure's format. Each batch is logged before it leaves."""
    is_csv = disclosure.kind == Disclosure.Kind.CSV
    if is_csv:
        yield codecs.BOM_UTF8 + _csv([COLUMNS])  # Without the BOM, Excel garbles Korean.
    for ids in batches:
        disclosures.add_rows(disclosure, ids)
        for start in range(0, len(ids), HELD_AT_ONCE):
            yield _lines(ids[start : start + HELD_AT_ONCE], is_csv, disclosure.unmasked)


def _lines(ids: list[int], is_csv: bool, unmasked: bool) -> bytes:
    rows = _rows(ids, with_steps=not is_csv)
    rows = rows if unmasked else masked(rows)
    if is_csv:
        return _csv([_cell(name, row[name]) for name in COLUMNS] for row in rows)
    return msgspec.json.Encoder().encode_lines(rows)


def _rows(ids: list[int], *, with_steps: bool) -> list[Row]:
    steps, files = defaultdict(list), defaultdict(list)
    shown = ["kind", "name", "duration_ms", "input_tokens", "output_tokens"]
    shown += ["data"] if with_steps else []
    for step in Step.objects.filter(turn__in=ids).values("turn", *shown):
        step.get("data", {}).pop("prompt", None)  # Digests mean nothing outside.
        steps[step.pop("turn")].append(step)
    for turn_id, name in Upload.objects.filter(turn__in=ids).values_list("turn", "name"):
        files[turn_id].append(name)
    own = ["id", "number", "started_at", "agent", "skill", "status", "question", "answer", "error"]
    turns = (
        Turn.objects.filter(pk__in=ids)
        .order_by()
        .values(
            *own,
            "first_token_ms",
            "session__external_id",
            "rating__score",
            user=F("session__user__external_id"),
            client=F("session__client__name"),
            comment=F("rating__comment"),
        )
    )
    rows = {}
    for turn in turns:
        row: Row = {**turn, "started_at": timezone.localtime(turn["started_at"])}
        row |= {"session": row["session__external_id"], "rating": row["rating__score"]}
        for count in ("input_tokens", "output_tokens"):
            row[count] = sum(step[count] or 0 for step in steps[row["id"]])
        row["files"] = files[row["id"]]
        rows[row["id"]] = {name: row[name] for name in COLUMNS}
        if with_steps:
            rows[row["id"]]["steps"] = steps[row["id"]]
    return [rows[pk] for pk in ids if pk in rows]


def masked(value: Any) -> Any:
    """Through and through: a tool can give a card's number as a key, or as a number."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, dict):
        return {mask(key): masked(item) for key, item in value.items()}
    if isinstance(value, int | float) and abs(value) > 1e8 and "*" in (text := mask(str(value))):
        return text
    return value


def _cell(name: str, value: Any) -> Any:
    if name == "started_at":
        return f"{value:%Y-%m-%d %H:%M:%S}"
    text = "\n".join(value) if name == "files" else value
    if not isinstance(text, str):
        return text
    if len(units := text.encode("utf-16-le")) > 2 * CELL_UNITS:
        text = units[: 2 * CELL_UNITS].decode("utf-16-le", "ignore") + "…"
    return f"'{text}" if _FORMULA_START.match(text) else text


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()
