"""Daily bars, worked out here and drawn by CSS."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from django.utils.translation import gettext as _

from desk.usage import Usage

Writer = Callable[[float], str]


class Bar(NamedTuple):
    day: date
    heights: list[int]  # in thousandths of the chart; each series is drawn over the one before
    values: list[tuple[str, str]]


@dataclass(frozen=True)
class Chart:
    title: str
    headline: str
    note: str
    series: list[str]
    bars: list[Bar]
    ticks: list[str]
    tone: str
    query: str | None  # what, with a day, finds its turns


def count(value: float) -> str:
    return f"{round(value):,}"


def percent(value: float) -> str:
    return f"{round(100 * value, 1):g}%"


def duration(ms: float) -> str:
    return f"{round(ms)} ms" if ms < 1000 else f"{round(ms / 1000, 1):g} s"


def _written(value: float | None, write: Writer) -> str:
    return "–" if value is None else write(value)


def _top(highest: float, least: float) -> float:
    """A round number whose half is round too."""
    highest = max(highest, least)
    power = 10 ** math.floor(math.log10(highest))
    return float(next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= highest))


def daily_charts(days: dict[date, Usage], total: Usage) -> list[Chart]:
    def chart(
        title: str,
        write: Writer,
        series: Sequence[tuple[str, Callable[[Usage], float | None]]],
        *,
        note: str,
        headline: int = 0,
        tone: str = "",
        query: str | None = None,
    ) -> Chart:
        names = [name for name, _read in series]
        values = {day: [read(usage) for _name, read in series] for day, usage in days.items()}
        top = _top(
            max(v or 0 for row in values.values() for v in row), 0.02 if write is percent else 2
        )
        bars = [
            Bar(
                day,
                [math.ceil(1000 * (value or 0) / top) for value in row],
                [(name, _written(value, write)) for name, value in zip(names, row, strict=True)],
            )
            for day, row in values.items()
        ]
        shown, ticks = (
            _written(series[headline][1](total), write),
            [write(top), write(top / 2), "0"],
        )
        return Chart(title, shown, note, names, bars, ticks, tone, query)

    sums = total.sums
    return [
        chart(
            _("Turns a day"),
            count,
            [(_("Turns"), lambda usage: usage.sums["turns"])],
            note=_("in all"),
            query="",
        ),
        chart(
            _("Errors"),
            count,
            [(_("Errors"), lambda usage: usage.sums["errors"])],
            note=_("%(share)s of turns") % {"share": percent(total.share("errors", "turns") or 0)},
            tone="danger",
            query="status=failed&",
        ),
        chart(
            _("Share with no skill"),
            percent,
            [(_("Got no skill"), lambda usage: usage.share("no_skill", "routed"))],
            note=_("%(count)s of %(all)s routed turns")
            % {"count": count(sums["no_skill"]), "all": count(sums["routed"])},
            tone="warning",
        ),
        chart(
            _("Time to the first token"),
            duration,
            [
                (_("95th percentile"), lambda usage: usage.first_token_ms(0.95)),
                (_("Median"), lambda usage: usage.first_token_ms(0.5)),
            ],
            headline=1,
            note=_("median"),
        ),
        chart(
            _("Tokens"),
            count,
            [
                (_("Read and written"), lambda u: u.sums["input_tokens"] + u.sums["output_tokens"]),
                (_("Written"), lambda usage: usage.sums["output_tokens"]),
            ],
            note=_("in all"),
        ),
    ]
