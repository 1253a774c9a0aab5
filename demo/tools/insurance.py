"""The customer's policies: cooling-off, receipts, loans and paying premiums."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import Field

from demo.common import CUSTOMER, LIFE, Data, empty_unless, matches, pick
from demo.dates import TODAY
from demo.tools.products import BY_CODE, Product
from skills.tools import Notice, ToolError, tool

COOLING_OFF = timedelta(15)
MOTOR = BY_CODE["INS07"]


@dataclass(frozen=True)
class Contract:
    contract_id: str
    product: Product
    signed_at: date
    monthly_premium: int
    status: Literal["정상", "해지", "만기"] = "정상"
    ended_at: date | None = None

    @property
    def title(self) -> str:
        return f"{self.product.company} {self.product.name}({self.contract_id})"

    @property
    def withdrawal_deadline(self) -> date:
        return self.signed_at + COOLING_OFF

    @property
    def withdrawal_eligible(self) -> bool:
        return self.status == "정상" and self.withdrawal_deadline >= TODAY


CANCER = Contract("L001", BY_CODE["INS01"], date(2026, 6, 28), 32_000)
WHOLE_LIFE = Contract("L002", BY_CODE["INS02"], date(2019, 4, 15), 144_000)
DENTAL = Contract("L003", BY_CODE["INS04"], date(2023, 9, 1), 24_000)
MEDICAL = Contract("F001", BY_CODE["INS06"], date(2021, 8, 10), 14_000)
CAR = Contract("F002", MOTOR, date(2026, 3, 15), 62_000)
DRIVER = Contract("F003", BY_CODE["INS08"], date(2022, 5, 2), 11_000, "해지", date(2025, 11, 20))
HOME = Contract("F004", BY_CODE["INS09"], date(2023, 5, 1), 10_000, "만기", date(2026, 4, 30))
SOLD_CAR = Contract("F005", MOTOR, date(2025, 6, 1), 58_000, "해지", date(2026, 3, 14))
CONTRACTS = (CANCER, WHOLE_LIFE, DENTAL, MEDICAL, CAR, DRIVER, HOME, SOLD_CAR)

LOAN_BALANCE = 3_000_000
LOAN_RATE = 4.8

ContractName = Annotated[str, Field(description="contract_id from insurance_contract_inquiry")]


def _listed(contract: Contract) -> Data:
    row = {
        "contract_id": contract.contract_id,
        "company": contract.product.company,
        "product": contract.product.name,
        "signed_at": contract.signed_at,
        "status": contract.status,
        "monthly_premium": contract.monthly_premium,
    }
    if contract.withdrawal_eligible:
        row |= {"withdrawal_eligible": True, "withdrawal_deadline": contract.withdrawal_deadline}
    if contract.status == "해지":
        row["cancelled_at"] = contract.ended_at
    if contract.ended_at:
        row["receipt_available"] = contract.product is not MOTOR
    return row


def _find(name: str, code: str) -> Contract:
    contract = pick(name, CONTRACTS, lambda row: (row.contract_id, row.title, *row.product.aliases))
    if contract is None:
        raise ToolError(code, "해당 보험 계약을 찾지 못했습니다. 계약 번호를 확인해 주세요.")
    return contract


@tool(read_only=True)
def insurance_contract_inquiry(company: str | None = None) -> Data | Notice:
    """List the customer's policies, ended ones too, optionally for 삼성생명 or 삼성화재."""
    contracts = [_listed(row) for row in CONTRACTS if matches(company, row.product.company)]
    return empty_unless(contracts, {"count": len(contracts), "contracts": contracts})


def _withdrawable(contract_id: str) -> Contract:
    contract = _find(contract_id, "CW404")
    if not contract.withdrawal_eligible:
        raise ToolError("CW403", f"{contract.title} 계약은 청약철회 기간이 지났습니다.")
    return contract


def _confirm_withdrawal(contract_id: str) -> str:
    contract = _withdrawable(contract_id)
    refund = contract.monthly_premium
    return f"{contract.title} 청약을 철회해 보장을 끝내고 {refund:,}원을 돌려받습니다."


@tool(confirm=_confirm_withdrawal)
def contract_withdrawal_request(contract_id: ContractName) -> Data:
    """Withdraw a newly signed policy within its cooling-off period."""
    contract = _withdrawable(contract_id)
    return {
        "contract": contract.title,
        "status": "철회 접수",
        # The cooling-off period is too short for a second premium to have been paid.
        "refund_amount": contract.monthly_premium,
        "deadline_was": contract.withdrawal_deadline,
    }


def _with_receipt(contract_id: str, receipt_type: str) -> Contract:
    # 자동차보험 fits both motor policies, and the answer is the same for either.
    contract = SOLD_CAR if "자동차" in contract_id else _find(contract_id, "R404")
    if contract.product is MOTOR:
        raise ToolError(
            "R403",
            "자동차보험 영수증은 앱에서 발급할 수 없습니다. 삼성화재 고객센터로 문의해 주세요.",
        )
    if contract.status != receipt_type:
        raise ToolError("R404", f"{contract.title} 계약에는 {receipt_type} 영수증이 없습니다.")
    return contract


def _confirm_receipt(contract_id: str, receipt_type: str = "해지") -> str:
    return f"{_with_receipt(contract_id, receipt_type).title}의 {receipt_type} 영수증을 발급합니다."


@tool(confirm=_confirm_receipt)
def receipt_issue_request(
    contract_id: ContractName, receipt_type: Literal["해지", "만기"] = "해지"
) -> Data:
    """Issue the receipt of a terminated or matured policy. Motor policies have none."""
    return {
        "contract": _with_receipt(contract_id, receipt_type).title,
        "receipt_type": receipt_type,
        "issued": True,
        "delivery": "등록된 이메일",
    }


@tool(read_only=True)
def insurance_loan_inquiry() -> Data:
    """List the customer's loans from the life insurer."""
    loans = [
        {
            "loan_id": "LN001",
            "company": LIFE,
            "product": f"{WHOLE_LIFE.product.name} 보험계약대출",
            "balance": LOAN_BALANCE,
            "rate": LOAN_RATE,
            "interest_due_day": 15,
            "monthly_interest": round(LOAN_BALANCE * LOAN_RATE / 1200),
            "repay_url": "monimo://loans/LN001/repay",
        }
    ]
    return {"count": len(loans), "loans": loans}


@tool(read_only=True)
def virtual_account_inquiry() -> Data:
    """Get the virtual account into which the customer can pay premiums."""
    return {
        "bank": "우리은행",
        "account_no": "000-000000-00-000",
        "holder": f"삼성화재({CUSTOMER})",
        "purpose": "보험료 납입",
        "note": "안내받은 보험료와 같은 금액을 입금해야 납입으로 처리됩니다.",
    }
