"""A value axis, and how numbers are written."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal

STEPS = 5


def written(value: Decimal) -> str:
    """Six digits or two decimals, whichever is more, so that a third does not run on."""
    size = value.adjusted()
    return exactly(Context(prec=max(6, size + 3) if size < 15 else 6).plus(value))


def exactly(value: Decimal) -> str:
    value = value.normalize()
    return f"{value:,f}" if -6 <= value.adjusted() < 15 else f"{value:e}"


class Scale:
    def __init__(self, values: Sequence[Decimal]) -> None:
        low, high = min(values), max(values)
        if low == high:
            low, high = (low - abs(low) / 2, high + abs(high) / 2) if low else (low, Decimal(1))
        rough = (high - low) / STEPS
        step = next(s for n in (1, 2, 5, 10) if (s := Decimal(n).scaleb(rough.adjusted())) >= rough)
        self.ticks = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def place(self, value: Decimal, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return start + float(share) * (end - start)
