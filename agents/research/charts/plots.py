"""Where each kind of chart puts its shapes."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from agents.research.charts.canvas import AXIS, GRID, INK, MARGIN, RIGHT, Canvas, width_of, wrap
from agents.research.charts.scale import Scale, exactly, written

COLOURS = [
    "#2563eb", "#f59e0b", "#0d9488", "#e11d48", "#7c3aed", "#84cc16",
    "#38bdf8", "#78716c", "#f472b6", "#1e3a8a", "#b45309", "#86efac",
]  # fmt: skip
PLOT_HEIGHT = 240
MOST_DOTS = 40
ZERO = Decimal(0)


@dataclass(frozen=True)
class Table:
    labels: list[str]
    names: list[str]
    rows: list[list[Decimal | None]]  # one for each series, with None for a gap

    @property
    def values(self) -> list[Decimal]:
        return [value for row in self.rows for value in row if value is not None]

    def cells(self) -> Iterator[tuple[int, int, Decimal, str]]:
        """Each value with its series, its label's position and a description."""
        for series, (name, row) in enumerate(zip(self.names, self.rows, strict=True)):
            for index, (label, value) in enumerate(zip(self.labels, row, strict=True)):
                if value is not None:
                    yield series, index, value, f"{label} {name}".strip() + f": {written(value)}"


def bar(canvas: Canvas, table: Table) -> None:
    _legend(canvas, table)
    scale = Scale([ZERO, *table.values])
    slot = (RIGHT - _left_of_plot(scale)) / len(table.labels)
    # Each bar needs its label, so the chart lies on its side when they do not all fit.
    stands = all(
        " ".join(wrap(label, slot - 4, lines=2)) == label for label in table.labels
    ) and slot >= 6 * len(table.rows)
    (_standing_bars if stands else _lying_bars)(canvas, table, scale)


def _standing_bars(canvas: Canvas, table: Table, scale: Scale) -> None:
    left, top, bottom = _grid(canvas, scale)
    slot = (RIGHT - left) / len(table.labels)
    thickness = min(slot * 0.76 / len(table.rows), 64)
    room = thickness if len(table.rows) > 1 else slot
    shows_values = _widest(table.values) <= room
    base = scale.place(ZERO, bottom, top)
    for series, index, value, tooltip in table.cells():
        x = left + slot * (index + 0.5) + thickness * (series - len(table.rows) / 2)
        end = scale.place(value, bottom, top)
        _rectangle(canvas, (x + 0.5, base), (x + thickness - 0.5, end), series, tooltip)
        if shows_values:
            y = end + (9 if value < 0 else -9)
            canvas.text(x + thickness / 2, y, written(value), text_anchor="middle", fill=INK)
    canvas.top += 12 if min(table.values) < 0 else 0
    _labels_below(canvas, {left + slot * (n + 0.5): t for n, t in enumerate(table.labels)}, slot)


def _lying_bars(canvas: Canvas, table: Table, scale: Scale) -> None:
    """Every bar shows its value, so there are no ticks."""
    room = min(max(map(width_of, table.labels)), 200)
    lines = max(len(wrap(label, room, lines=2)) for label in table.labels)
    left = MARGIN + room + 10
    # A value is written to the right of its bar, which for a negative one is past the axis.
    right = RIGHT - _widest(table.values) - 6
    base, top = scale.place(ZERO, left, right), canvas.top
    thickness = 15
    slot = max(thickness * len(table.rows), 14 * lines) + 9
    for series, index, value, tooltip in table.cells():
        y = top + slot * (index + 0.5) + thickness * (series - len(table.rows) / 2)
        end = scale.place(value, left, right)
        _rectangle(canvas, (base, y + 0.5), (end, y + thickness - 0.5), series, tooltip)
        canvas.text(max(base, end) + 6, y + thickness / 2, written(value), fill=INK)
    for index, label in enumerate(table.labels):
        canvas.label(left - 10, top + slot * (index + 0.5), label, room, lines, "end")
    canvas.top += slot * len(table.labels) + 6
    canvas.rule(base, top, base, canvas.top - 6, AXIS)


def line(canvas: Canvas, table: Table) -> None:
    _legend(canvas, table)
    scale, count = Scale(table.values), len(table.labels)
    left, top, bottom = _grid(canvas, scale)
    room = min(max(map(width_of, table.labels)), 110) + 12
    inset = max(room, (RIGHT - left) / count) / 2
    slot = (RIGHT - left - 2 * inset) / (count - 1) if count > 1 else RIGHT - left
    xs = [left + inset + slot * index for index in range(count)]

    for colour, row in zip(COLOURS, table.rows, strict=False):
        for _is_gap, run in groupby(zip(xs, row, strict=True), lambda point: point[1] is None):
            if points := [(x, scale.place(v, bottom, top)) for x, v in run if v is not None]:
                _stroke(canvas, points, colour, 2 if count <= 200 else 1.2)
    shows_values = len(table.rows) == 1 and _widest(table.values) + 4 <= min(slot, 2 * inset)
    for series, index, value, tooltip in table.cells() if count <= MOST_DOTS else []:
        y = scale.place(value, bottom, top)
        canvas.add("circle", tooltip=tooltip, cx=xs[index], cy=y, r=3, fill=COLOURS[series])
        if shows_values:
            near = table.rows[0][max(index - 1, 0) : index + 2]
            is_dip = value < statistics.mean(each for each in near if each is not None)
            # The outline keeps the figure legible where the line runs through it.
            canvas.text(
                xs[index],
                y + 13 if is_dip and y < bottom - 16 else y - 12,
                written(value),
                text_anchor="middle",
                fill=INK,
                stroke="#fff",
                stroke_width=3,
                paint_order="stroke",
            )
    every = math.ceil(room / slot)
    shown = dict(zip(xs[::every], table.labels[::every], strict=True))
    _labels_below(canvas, shown, min(slot * every, 2 * inset))


