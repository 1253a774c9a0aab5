"""Tables that a PDF draws with ruled lines."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import pairwise, product
from typing import NamedTuple

from history.extraction.formats.pdf_layout import Box, Word, lay_out, phrases
from history.extraction.formats.tables import Cell, markdown

SLACK = 3.0  # Lines this close, in points, are one line or meet.
MOST_RULES = 1000

_AMOUNT = re.compile(r"[-+(△▲▼$₩]*\d[\d,.]*[%)원]?")

Place = tuple[int, int]


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def reaches(self, position: float) -> bool:
        return self.start - SLACK <= position <= self.end + SLACK


class Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._across, self._down = _by_position(across), _by_position(down)
        self.xs, self.ys = _edges(down, across), _edges(across, down)
        self.box = Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def divides(self, box: Box) -> bool:
        y = box.centre[1]
        crossed = self.xs[bisect(self.xs, box.left + SLACK) : bisect(self.xs, box.right - SLACK)]
        return any(_ruled(self._down, x, y) for x in crossed)

    def absorb(self, words: list[Word]) -> list[Word]:
        """Replaces the words inside the grid with one that holds the table."""
        inside = [word for word in words if self._place(word)]
        if not inside:
            return words
        self._rule_lines_of_figures(inside)
        owners, spans = self._merge_cells()
        contents = defaultdict(list)
        for word in inside:
            contents[owners[self._place(word) or (0, 0)]].append(word)
        if len(contents) < 2:
            return words
        table = markdown(Cell(*at, lay_out(held), *spans[at]) for at, held in contents.items())
        rest = [word for word in words if not self._place(word)]
        rest.insert(words.index(inside[0]), Word(table, self.box, is_table=True))
        return rest

    def _place(self, word: Word) -> Place | None:
        x, y = word.box.centre
        if self.box.left < x < self.box.right and self.box.top < y < self.box.bottom:
            return bisect(self.ys, y) - 1, bisect(self.xs, x) - 1
        return None

    def _rule_lines_of_figures(self, words: list[Word]) -> None:
        """Statements rule their columns but not their rows, which would then be one tall row."""
        contents = defaultdict(list)
        for word in words:
            contents[self._place(word) or (0, 0)].append(word)
        lines = {place: phrases(held) for place, held in contents.items()}
        for (row, column), figures in lines.items():
            labels = lines.get((row, 0), [])
            is_figures = column and all(_AMOUNT.fullmatch(line.text) for line in figures)
            if is_figures and 2 <= len(figures) <= len(labels) and len(labels) >= 3:
                for upper, lower in pairwise(labels):
                    if not upper.box.level_with(lower.box):
                        y = (upper.box.bottom + lower.box.top) / 2
                        self._across[y] = [Rule(y, self.box.left, self.box.right)]
        self.ys = sorted({*self.ys, *self._across})

    def _merge_cells(self) -> tuple[dict[Place, Place], dict[Place, tuple[int, int]]]:
        """The first place of the cell that covers each place, and each cell's height and width."""
        xs = [(a + b) / 2 for a, b in pairwise(self.xs)]
        ys = [(a + b) / 2 for a, b in pairwise(self.ys)]
        owners: dict[Place, Place] = {}
        spans = {}
        for top, left in product(range(len(ys)), range(len(xs))):
            if (top, left) in owners:
                continue
            bottom, right = top + 1, left + 1
            while (
                right < len(xs)
                and (top, right) not in owners
                and not _ruled(self._down, self.xs[right], ys[top])
            ):
                right += 1
            while bottom < len(ys) and not any(
                _ruled(self._across, self.ys[bottom], x) for x in xs[left:right]
            ):
                bottom += 1
            owners |= dict.fromkeys(product(range(top, bottom), range(left, right)), (top, left))
            spans[top, left] = bottom - top, right - left
        return owners, spans


def find_grids(boxes: list[Box]) -> list[Grid]:
    """Smallest first, so that a table inside another is read before it."""
    across = _joined([Rule(b.centre[1], b.left, b.right) for b in boxes if b.width > b.height])
    down = _joined([Rule(b.centre[0], b.top, b.bottom) for b in boxes if b.width < b.height])
    if len(across) + len(down) > MOST_RULES:
        return []
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        met = {other for other in across if other.reaches(rule.at) and rule.reaches(other.at)}
        touching = [group for group in groups if group[0] & met]
        groups = [group for group in groups if not group[0] & met]
        uprights = [rule, *(other for group in touching for other in group[1])]
        groups.append((met.union(*(group[0] for group in touching)), uprights))
    grids = [Grid(list(met), uprights) for met, uprights in groups if met]
    tables = [grid for grid in grids if len(grid.xs) > 2 and len(grid.ys) > 1]
    return sorted(tables, key=lambda grid: grid.box.width * grid.box.height)


def _joined(pieces: list[Rule]) -> list[Rule]:
    """Lines come in pieces: one for each cell, or for each dash."""
    snapped: list[Rule] = []
    for piece in sorted(pieces):
        near = snapped and piece.at - snapped[-1].at <= SLACK
        snapped.append(piece._replace(at=snapped[-1].at) if near else piece)
    rules: list[Rule] = []
    for piece in sorted(snapped):
        if rules and rules[-1].at == piece.at and rules[-1].reaches(piece.start):
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return [rule for rule in rules if rule.end - rule.start > 2 * SLACK]


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Korean tables are often open at the sides, where only the crossing lines end."""
    edges = sorted({rule.at for rule in rules})
    first, last = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [first] * (first < edges[0] - SLACK) + edges + [last] * (last > edges[-1] + SLACK)


def _by_position(rules: list[Rule]) -> dict[float, list[Rule]]:
    found = defaultdict(list)
    for rule in rules:
        found[rule.at].append(rule)
    return found


def _ruled(rules: dict[float, list[Rule]], at: float, position: float) -> bool:
    return any(rule.start <= position <= rule.end for rule in rules.get(at, ()))
