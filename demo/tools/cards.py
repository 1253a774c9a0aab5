"""Samsung cards: purchases, the coming bill and paying it early. Other issuers are read-only."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from demo.common import Data, Won, empty_unless, matches, pick, record
from demo.dates import THIS_MONTH, TODAY, Period, Span, add_months, month_of, parse_period
from demo.tools.payments import (
    CARD_ALIASES,
    HYUNDAI,
    ID_ON,
    MONIMO_CARD,
    PAYMENTS,
    SHINHAN,
    TAPTAP,
    Payment,
    total_of,
)
from skills.tools import Notice, ToolError, tool

BILLING_DAY = 25
BILLING_CYCLE = Span(add_months(TODAY, -1).replace(day=13), TODAY.replace(day=12))


@dataclass(frozen=True)
class Card:
    card_id: str
    name: str
    masked_no: str
    billing_day: int = BILLING_DAY


CARDS = (
    Card("CARD1", TAPTAP, "****-****-****-0001"),
    Card("CARD2", ID_ON, "****-****-****-0002"),
    Card("CARD3", MONIMO_CARD, "****-****-****-0003"),
)
PURCHASES = tuple(row for row in PAYMENTS if row.method in {card.name for card in CARDS})
UNPAID = {row.tx_id: row for row in PURCHASES if row.date in BILLING_CYCLE}
BILL = total_of(list(UNPAID.values()))

TransactionIds = Annotated[list[str], Field(description="tx_id values from card_usage_inquiry")]


@tool(read_only=True)
def card_list_inquiry() -> Data:
    """List the customer's Samsung cards."""
    return {"cards": [record(card) for card in CARDS]}


@tool(read_only=True)
def card_usage_inquiry(card_name: str | None = None, period: Period | None = None) -> Data | Notice:
    """List purchases on one or all Samsung cards. The default period is the last two weeks."""
    card = None if card_name in (None, "삼성카드", "전체") else _find_card(card_name or "")
    span = parse_period(period or "최근 2주")
    found = [row for row in PURCHASES if row.date in span and (not card or row.method == card.name)]
    usage = [
        record(row, "tx_id", "date", "merchant", "amount")
        | {"status": "결제예정" if row.tx_id in UNPAID else "결제완료"}
        for row in found
    ]
    return empty_unless(
        usage,
        {
            "card": card.name if card else "전체 삼성카드",
            "period": str(span),
            "count": len(usage),
            "total": total_of(found),
            "usage": usage,
        },
    )


def _find_card(name: str) -> Card:
    card = pick(name, CARDS, lambda card: (card.card_id, card.name, *CARD_ALIASES[card.name]))
    if card is None:
        held = ", ".join(card.name for card in CARDS)
        raise ToolError("CD404", f"해당 카드를 찾지 못했습니다. 보유 카드: {held}")
    return card


@tool(read_only=True)
def card_billing_inquiry() -> Data:
    """Get the date and expected amount of the coming Samsung Card bill."""
    return {
        "billing_day": BILLING_DAY,
        "billing_date": TODAY.replace(day=BILLING_DAY),
        "expected_amount": BILL,
        "immediate_payable": BILL > 0,
    }


def _early_payment(amount: int | None, tx_ids: list[str] | None) -> tuple[int, list[Payment]]:
    """The sum to pay, and the purchases it covers when the customer chose some."""
    if tx_ids is None:
        if amount is not None and amount > BILL:
            raise ToolError("CD400", f"결제 예정 금액인 {BILL:,}원까지만 즉시결제할 수 있습니다.")
        return amount or BILL, []
    # An empty choice must not fall through to paying the whole bill.
    if amount is not None or not tx_ids:
        raise ToolError("CD400", "결제할 금액과 이용 건 가운데 한 가지를 정해 주세요.")
    if unknown := [tx_id for tx_id in tx_ids if tx_id not in UNPAID]:
        raise ToolError("CD404", f"결제 예정 내역에 없는 이용 건입니다: {', '.join(unknown)}")
    chosen = [UNPAID[tx_id] for tx_id in dict.fromkeys(tx_ids)]
    return total_of(chosen), chosen


def _confirm_payment(amount: int | None = None, tx_ids: list[str] | None = None) -> str:
    paid, chosen = _early_payment(amount, tx_ids)
    if chosen:
        listed = ", ".join(f"{row.date} {row.merchant} {row.amount:,}원" for row in chosen)
        return f"삼성카드 이용 {len(chosen)}건({listed}), 합계 {paid:,}원을 즉시결제합니다."
    share = "전액" if paid == BILL else f"{BILL:,}원 중"
    return f"삼성카드 결제 예정 금액 {share} {paid:,}원을 즉시결제합니다."


@tool(confirm=_confirm_payment)
def card_immediate_payment(amount: Won | None = None, tx_ids: TransactionIds | None = None) -> Data:
    """Pay the Samsung Card bill early: an amount, chosen purchases, or with neither all of it."""
    paid, chosen = _early_payment(amount, tx_ids)
    return {
        "mode": "건별" if chosen else "전액" if paid == BILL else "금액 지정",
        "paid_amount": paid,
        "tx_ids": [row.tx_id for row in chosen],
        "remaining_expected": BILL - paid,
        "paid_at": TODAY,
    }


@tool(read_only=True)
def other_card_usage_inquiry(
    company: Annotated[str, Field(description="The issuer, e.g. 신한카드")],
) -> Data | Notice:
    """Get this month's spending on another issuer's card, from MyData."""
    issuer = next((name for name in (SHINHAN, HYUNDAI) if matches(name[:2], company)), None)
    found = [row for row in PAYMENTS if row.method == issuer and month_of(row.date) == THIS_MONTH]
    return empty_unless(
        found,
        {
            "company": issuer or company,
            "source": "마이데이터",
            "year_month": THIS_MONTH,
            "amount": total_of(found),
            "tx_count": len(found),
            "immediate_payment_supported": False,
            "note": "타사 카드 대금은 해당 카드사 앱이나 고객센터에서 결제할 수 있습니다.",
        },
    )
