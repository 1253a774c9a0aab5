"""Monimoney, the prepaid balance. The balance is the sum of the history."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from demo.common import Data, Won, empty_unless, record
from demo.dates import THIS_MONTH, TODAY, Month, add_months, month_of
from demo.tools.accounts import Account, AccountName, find_account
from demo.tools.jelly import EXCHANGE, WON_PER_JELLY
from demo.tools.referrals import FRIENDS_JOINED, REWARD_PER_INVITE
from skills.tools import Notice, ToolError, tool

DAILY_WITHDRAWAL_LIMIT = 1_000_000
BALANCE_LIMIT = 2_000_000
HOLD_DAYS = 3
VALID_YEARS = 5

MovementType = Literal["적립", "충전", "출금"]


@dataclass(frozen=True)
class Movement:
    date: date
    type: MovementType
    amount: int
    reason: str


MOVEMENTS = (
    Movement(date(2026, 5, 2), "충전", 100_000, "연결 계좌에서 직접 충전"),
    Movement(date(2026, 6, 12), "출금", -20_000, "연결 계좌로 출금"),
    Movement(date(2026, 6, 18), "충전", 50_000, "연결 계좌에서 직접 충전"),
    Movement(EXCHANGE.date, "적립", -EXCHANGE.count * WON_PER_JELLY, "젤리 교환"),
    Movement(date(2026, 7, 3), "적립", 240, "6월 모니모카드 이용 적립"),
    Movement(date(2026, 7, 4), "출금", -11_000, "연결 계좌로 출금"),
    Movement(date(2026, 7, 7), "충전", 30_000, "매월 7일로 예약한 연결 계좌 자동 충전"),
    *(Movement(day, "적립", REWARD_PER_INVITE, "친구 초대 보상") for day in FRIENDS_JOINED),
)
BALANCE = sum(movement.amount for movement in MOVEMENTS)
HELD = sum(
    movement.amount
    for movement in MOVEMENTS
    if movement.type == "충전" and movement.date + timedelta(HOLD_DAYS) > TODAY
)
WITHDRAWABLE = BALANCE - HELD
HOLD_REASON = f"최근 충전한 {HELD:,}원은 충전일로부터 {HOLD_DAYS}일이 지나야 출금할 수 있습니다."


@tool(read_only=True)
def monimoney_balance_inquiry() -> Data:
    """Get the Monimoney balance in won."""
    return {"balance": BALANCE, "as_of": TODAY}


@tool(read_only=True)
def monimoney_history_inquiry(
    year_month: Month | None = None, tx_type: MovementType | None = None
) -> Data | Notice:
    """List a month's Monimoney movements (default this month) with their signed total."""
    month = year_month or THIS_MONTH
    found = [
        row for row in MOVEMENTS if month_of(row.date) == month and tx_type in (None, row.type)
    ]
    found.sort(key=lambda row: row.date, reverse=True)
    return empty_unless(
        found,
        {
            "year_month": month,
            "tx_type": tx_type,
            "total": sum(row.amount for row in found),
            "history": [record(row) for row in found],
            "list_screen": "monimo://monimoney/history",
        },
    )


@tool(read_only=True)
def monimoney_info_inquiry() -> Data:
    """Get the customer's Monimoney limits and expiry date."""
    return {
        "withdraw_limit_daily": DAILY_WITHDRAWAL_LIMIT,
        "balance_limit": BALANCE_LIMIT,
        "expiry": add_months(max(row.date for row in MOVEMENTS), 12 * VALID_YEARS),
    }


@tool(read_only=True)
def monimoney_restriction_inquiry() -> Data:
    """Say whether part of the Monimoney balance is held, why, and how much can be withdrawn."""
    return {"restricted": HELD > 0, "reason": HOLD_REASON, "available_amount": WITHDRAWABLE}


def _destination(amount: int, target_account: str | None) -> Account:
    if amount > WITHDRAWABLE:
        raise ToolError(
            "M403", f"지금 출금할 수 있는 금액은 {WITHDRAWABLE:,}원입니다. {HOLD_REASON}"
        )
    return find_account(target_account)


def _confirm_withdrawal(amount: int, target_account: str | None = None) -> str:
    account = _destination(amount, target_account)
    return f"모니머니 {amount:,}원을 출금합니다. 받는 계좌: {account.name}"


@tool(confirm=_confirm_withdrawal)
def monimoney_withdraw(amount: Won, target_account: AccountName | None = None) -> Data:
    """Withdraw Monimoney to the customer's own account, by default the primary one."""
    return {
        "withdrawn": amount,
        "target_account": _destination(amount, target_account).name,
        "remaining_balance": BALANCE - amount,
    }