def _stroke(canvas: Canvas, points: list[tuple[float, float]], colour: str, width: float) -> None:
    if len(points) == 1:  # Between two gaps, it would not show.
        canvas.add("circle", cx=points[0][0], cy=points[0][1], r=width, fill=colour)
    else:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        canvas.add(
            "polyline",
            points=path,
            fill="none",
            stroke=colour,
            stroke_width=width,
            stroke_linejoin="round",
        )


def pie(canvas: Canvas, table: Table) -> None:
    radius, ring, row_height = 88, 52, 32
    height = max(2 * radius + ring + 8, row_height * len(table.labels))
    x, y = MARGIN + radius + ring / 2, canvas.top + height / 2
    key_left, key_top = 2 * x + 8, y - row_height * len(table.labels) / 2
    room = max(RIGHT - 78 - _widest(table.values) - key_left - 12, 60)
    total, turned, around = sum(table.values), 0.0, 2 * math.pi * radius
    for index, label in enumerate(table.labels):
        middle = key_top + row_height * (index + 0.5)
        canvas.swatch(key_left, middle, COLOURS[index])
        canvas.label(key_left + 18, middle, label, room, lines=2)
    for _, index, value, tooltip in table.cells():
        share = float(value / total)
        # A slice is one dash of a thick circle, which unlike an arc can also be the whole.
        canvas.add(
            "circle",
            tooltip=tooltip,
            cx=x,
            cy=y,
            r=radius,
            fill="none",
            stroke=COLOURS[index],
            stroke_width=ring,
            stroke_dasharray=f"{share * around:.1f} {around:.0f}",
            transform=f"rotate({360 * turned - 90:.2f} {x:g} {y:g})",
        )
        turned += share
        middle = key_top + row_height * (index + 0.5)
        if (canvas.unit, total) != ("%", 100):
            canvas.text(RIGHT - 56, middle, written(value), text_anchor="end")
        canvas.text(RIGHT, middle, f"{share:.1%}", text_anchor="end", fill=INK, font_weight=700)
    canvas.top += height + 6


def _legend(canvas: Canvas, table: Table) -> None:
    if len(table.names) == 1 and table.names[0] in canvas.title:
        return
    x: float = MARGIN
    for colour, name in zip(COLOURS, table.names, strict=False):
        room = min(width_of(name), 260)
        if x + 16 + room > RIGHT:
            x, canvas.top = MARGIN, canvas.top + 20
        canvas.swatch(x, canvas.top + 6, colour)
        canvas.label(x + 16, canvas.top + 6, name, room)
        x += room + 34
    canvas.top += 22


def _grid(canvas: Canvas, scale: Scale) -> tuple[float, float, float]:
    """Draws the value axis, and returns the plot's left, top and bottom."""
    left, top = _left_of_plot(scale), canvas.top + 16
    bottom = canvas.top = top + PLOT_HEIGHT
    for tick in scale.ticks:
        y = scale.place(tick, bottom, top)
        canvas.rule(left, y, RIGHT, y, GRID if tick else AXIS)
        canvas.text(left - 8, y, exactly(tick), text_anchor="end")
    return left, top, bottom


def _labels_below(canvas: Canvas, labels: dict[float, str], slot: float) -> None:
    lines = {x: len(wrap(label, slot - 4, lines=2)) for x, label in labels.items()}
    for x, label in labels.items():
        canvas.label(x, canvas.top + 9 + 7 * lines[x], label, slot - 4, 2, "middle")
    canvas.top += 14 + 14 * max(lines.values())


def _rectangle(
    canvas: Canvas, start: tuple[float, float], end: tuple[float, float], series: int, tooltip: str
) -> None:
    (left, right), (top, bottom) = (sorted(pair) for pair in zip(start, end, strict=True))
    width, height, colour = right - left, bottom - top, COLOURS[series]
    canvas.add("rect", tooltip=tooltip, x=left, y=top, width=width, height=height, fill=colour)


def _left_of_plot(scale: Scale) -> float:
    return MARGIN + max(width_of(exactly(tick)) for tick in scale.ticks) + 8


def _widest(values: list[Decimal]) -> float:
    return max(width_of(written(value)) for value in values)
