"""Lines of text from placed words, and tables that have no ruled lines.

Words stay in the order in which the file draws them, which keeps columns of prose apart.
"""

import re
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Self

from history.extraction.formats.tables import Cell, markdown

MOST_WRAPPED_LINES = 6
SAME = 1.0  # Lengths this close, in points, are equal.

_LIST_MARK = re.compile(r"([^\w\s]|\(?\w{1,2}[.)]|[①-⑳ㅇo])\s*")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: list[tuple[float, float]]) -> Self:
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def joined(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def level_with(self, other: "Box") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared >= min(self.height, other.height) / 2

    def is_superscript_of(self, other: "Box") -> bool:
        is_higher = self.centre[1] < other.centre[1] and self.bottom > other.top + SAME
        return is_higher and self.height < other.height * 0.8

    def aligned_with(self, other: "Box") -> bool:
        left, right = self.left - other.left, self.right - other.right
        return min(abs(left), abs(right), abs(left + right) / 2) < SAME / 2

    def in_column_with(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


class Word(NamedTuple):
    text: str  # with the space that follows it
    box: Box
    is_table: bool = False


Row = list[Word]


def lay_out(words: list[Word]) -> str:
    rows = _rows(phrases(words))
    rows = [
        [_as_line(row)] if _is_justified(row, rows[max(0, r - 2) : r + 3]) else row
        for r, row in enumerate(rows)
    ]
    text, start = "", 0
    while start < len(rows):
        end = _table_end(rows, start)
        if end - start > 1:
            text += _table(rows[start:end])
        else:
            text += "\t".join(cell.text for cell in rows[start]) + "\n"
        start = end
    return text


def _is_justified(row: Row, near: list[Row]) -> bool:
    """Prose stretched to its margins has equal gaps between unequal words, and no columns."""
    widths = [cell.box.width for cell in row]
    if len(row) < 3 or max(widths) - min(widths) < 3 * SAME:
        return False
    # A table's header can have equal gaps too, but then the rows beside it do not.
    if any(_has_unequal_gaps(other) for other in near if len(other) == len(row)):
        return False
    others = [cell.box for other in near if other is not row and len(other) > 1 for cell in other]
    return not all(any(map(cell.box.aligned_with, others)) for cell in row[1:-1])


def _has_unequal_gaps(row: Row) -> bool:
    gaps = [b.box.left - a.box.right for a, b in pairwise(row)]
    return bool(gaps) and max(gaps) - min(gaps) > SAME


def _as_line(row: Row) -> Word:
    return Word(" ".join(cell.text for cell in row), reduce(Box.joined, (c.box for c in row)))


def _table_end(rows: list[Row], start: int) -> int:
    """Rows of several cells make a table. Lone cells between them belong to it, if they fit."""
    fullest, end = rows[start], start + 1
    for index in range(end, len(rows) if len(fullest) > 1 else end):
        row = rows[index]
        met = [sum(cell.box.in_column_with(other.box) for other in fullest) for cell in row]
        if len(row) == 1:
            if row[0].is_table or met[0] > 1 or index - end >= MOST_WRAPPED_LINES:
                break
        elif index > end and set(met) != {1}:
            break
        else:
            fullest, end = max(fullest, row, key=len), index + 1
    return end


def phrases(words: list[Word]) -> list[Word]:
    """Words joined up to the end of a line, or to a gap that is wider than a space can be."""
    joined: list[Word] = []
    for word in words:
        if joined and _follows(joined[-1], word):
            joined[-1] = Word(joined[-1].text + word.text, joined[-1].box.joined(word.box))
        else:
            joined.append(word)
    return [w if w.is_table else Word(" ".join(w.text.split()), w.box) for w in joined]


def _follows(phrase: Word, word: Word) -> bool:
    if phrase.is_table or word.is_table or not phrase.box.level_with(word.box):
        return False
    gap = max(word.box.left - phrase.box.right, phrase.box.left - word.box.right)
    size = max(phrase.box.height, word.box.height)
    return gap < size * (2 if _LIST_MARK.fullmatch(phrase.text) else 0.8)


def _rows(parts: list[Word]) -> list[Row]:
    rows: list[Row] = []
    for part in parts:
        _gather_row(rows, part)
        row = rows[-1] if rows else []
        if not row or part.is_table or row[-1].is_table:
            rows.append([part])
        elif part.box.left >= row[-1].box.right and any(part.box.level_with(c.box) for c in row):
            row.append(part)
        elif len(row) > 1 and part.box.left > row[-2].box.right and _wraps(row[-1], part):
            row[-1] = _stacked(row[-1], part)
        else:
            rows.append([part])
    return rows


def _gather_row(rows: list[Row], part: Word) -> None:
    """Text that goes back up and to the right shows that the last few lines were one row."""
    count = 0
    for row in reversed(rows[-MOST_WRAPPED_LINES - 1 :]):
        last = row[-1]
        if last.is_table or last.box.right > part.box.left or last.box.centre[1] < part.box.top:
            break
        count += 1
    if part.is_table or not 1 < count <= MOST_WRAPPED_LINES:
        return
    if not any(part.box.level_with(cell.box) for cell in rows[-count]):
        return
    cells: Row = []
    for cell in (cell for row in rows[-count:] for cell in row):
        if cells and cells[-1].box.in_column_with(cell.box):
            cells[-1] = _stacked(cells[-1], cell)
        else:
            cells.append(cell)
    rows[-count:] = [sorted(cells, key=lambda cell: cell.box)]


def _stacked(cell: Word, line: Word) -> Word:
    return Word(f"{cell.text}\n{line.text}", cell.box.joined(line.box))


def _wraps(cell: Word, line: Word) -> bool:
    gap = line.box.top - cell.box.bottom
    return cell.box.in_column_with(line.box) and abs(gap) < line.box.height / 2


def _table(rows: list[Row]) -> str:
    """The fullest rows say where the columns are."""
    columns = [cell.box for cell in max(rows, key=len)]
    for row in rows:
        if len(row) == len(columns):
            wider = [column.joined(cell.box) for column, cell in zip(columns, row, strict=True)]
            if all(a.right < b.left for a, b in pairwise(wider)):
                columns = wider
    for cell in (cell for row in rows for cell in row):
        if not any(cell.box.in_column_with(column) for column in columns):
            columns = sorted([*columns, cell.box])
    cells: dict[tuple[int, int], Cell] = {}
    for r, row in enumerate(rows):
        for cell in row:
            under = [c for c, column in enumerate(columns) if cell.box.in_column_with(column)] or [
                0
            ]
            text = f"{cells[r, under[0]].text} {cell.text}" if (r, under[0]) in cells else cell.text
            cells[r, under[0]] = Cell(r, under[0], text, 1, len(under))
    return markdown(cells.values())
