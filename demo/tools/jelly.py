"""Jellies, the reward that converts to Monimoney. The holding is the sum of the history."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from demo.common import Data, Integer, empty_unless, record
from demo.dates import THIS_MONTH, TODAY, Month, month_of
from demo.tools.bingo import BINGO_JELLIES
from demo.tools.missions import MISSIONS
from demo.tools.monischool import JELLIES_PER_ANSWER, QUIZZES
from demo.tools.walking import GOAL_DAYS, JELLIES_PER_DAY
from skills.tools import Notice, ToolError, tool

WON_PER_JELLY = 10
NORMAL, SPECIAL = "일반", "스페셜"


@dataclass(frozen=True)
class Entry:
    date: date
    reason: str
    count: int
    kind: str = NORMAL


INVESTMENT = Entry(date(2026, 6, 25), "젤리 투자", -10)
EXCHANGE = Entry(date(2026, 6, 30), "모니머니 교환", -6)
HISTORY = (
    INVESTMENT,
    EXCHANGE,
    Entry(date(2026, 6, 30), "빙고 완성", BINGO_JELLIES),
    Entry(date(2026, 6, 30), "6월 기상 챌린지 성공", 1, SPECIAL),
    Entry(date(2026, 7, 3), "출석 이벤트", 1, SPECIAL),
    *(Entry(day, "걷기 미션", JELLIES_PER_DAY) for day in GOAL_DAYS),
    *(
        Entry(quiz.answered_on, f"모니스쿨 {quiz.session}교시 정답", JELLIES_PER_ANSWER)
        for quiz in QUIZZES
        if quiz.answered_on and quiz.correct
    ),
    *(
        Entry(mission.achieved_on, f"이달의 미션: {mission.name}", mission.jellies)
        for mission in MISSIONS
        if mission.achieved_on
    ),
)
HOLDING = sum(entry.count for entry in HISTORY)
INVESTMENT_VALUE = 104


@tool(read_only=True)
def jelly_balance_inquiry() -> Data:
    """Get how many jellies the customer holds, normal and special."""
    special = sum(entry.count for entry in HISTORY if entry.kind == SPECIAL)
    return {"as_of": TODAY, "total": HOLDING, "normal": HOLDING - special, "special": special}


@tool(read_only=True)
def jelly_level_inquiry() -> Data:
    """Get the customer's jelly level and the won of Monimoney that one jelly converts to."""
    return {
        "level": 3,
        "grade": "실버",
        "conversion_rate": WON_PER_JELLY,
        "mission_bonus": "이달의 미션을 모두 달성하면 다음 달 레벨이 한 단계 오릅니다.",
        "mydata_bonus": "마이데이터 연결을 유지하는 동안 레벨이 내려가지 않습니다.",
    }


def _count_to_exchange(count: int | None) -> int:
    if count is None:
        return HOLDING
    if not 1 <= count <= HOLDING:
        raise ToolError("K400", f"젤리는 1개부터 보유하신 {HOLDING}개까지 교환할 수 있습니다.")
    return count


def _confirm_exchange(count: int | None = None) -> str:
    count = _count_to_exchange(count)
    return f"젤리 {count}개를 모니머니 {count * WON_PER_JELLY:,}원으로 교환합니다."


@tool(confirm=_confirm_exchange)
def jelly_exchange_request(
    count: Annotated[Integer | None, Field(description="Omit to convert all")] = None,
) -> Data:
    """Convert jellies to Monimoney."""
    count = _count_to_exchange(count)
    return {
        "exchanged": count,
        "credited_monimoney": count * WON_PER_JELLY,
        "screen": "monimo://jelly/exchange",
    }


@tool(read_only=True)
def jelly_history_inquiry(year_month: Month | None = None) -> Data | Notice:
    """List the jellies earned and used in a month, by default this one."""
    month = year_month or THIS_MONTH
    entries = [entry for entry in HISTORY if month_of(entry.date) == month]
    history = [
        record(entry) | {"type": "적립" if entry.count > 0 else "사용"}
        for entry in sorted(entries, key=lambda entry: entry.date, reverse=True)
    ]
    earned = sum(entry.count for entry in entries if entry.count > 0)
    return empty_unless(
        history, {"year_month": month, "as_of": TODAY, "earned_total": earned, "history": history}
    )


@tool(read_only=True)
def jelly_investment_inquiry() -> Data:
    """Get the won put in through jelly investment, and its value now."""
    return {
        "active": True,
        "total_invested": -INVESTMENT.count * WON_PER_JELLY,
        "current_value": INVESTMENT_VALUE,
        "started_at": INVESTMENT.date,
        "as_of": TODAY,
    }
