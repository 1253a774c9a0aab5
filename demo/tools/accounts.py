"""The customer's in-app accounts and the interest they earn."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from demo.common import Data, NotBoolean, Won, pick, record
from demo.dates import TODAY
from skills.tools import ToolError, tool


@dataclass(frozen=True)
class Bonus:
    condition: str
    rate: float
    achieved: bool


@dataclass(frozen=True)
class Account:
    account_id: str
    bank: str
    name: str
    balance: int
    daily_interest_available: bool
    base_rate: float
    bonuses: tuple[Bonus, ...] = ()
    aliases: tuple[str, ...] = ()

    @property
    def bonus_rate(self) -> float:
        return round(sum(bonus.rate for bonus in self.bonuses if bonus.achieved), 2)

    @property
    def rate(self) -> float:
        return round(self.base_rate + self.bonus_rate, 2)

    @property
    def daily_interest(self) -> int:
        return int(self.balance * self.rate / 100 / 365)


PRIMARY = Account(
    "ACC1",
    "KB국민은행",
    "모니모 KB 매일이자 통장",
    balance=1_850_000,
    daily_interest_available=True,
    base_rate=2.0,
    bonuses=(
        Bonus("금리 챌린지: 급여 이체", 0.6, achieved=True),
        Bonus("금리 챌린지: 삼성카드 결제 계좌 등록", 0.4, achieved=True),
        Bonus("금리 챌린지: 혜택 알림 켜기", 0.2, achieved=False),
    ),
    aliases=("파킹통장", "주거래 통장", "주계좌"),
)
CMA = Account(
    "ACC2", "삼성증권", "삼성증권 CMA", 4_200_000, daily_interest_available=False, base_rate=2.5
)
ACCOUNTS = (PRIMARY, CMA)

AccountName = Annotated[str, Field(description="An account's id, name or bank")]


def find_account(wanted: str | None) -> Account:
    """The account of that name or, with none given, the primary one."""
    if wanted is None:
        return PRIMARY
    account = pick(wanted, ACCOUNTS, lambda row: (row.account_id, row.name, row.bank, *row.aliases))
    if account is None:
        held = ", ".join(account.name for account in ACCOUNTS)
        raise ToolError("A404", f"해당 계좌를 찾지 못했습니다. 연결된 계좌: {held}")
    return account


@tool(read_only=True)
def account_list_inquiry() -> Data:
    """List the customer's in-app bank accounts."""
    fields = ("account_id", "bank", "name", "daily_interest_available")
    return {"accounts": [record(account, *fields) for account in ACCOUNTS]}


@tool(read_only=True)
def account_balance_inquiry(account_id: AccountName | None = None) -> Data:
    """Get the balance of one account, or of all."""
    accounts = [find_account(account_id)] if account_id else ACCOUNTS
    return {
        "accounts": [record(account, "name", "bank", "balance") for account in accounts],
        "total_balance": sum(account.balance for account in accounts),
    }


@tool(read_only=True)
def account_interest_inquiry(
    account_id: AccountName | None = None,
    simulation_amount: Won | None = None,
    simulation_months: Annotated[int, Field(gt=0, le=600), NotBoolean] | None = None,
) -> Data:
    """Get an account's rate and the interest on its balance or a given sum (default: a month)."""
    account = find_account(account_id)
    amount, months = simulation_amount or account.balance, simulation_months or 1
    return {
        "account": account.name,
        "base_rate": account.base_rate,
        "bonus_rate": account.bonus_rate,
        "applied_rate": account.rate,
        "bonus_conditions": [record(bonus) for bonus in account.bonuses],
        "basis_amount": amount,
        "months": months,
        "expected_interest_before_tax": round(amount * account.rate / 100 * months / 12),
    }


def _daily_interest_account(account_id: str | None) -> Account:
    account = find_account(account_id)
    if not account.daily_interest_available:
        raise ToolError("A403", f"{account.name} 계좌는 매일 이자 받기 대상이 아닙니다.")
    return account


def _confirm_interest(account_id: str | None = None) -> str:
    account = _daily_interest_account(account_id)
    return f"{account.name}의 하루치 이자 {account.daily_interest:,}원을 받습니다."


@tool(confirm=_confirm_interest)
def account_interest_receive(account_id: AccountName | None = None) -> Data:
    """Collect one day's interest, by default on the primary account."""
    account = _daily_interest_account(account_id)
    return {
        "account": account.name,
        "received_interest": account.daily_interest,
        "received_at": TODAY,
        "next_available": TODAY + timedelta(1),
    }
