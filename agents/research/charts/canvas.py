"""A page that grows downwards as shapes are put on it."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import accumulate

from django.template.loader import render_to_string

WIDTH = 640
MARGIN = 20
RIGHT = WIDTH - MARGIN
TEXT_SIZE = 12
TITLE_SIZE = 16
INK, MUTED, GRID, AXIS = "#111827", "#4b5563", "#e5e7eb", "#9ca3af"

NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def clean(text: str) -> str:
    return " ".join(NOT_IN_XML.sub(" ", unicodedata.normalize("NFC", text)).split())


def width_of(text: str, size: float = TEXT_SIZE) -> float:
    """A generous guess, since the font is the reader's."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in "MWmw%@…" or unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.33 if character in " .,:;'!|iljI" else 0.72 if character.isupper() else 0.6


def _fitting(text: str, room: float, size: float) -> int:
    return sum(ems * size <= room + 0.01 for ems in accumulate(map(_ems, text)))


def wrap(text: str, room: float, *, lines: int, size: float = TEXT_SIZE) -> list[str]:
    """What does not fit in so many lines gives way to an ellipsis."""
    fits = _fitting(text, room, size)
    if fits == len(text):
        return [text]
    if lines == 1:
        return [text[: _fitting(text, room - size, size)].rstrip() + "…"]
    space = text.rfind(" ", fits // 2, fits + 1)
    end = space if space > 0 else fits
    return [text[:end], *wrap(text[end:].lstrip(), room, lines=lines - 1, size=size)]


@dataclass(frozen=True)
class Shape:
    tag: str
    attributes: list[tuple[str, str]]
    text: str
    tooltip: str


@dataclass
class Canvas:
    title: str
    unit: str
    top: float = MARGIN  # where the unused part begins
    shapes: list[Shape] = field(default_factory=list)

    def __post_init__(self) -> None:
        room = RIGHT - MARGIN
        for part in wrap(self.title, room, lines=3, size=TITLE_SIZE) if self.title else []:
            self.text(MARGIN, self.top + 10, part, font_size=TITLE_SIZE, font_weight=700, fill=INK)
            self.top += 24
        if self.unit:
            self.label(MARGIN, self.top + 8, f"({self.unit})", room)
            self.top += 20
        self.top += 6

    def add(self, tag: str, *, text: str = "", tooltip: str = "", **values: float | str) -> None:
        attributes = [
            (name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 1):g}")
            for name, value in values.items()
        ]
        self.shapes.append(Shape(tag, attributes, text, tooltip))

    def text(self, x: float, middle: float, text: str, **style: float | str) -> None:
        self.add("text", text=text, tooltip="", x=x, y=middle + 4, **style)

    def label(
        self, x: float, middle: float, text: str, room: float, lines: int = 1, anchor: str = "start"
    ) -> None:
        """Text that may be too long. Once shortened, it shows in full on hover."""
        parts = wrap(text, room, lines=lines)
        tooltip = text if parts[-1].endswith("…") else ""
        for number, part in enumerate(parts):
            y = middle + 4 + 14 * (number - (len(parts) - 1) / 2)
            self.add("text", text=part, tooltip=tooltip, x=x, y=y, text_anchor=anchor)

    def rule(self, x1: float, y1: float, x2: float, y2: float, colour: str) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)

    def swatch(self, x: float, middle: float, colour: str) -> None:
        self.add("rect", x=x, y=middle - 5, width=10, height=10, rx=2, fill=colour)

    def render(self) -> str:
        page = {"canvas": self, "width": WIDTH, "height": round(self.top + MARGIN / 2)}
        style = {"size": TEXT_SIZE, "colour": MUTED}
        return render_to_string("charts/chart.svg", page | style).strip()
