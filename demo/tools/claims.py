"""Insurance claims. The app shows their progress, but only the insurer can file one."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from demo.common import FIRE, LIFE, Data, empty_unless, matches, pick, record
from demo.dates import Period, parse_period
from demo.tools.insurance import DENTAL, DRIVER, MEDICAL, Contract
from skills.tools import Notice, ToolError, quoted, tool

CLAIM_SCREENS = {LIFE: "monimo://life/claim", FIRE: "monimo://fire/claim"}


@dataclass(frozen=True)
class Claim:
    claim_id: str
    contract: Contract
    claimed_at: date
    amount: int
    paid_at: date | None = None


# Newest first.
CLAIMS = (
    Claim("CL005", MEDICAL, date(2026, 7, 3), 66_000),
    Claim("CL004", DENTAL, date(2026, 6, 5), 100_000, paid_at=date(2026, 6, 9)),
    Claim("CL003", MEDICAL, date(2026, 2, 10), 42_000, paid_at=date(2026, 2, 12)),
    Claim("CL002", MEDICAL, date(2025, 10, 14), 128_000, paid_at=date(2025, 10, 17)),
    Claim("CL001", DRIVER, date(2025, 4, 22), 300_000, paid_at=date(2025, 4, 29)),
)


def _listed(claim: Claim) -> Data:
    return record(claim, "claim_id", "claimed_at", "amount", "paid_at") | {
        "company": claim.contract.product.company,
        "product": claim.contract.product.name,
        "status": "지급 완료" if claim.paid_at else "심사 중",
        "detail_url": f"monimo://insurance/claim/{claim.claim_id}",
    }


@tool(read_only=True)
def insurance_claim_status_inquiry(
    period: Period | None = None, product_keyword: str | None = None
) -> Data | Notice:
    """List the customer's insurance claims, newest first, optionally by period and product."""
    claims = [
        _listed(claim)
        for claim in CLAIMS
        if (period is None or claim.claimed_at in parse_period(period))
        and matches(product_keyword, claim.contract.title, *claim.contract.product.aliases)
    ]
    latest = claims[0] if claims else None
    return empty_unless(claims, {"count": len(claims), "claims": claims, "latest": latest})


def _insurer(company: str) -> str:
    if insurer := pick(company, CLAIM_SCREENS, lambda name: [name]):
        return insurer
    raise ToolError("CL400", f"보험금 청구는 {LIFE}이나 {FIRE} 계약만 연결할 수 있습니다.")


def _confirm_claim(company: str, claim_type: str | None = None) -> str:
    kind = f" 청구 유형: {quoted(claim_type)}" if claim_type else ""
    return f"{_insurer(company)} 보험금 청구 화면으로 연결합니다.{kind}"


@tool(confirm=_confirm_claim)
def insurance_claim_submit(
    company: Annotated[str, Field(description=" or ".join(CLAIM_SCREENS))],
    claim_type: Annotated[str | None, Field(description="e.g. 통원, 입원, 진단")] = None,
) -> Data:
    """Hand a new claim over to the insurer's own screen. This does not file it."""
    insurer = _insurer(company)
    return {
        "supported_in_monimo": False,
        "redirect": CLAIM_SCREENS[insurer],
        "note": f"{insurer} 화면에서 {claim_type or '청구'} 서류를 올려야 접수가 끝납니다.",
    }
