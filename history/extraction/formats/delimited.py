"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from history.extraction.formats.tables import Cell, sheet

_EXCEL_HINT = re.compile(r"sep=(.)\n")


def read(text: str) -> str:
    csv.field_size_limit(len(text) + 1)
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max("\t;,|", key=lambda separator: _fit(text[:100_000], separator))
    try:
        return sheet(
            Cell(row, column, cell)
            for row, cells in enumerate(_rows(text, separator, strict=True))
            for column, cell in enumerate(cells)
        )
    except csv.Error:
        return text  # With its quotes out of step, any table would put cells in wrong places.


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(text: str, separator: str) -> float:
    """The share of rows that agree on a width, when split here."""
    widths = Counter(len(row) for row in _rows(text, separator, strict=False) if row)
    share = max((rows for width, rows in widths.items() if width > 1), default=0)
    # A file of one column may hold a semicolon here and there.
    return max(share / (widths.total() or 1), 0.3 if separator == "," else 0)
