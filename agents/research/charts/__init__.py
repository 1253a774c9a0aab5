"""Bar, line and pie charts as self-contained SVG."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from agents.research.charts import plots
from agents.research.charts.canvas import Canvas, clean
from skills.tools import BadArguments

MAX_SERIES = 8
MAX_LABELS = {"bar": 60, "line": 1000, "pie": 12}
MAX_BARS = 120
MAX_TEXT_CHARS = 200
ROUNDING_PERCENT = 3
SMALLEST, LARGEST = 1e-30, 1e30

Series = Sequence[tuple[str, Sequence[float | None]]]  # names, and values with None for a gap


def draw(
    kind: Literal["bar", "line", "pie"],
    title: str,
    labels: Sequence[str],
    series: Series,
    unit: str = "",
) -> str:
    _check_shape(kind, labels, series)
    _check_values(kind, [v for _, values in series for v in values if v is not None], unit)
    if max(map(len, [title, unit, *labels, *(name for name, _ in series)])) > MAX_TEXT_CHARS:
        raise BadArguments(f"A title, label, name or unit has at most {MAX_TEXT_CHARS} characters.")

    canvas = Canvas(clean(title), clean(unit))
    table = plots.Table(
        labels=[clean(label) for label in labels],
        names=[clean(name) for name, _ in series],
        rows=[list(map(_decimal, values)) for _, values in series],
    )
    {"bar": plots.bar, "line": plots.line, "pie": plots.pie}[kind](canvas, table)
    return canvas.render()


def _decimal(value: float | None) -> Decimal | None:
    """Decimals give ticks such as 0.3 exactly. Adding zero turns -0 into 0."""
    return None if value is None else Decimal(f"{value:.15g}") + 0


def _check_shape(kind: str, labels: Sequence[str], series: Series) -> None:
    if kind not in MAX_LABELS:
        raise BadArguments("The kind of chart must be bar, line or pie.")
    if not 1 <= len(labels) <= MAX_LABELS[kind]:
        raise BadArguments(f"A {kind} chart takes 1 to {MAX_LABELS[kind]} labels.")
    if not 1 <= len(series) <= MAX_SERIES:
        raise BadArguments(f"A chart takes 1 to {MAX_SERIES} series.")
    if any(len(values) != len(labels) for _, values in series):
        raise BadArguments(f"Each series needs one value for each of the {len(labels)} labels.")
    if kind == "bar" and len(labels) * len(series) > MAX_BARS:
        raise BadArguments(f"A bar chart takes at most {MAX_BARS} bars. Try a line chart.")
    if kind == "pie" and len(series) > 1:
        raise BadArguments("A pie chart takes one series. Try a bar chart.")


def _check_values(kind: str, values: list[float], unit: str) -> None:
    if not values:
        raise BadArguments("A chart needs at least one value that is not null.")
    if not all(value == 0 or SMALLEST <= abs(value) <= LARGEST for value in values):
        raise BadArguments(f"Each value must be 0, or between {SMALLEST} and {LARGEST} in size.")
    if kind == "pie" and (min(values) < 0 or not any(values)):
        raise BadArguments("A pie chart takes no negative values, and needs one above zero.")
    # Slices are labelled with their share of the sum, which would contradict the figures given.
    if kind == "pie" and unit.strip() == "%" and abs(sum(values) - 100) > ROUNDING_PERCENT:
        raise BadArguments(
            f"A pie's percentages must add up to 100, not {sum(values):g}. "
            "Add a slice for the rest, or try a bar chart."
        )
