"""The MyData overview, added up from the other areas."""

from demo.common import Data
from demo.tools import accounts, jelly, monimoney, securities
from skills.tools import tool


@tool(read_only=True)
def asset_summary_inquiry() -> Data:
    """Get the customer's total assets by class, and what the assets tab offers."""
    breakdown = {
        "계좌": sum(account.balance for account in accounts.ACCOUNTS),
        "투자": securities.INVESTMENTS + jelly.INVESTMENT_VALUE,
        "연금": sum(securities.RETIREMENT_PLANS.values()),
        "모니머니": monimoney.BALANCE,
    }
    return {
        "connected": True,
        "total_asset": sum(breakdown.values()),
        "breakdown": breakdown,
        "services": ["여러 금융사의 자산 모아 보기", "소비 분석", "예산 관리", "신용점수 조회"],
        "screen": "monimo://assets",
    }
