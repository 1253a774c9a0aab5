"""Tables from every format, as Markdown."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

LONGEST_REPEATED = 100
DITTO = "〃"

_PIPE = re.compile(r"(?<!\\)\|")
_HEADER_RULE = re.compile(r"\|( --- \|)+")


class Cell(NamedTuple):
    row: int
    column: int
    text: str
    rows: int = 1
    columns: int = 1


def markdown(cells: Iterable[Cell]) -> str:
    """A merged cell is repeated in each place that it covers, so that a row can be read alone.
    Rows and columns in which no text starts are left out."""
    filled = [cell for cell in cells if cell.text.strip()]
    rows, columns = sorted({c.row for c in filled}), sorted({c.column for c in filled})
    if len(columns) < 2:  # a frame around text
        return "".join(f"\n{cell.text.strip()}" for cell in sorted(filled)) + "\n"
    grid = [[""] * len(columns) for _ in rows]
    for cell in filled:
        text = _one_line(cell.text)
        top, left = bisect_left(rows, cell.row), bisect_left(columns, cell.column)
        if cell.rows > 1 or cell.columns > 1:
            covered = range(left, bisect_left(columns, cell.column + cell.columns))
            below = grid[top : bisect_left(rows, cell.row + cell.rows)]
            for row, column in product(below, covered) if len(covered) < len(columns) else ():
                row[column] = row[column] or (DITTO if len(text) > LONGEST_REPEATED else text)
        grid[top][left] = text
    grid.insert(1, ["---"] * len(columns))
    return "\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in grid) + "\n"


def sheet(cells: Iterable[Cell]) -> str:
    """Like `markdown`, but titles above the header become lines of their own."""
    filled = sorted(cell for cell in cells if cell.text.strip())
    widths = Counter(cell.row for cell in filled)
    header = next((row for row, width in widths.items() if width > 1), 0)
    # A lone cell further right is a header too, over a column of labels that has none.
    left = min((cell.column for cell in filled), default=0)
    top = next((c.row for c in filled if c.row >= header or c.column > left), 0)
    titles = "".join(f"{cell.text.strip()}\n" for cell in filled if cell.row < top)
    return titles.rstrip() + markdown(cell for cell in filled if cell.row >= top)


def _one_line(text: str) -> str:
    lines = text.strip().splitlines()
    if len(lines) > 1:
        lines = [line.strip() for line in lines if line.strip() and not _HEADER_RULE.match(line)]
    text = "<br>".join(lines)
    return _PIPE.sub(r"\\|", text) if "|" in text else text
