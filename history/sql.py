"""Plain SQL that is the same on SQLite and PostgreSQL, for the statements of every turn."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.db import connection
from django.db.backends.utils import CursorWrapper

_ROWS_A_STATEMENT = 1000


def insert(
    cursor: CursorWrapper, target: str, rows: Sequence[tuple[Any, ...]], ending: str = ""
) -> list[tuple[Any, ...]]:
    returned: list[tuple[Any, ...]] = []
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        batch = rows[start : start + _ROWS_A_STATEMENT]
        marks = ", ".join(["(" + ", ".join(["%s"] * len(rows[0])) + ")"] * len(batch))
        values = [value for row in batch for value in row]
        cursor.execute(f"INSERT INTO {target} VALUES {marks} {ending}", values)
        returned += cursor.fetchall() if "RETURNING" in ending else []
    return returned


def moment(time: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(time)


def storable(text: str) -> str:
    # Models, tools and files can hold NUL, which PostgreSQL cannot store.
    return text.replace("\0", "\ufffd")


def storable_json(value: Any) -> str:
    # Escaped backslashes step aside first, so that only a real NUL is replaced.
    encoded = msgspec.json.encode(value).decode().replace("\\\\", "\0")
    return encoded.replace("\\u0000", "\ufffd").replace("\0", "\\\\")
