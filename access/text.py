import csv
import io
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _csv import Reader

# The limit is the whole process's, so it is lifted once. A file's own limit bounds its cells.
csv.field_size_limit(2**31 - 1)


def decode(data: bytes, *declared: str) -> str:
    """Text from a file as people save it. An encoding that it declares is tried first."""
    from bs4 import UnicodeDammit  # Slow to import, and each upload starts a process.

    encodings = [*declared, "utf-8", "cp949", "cp1252"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup if data else ""
    return plain(text or "")


def csv_rows(text: str, separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def plain(text: str) -> str:
    """With one kind of line end, and with the Hangul that macOS takes apart put together."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
