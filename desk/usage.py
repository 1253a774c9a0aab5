"""Daily sums, added to as turns are filed, so that no page has to read the turns themselves."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from django.db import connection
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from desk.models import Tally
from history.models import Status, Step, StepKind
from history.sql import insert

FAILED = (Status.FAILED, Status.INTERRUPTED)
SUMS = ("turns", "errors", "routed", "no_skill", "input_tokens", "output_tokens")
BAND = 1.05  # First-token times are counted in bands of this ratio.


def count(turns: Sequence[Any], **kwargs: Any) -> None:
    new = [turn for turn in turns if not turn.was_filed]
    steps = Step.objects.filter(turn__in=new).order_by().values("turn")
    routes = Count("pk", filter=Q(kind=StepKind.ROUTE))
    sums = steps.annotate(sent=Sum("input_tokens"), written=Sum("output_tokens"), routes=routes)
    by_turn: dict[int, Any] = {row["turn"]: row for row in sums}
    added: Counter[tuple[str, str, str]] = Counter()
    for turn in new:
        day, its = str(timezone.localdate(turn.started_at)), by_turn.get(turn.pk, {})
        is_routed = bool(its.get("routes")) and turn.status == Status.ANSWERED
        amounts = {
            ("turns", ""): 1,
            ("errors", ""): turn.status in FAILED,
            ("routed", ""): is_routed,
            ("no_skill", ""): is_routed and not turn.skill,
            ("input_tokens", ""): its.get("sent"),
            ("output_tokens", ""): its.get("written"),
            ("skill", turn.skill): bool(turn.skill),
        }
        if turn.first_token_ms is not None:
            amounts["first_token", str(round(math.log(max(turn.first_token_ms, 1), BAND)))] = 1
        for (measure, key), amount in amounts.items():
            added[measure, day, key] += amount or 0
    with connection.cursor() as cursor:
        insert(
            cursor,
            'desk_tally (measure, day, "key", amount)',
            [(*what, amount) for what, amount in added.items() if amount],
            'ON CONFLICT (measure, day, "key")'
            " DO UPDATE SET amount = desk_tally.amount + excluded.amount",
        )


@dataclass
class Usage:
    sums: Counter[str] = field(default_factory=Counter)
    bands: Counter[int] = field(default_factory=Counter)

    def first_token_ms(self, quantile: float) -> float | None:
        left = quantile * self.bands.total()
        for band, turns in sorted(self.bands.items()):
            if (left := left - turns) <= 0:
                return BAND**band
        return None

    def share(self, part: str, whole: str) -> float | None:
        return self.sums[part] / self.sums[whole] if self.sums[whole] else None


def _last(days: int) -> QuerySet[Tally]:
    today = timezone.localdate()
    return Tally.objects.filter(day__range=(today - timedelta(days - 1), today))


def by_day(days: int) -> tuple[dict[date, Usage], Usage]:
    """Each of the last days, oldest first, and all of them together."""
    daily: dict[date, Usage] = defaultdict(Usage)
    total, today = Usage(), timezone.localdate()
    rows = _last(days).filter(measure__in=[*SUMS, "first_token"])
    for measure, day, key, amount in rows.values_list("measure", "day", "key", "amount"):
        for usage in (daily[day], total):
            if key:
                usage.bands[int(key)] += amount
            else:
                usage.sums[measure] += amount
    period = [today - timedelta(back) for back in reversed(range(days))]
    return {day: daily[day] for day in period}, total


def by_skill(days: int) -> Any:
    """Rows of `key` and `turns`."""
    return _last(days).filter(measure="skill").values("key").annotate(turns=Sum("amount"))
