"""Spending analysis and the monthly budget."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from demo.common import Data, Won, empty_unless, matches
from demo.dates import THIS_MONTH, WEEKDAYS, Month, Span, add_months, month_of, parse_period
from demo.tools.payments import CARD_ALIASES, FOOD, PAYMENTS, Payment, total_of
from skills.tools import Notice, tool

MONTHLY_BUDGET = 1_500_000
FOOD_WORDS = (FOOD, "외식", "외식비", "음식", "식사", "밥값", "food")

Granularity = Annotated[
    Literal["monthly", "weekly"], Field(description="weekly: last week, or the last of year_month")
]


def _within(span: Span) -> list[Payment]:
    return [payment for payment in PAYMENTS if payment.date in span]


def _sums(payments: list[Payment], field: str, label: str) -> list[Data]:
    """Totals for each value of a field, largest first."""
    sums: Counter[str] = Counter()
    for payment in payments:
        if name := getattr(payment, field):
            sums[name] += payment.amount
    return [{label: name, "amount": amount} for name, amount in sums.most_common()]


def _last_week_of(month: str) -> Span:
    return parse_period("지난주" if month == THIS_MONTH else f"{month}월 마지막 주")


def _weekly(week: Span) -> Data:
    payments = _within(week)
    return {
        "period": str(week),
        "total": total_of(payments),
        "by_category": _sums(payments, "category", "category"),
        "by_day": [
            {"date": day, "weekday": weekday, "amount": total_of(_within(Span(day, day)))}
            for day, weekday in zip(week.days, WEEKDAYS, strict=True)
        ],
    }


@tool(read_only=True)
def spending_summary_inquiry(
    year_month: Month | None = None, period: Granularity | None = None
) -> Data | Notice:
    """Total a month's spending (default this month) or last week's, with breakdowns."""
    if period == "weekly":
        week = _last_week_of(year_month or THIS_MONTH)
        return empty_unless(_within(week), _weekly(week))
    month = parse_period(year_month or THIS_MONTH)
    payments = _within(month)
    before = [row for row in PAYMENTS if month_of(add_months(row.date, 1)) == month_of(month.start)]
    return empty_unless(
        payments,
        {
            "year_month": month_of(month.start),
            "total": total_of(payments),
            "prev_month_diff": total_of(payments) - total_of(before)
            if payments and before
            else None,
            "by_category": _sums(payments, "category", "category"),
            "by_card": _sums(payments, "method", "card"),
            "food_detail": _sums(payments, "cuisine", "kind"),
        },
    )


@tool(read_only=True)
def spending_by_card_inquiry(
    year_month: Month | None = None, card_name: str | None = None
) -> Data | Notice:
    """Total a month's spending for each card, largest first, or for one card."""
    month = year_month or THIS_MONTH
    payments = _within(parse_period(month))
    # Unused cards are listed at zero, since customers ask which card they did not use.
    sums = Counter(
        {
            card: total_of([payment for payment in payments if payment.method == card])
            for card, aliases in CARD_ALIASES.items()
            if payments and matches(card_name, card, *aliases)
        }
    )
    by_card = [{"card": card, "amount": amount} for card, amount in sums.most_common()]
    return empty_unless(by_card, {"year_month": month, "by_card": by_card})


@tool(read_only=True)
def spending_category_inquiry(
    year_month: Month | None = None, period: Granularity | None = None, category: str | None = None
) -> Data | Notice:
    """Rank a month's or last week's spending by category. Category 식비 adds kinds of food."""
    month = year_month or THIS_MONTH
    category = FOOD if category in FOOD_WORDS else category
    span = _last_week_of(month) if period == "weekly" else parse_period(month)
    payments = [row for row in _within(span) if matches(category, row.category)]
    data: Data = {"period": str(span)} if period == "weekly" else {"year_month": month}
    data["by_category"] = _sums(payments, "category", "category")
    if category == FOOD:
        data |= {
            "food_total": total_of(payments),
            "food_detail": _sums(payments, "cuisine", "kind"),
        }
    return empty_unless(payments, data)


@tool(read_only=True)
def budget_inquiry() -> Data:
    """Compare this month's spending with the monthly budget."""
    spent = total_of(_within(parse_period(THIS_MONTH)))
    return {
        "monthly_budget": MONTHLY_BUDGET,
        "spent": spent,
        "remaining": max(MONTHLY_BUDGET - spent, 0),
        "over": spent > MONTHLY_BUDGET,
        "diff_from_budget": spent - MONTHLY_BUDGET,
    }


def _confirm_budget(new_amount: int) -> str:
    return f"월 예산을 {MONTHLY_BUDGET:,}원에서 {new_amount:,}원으로 변경합니다."


@tool(confirm=_confirm_budget)
def budget_update(new_amount: Won) -> Data:
    """Set the monthly budget."""
    return {
        "previous_budget": MONTHLY_BUDGET,
        "new_budget": new_amount,
        "updated": True,
        "screen": "monimo://spending/budget",
    }
