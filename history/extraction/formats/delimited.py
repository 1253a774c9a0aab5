"""CSV and TSV."""

import csv
import re
from collections import Counter

from access.text import csv_rows
from history.extraction.formats.tables import Cell, sheet

_EXCEL_HINT = re.compile(r"sep=(.)\n")


def read(text: str) -> str:
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max("\t;,|", key=lambda separator: _fit(text[:100_000], separator))
    try:
        return sheet(
            Cell(row, column, cell)
            for row, cells in enumerate(csv_rows(text, separator, strict=True))
            for column, cell in enumerate(cells)
        )
    except csv.Error:
        return text  # With its quotes out of step, any table would put cells in wrong places.


def _fit(text: str, separator: str) -> float:
    """The share of rows that agree on a width, when split here."""
    widths = Counter(len(row) for row in csv_rows(text, separator) if row)
    share = max((rows for width, rows in widths.items() if width > 1), default=0)
    # A file of one column may hold a semicolon here and there.
    return max(share / (widths.total() or 1), 0.3 if separator == "," else 0)
