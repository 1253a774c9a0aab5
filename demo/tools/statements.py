"""Account statements, which also show the bank's side of transfers and Monimoney movements."""

from dataclasses import dataclass
from datetime import date

from demo.common import Data, empty_unless, record
from demo.dates import Day
from demo.tools.accounts import CMA, PRIMARY, AccountName, find_account
from demo.tools.monimoney import MOVEMENTS
from demo.tools.transfers import TRANSFERS
from skills.tools import Notice, tool


@dataclass(frozen=True)
class Line:
    date: date
    description: str
    amount: int
    account_id: str = PRIMARY.account_id


LINES = (
    Line(date(2026, 6, 25), "급여", 3_400_000),
    Line(date(2026, 7, 6), f"{CMA.name}로 이체", -500_000),
    Line(date(2026, 7, 6), f"{PRIMARY.name}에서 이체", 500_000, CMA.account_id),
    *(
        Line(row.date, row.counterparty, row.amount if row.direction == "받음" else -row.amount)
        for row in TRANSFERS
    ),
    *(
        Line(row.date, f"모니머니 {row.type}", -row.amount)
        for row in MOVEMENTS
        if row.type != "적립"
    ),
)


@tool(read_only=True)
def account_transaction_inquiry(
    target_date: Day | None = None, account_id: AccountName | None = None
) -> Data | Notice:
    """List deposits and withdrawals, newest first, optionally for one day or account."""
    wanted = find_account(account_id).account_id if account_id else None
    rows = [
        record(line) | {"type": "입금" if line.amount > 0 else "출금"}
        for line in sorted(LINES, key=lambda line: line.date, reverse=True)
        if target_date in (None, str(line.date)) and wanted in (None, line.account_id)
    ]
    return empty_unless(rows, {"count": len(rows), "transactions": rows})
