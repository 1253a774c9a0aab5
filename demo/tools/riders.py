"""The temporary-driver rider, which lets anyone drive the customer's car for some days."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from demo.common import Data
from demo.dates import TODAY, Span, add_months, parse_day
from demo.tools.insurance import CAR, SOLD_CAR
from skills.tools import ToolError, tool

WON_PER_DAY = 3_800
POLICY_ENDS = add_months(CAR.signed_at, 12) - timedelta(1)
RIDERS = (
    (CAR, Span(date(2026, 5, 2), date(2026, 5, 5))),
    (SOLD_CAR, Span(date(2025, 10, 4), date(2025, 10, 8))),
)

# Not `Day`, which looks back in time and fails with the gate's code instead of the rider's.
RiderDay = Annotated[str, Field(description="YYYY-MM-DD, or as said: 내일, 8월 1일")]


@tool(read_only=True)
def temp_driver_inquiry() -> Data:
    """List the customer's active and past temporary-driver riders."""
    active: list[Data] = []
    history: list[Data] = []
    for contract, span in RIDERS:
        rows, status = (history, "종료") if span.end < TODAY else (active, "적용 중")
        rows.append(
            {
                "contract_id": contract.contract_id,
                "start": span.start,
                "end": span.end,
                "status": status,
            }
        )
    return {"has_active": bool(active), "active": active, "history": history}


def _quote(start_date: str, end_date: str) -> Data:
    try:
        start = parse_day(start_date, onward_from=TODAY)
        span = Span(start, parse_day(end_date, onward_from=start))
    except ValueError as error:
        raise ToolError("TD400", str(error)) from error
    if span.start < TODAY:
        raise ToolError("TD400", f"시작일은 오늘({TODAY})보다 앞설 수 없습니다.")
    if span.end < span.start:
        raise ToolError("TD400", f"종료일({span.end})이 시작일({span.start})보다 앞섭니다.")
    if span.end > POLICY_ENDS:
        raise ToolError(
            "TD400", f"종료일({span.end})이 자동차보험 만기일({POLICY_ENDS})보다 늦습니다."
        )
    days = len(span.days)
    return {"start": span.start, "end": span.end, "days": days, "premium": days * WON_PER_DAY}


def _confirm_rider(start_date: str, end_date: str) -> str:
    terms = "{start}부터 {end}까지 {days}일간 {premium:,}원".format_map(
        _quote(start_date, end_date)
    )
    return f"{CAR.title}의 임시운전자 특약에 {terms}으로 가입합니다."


@tool(confirm=_confirm_rider)
def temp_driver_apply(start_date: RiderDay, end_date: RiderDay) -> Data:
    """Buy the temporary-driver rider for a range of days that includes both ends."""
    return {"contract": CAR.title, **_quote(start_date, end_date), "applied": True}
