"""Remittances to and from other people. No tool here moves money."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from demo.common import Data, empty_unless, matches, record
from demo.dates import Period, parse_period
from skills.tools import Notice, tool

Direction = Literal["보냄", "받음"]


@dataclass(frozen=True)
class Payee:
    payee: str
    bank: str
    account_no: str
    favorite: bool


@dataclass(frozen=True)
class Transfer:
    date: date
    direction: Direction
    counterparty: str
    amount: int


PAYEES = (
    Payee("엄마", "신한은행", "000-***-000001", favorite=True),
    Payee("집주인", "우리은행", "000-***-000002", favorite=True),
    Payee("이*영", "하나은행", "000-***-000003", favorite=False),
)
TRANSFERS = (
    Transfer(date(2026, 7, 7), "받음", "이*영", 32_000),
    Transfer(date(2026, 7, 5), "보냄", "엄마", 200_000),
    Transfer(date(2026, 7, 1), "보냄", "집주인", 550_000),
    Transfer(date(2026, 6, 20), "받음", "박*호", 64_000),
    Transfer(date(2026, 6, 13), "보냄", "이*영", 45_000),
    Transfer(date(2026, 6, 1), "보냄", "집주인", 550_000),
    Transfer(date(2026, 5, 8), "보냄", "엄마", 300_000),
    Transfer(date(2026, 5, 1), "보냄", "집주인", 550_000),
)


def _last_sent(payee: Payee) -> date:
    sent = (row for row in TRANSFERS if row.direction == "보냄")
    return max(row.date for row in sent if row.counterparty == payee.payee)


@tool(read_only=True)
def transfer_account_inquiry(payee_name: str | None = None) -> Data | Notice:
    """List recent and favourite payees' accounts, optionally by name."""
    accounts = [
        record(payee) | {"last_sent": _last_sent(payee)}
        for payee in sorted(PAYEES, key=_last_sent, reverse=True)
        if matches(payee_name, payee.payee)
    ]
    return empty_unless(accounts, {"accounts": accounts, "transfer_screen": "monimo://transfer"})


@tool(read_only=True)
def transfer_history_inquiry(
    period: Period | None = None, direction: Direction | None = None
) -> Data | Notice:
    """List remittances sent and received. The default period is the month up to today."""
    span = parse_period(period or "최근 1개월")
    history = [
        record(row) for row in TRANSFERS if row.date in span and direction in (None, row.direction)
    ]
    return empty_unless(
        history,
        {
            "period": str(span),
            "count": len(history),
            "history": history,
            "history_screen": "monimo://transfer/history",
        },
    )
