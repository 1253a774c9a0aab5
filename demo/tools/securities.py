"""Services for Samsung Securities customers: private banking and retirement-plan training."""

from datetime import date

from demo.common import Data
from demo.dates import TODAY, Span
from demo.tools.accounts import CMA
from skills.tools import ToolError, tool

INVESTMENTS = 86_000_000
RETIREMENT_PLANS = {"IRP": 18_400_000}

PB_MINIMUM = 100_000_000
PB_SLOT = "2026-07-10 14:00"
TRAINING = f"{TODAY.year}년 퇴직연금 가입자 교육"
TRAINING_PERIOD = Span(TODAY, date(TODAY.year, 12, 31))


def _consultation_slot() -> str:
    if INVESTMENTS + sum(RETIREMENT_PLANS.values()) + CMA.balance < PB_MINIMUM:
        raise ToolError("PB403", f"PB 상담은 삼성증권 자산이 {PB_MINIMUM:,}원 이상이어야 합니다.")
    return PB_SLOT


@tool(confirm=lambda: f"S.Lounge PB 상담을 {_consultation_slot()}에 예약합니다.")
def pb_consult_request() -> Data:
    """Book a private-banker consultation (S.Lounge), if the customer qualifies."""
    return {
        "eligible": True,
        "entry": "monimo://securities/s-lounge",
        "reserved_slot": _consultation_slot(),
        "requested": True,
    }


def _plans_with_training() -> list[str]:
    if plans := [plan for plan in RETIREMENT_PLANS if plan in ("DC", "IRP")]:
        return plans
    raise ToolError("PE403", "가입자 교육은 DC형이나 IRP 가입자만 신청할 수 있습니다.")


@tool(confirm=lambda: f"{', '.join(_plans_with_training())} 가입자로 {TRAINING}을 신청합니다.")
def pension_education_apply() -> Data:
    """Enrol the customer in the training required of DC and IRP plan members."""
    return {
        "plans": _plans_with_training(),
        "education": TRAINING,
        "period": str(TRAINING_PERIOD),
        "status": "신청 완료",
        "apply_url": "monimo://securities/pension-education",
    }
