"""What-if arithmetic. Each formula's signature is also the check on its inputs."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, validate_call

from demo.common import Data, NotBoolean, Won
from demo.dates import TODAY
from demo.tools.markets import WON_PER_DOLLAR
from skills.tools import ToolError, tool

Rate = Annotated[float, Field(ge=0, le=100), NotBoolean]
Months = Annotated[int, Field(gt=0, le=1200), NotBoolean]
Years = Annotated[float, Field(ge=1 / 12, le=100), NotBoolean]
Amount = Annotated[float, Field(ge=0, le=10**12), NotBoolean]

INTEREST_TAX = 0.154
# Pension, health and employment insurance together with income tax, as rough shares of each
# slice of a yearly salary: (where the slice ends, the share withheld).
WITHHOLDING = ((24_000_000, 0.10), (50_000_000, 0.19), (88_000_000, 0.27), (10**12, 0.36))


def _future_value(annual_rate: float, months: int) -> float:
    """What one won paid in at the end of every month grows to."""
    # Summed, because the closed form divides by the rate, which may be zero.
    return sum((1 + annual_rate / 1200) ** month for month in range(months))


def loan_repayment(
    *,
    principal: Won,
    annual_rate: Rate,
    months: Months,
    method: Literal["원리금균등", "원금균등", "만기일시"] = "원리금균등",
) -> Data:
    interest = principal * annual_rate / 1200
    first_payment = {
        "원리금균등": interest + principal / _future_value(annual_rate, months),
        "원금균등": interest + principal / months,
        "만기일시": interest,
    }[method]
    return {"monthly_payment": round(first_payment), "method": method}


def savings(*, monthly: Won, months: Months, annual_rate: Rate) -> Data:
    interest = round(monthly * annual_rate / 1200 * months * (months + 1) / 2)
    return {
        "total_principal": monthly * months,
        "interest_before_tax": interest,
        "maturity_amount": monthly * months + round(interest * (1 - INTEREST_TAX)),
    }


def dsr(*, annual_income: Won, annual_repayment: Amount) -> Data:
    return {"dsr_pct": round(annual_repayment / annual_income * 100, 1)}


def installment(
    *, amount: Won, months: Months, annual_rate: Rate | None = None, interest_free: bool = False
) -> Data:
    rate = 0 if interest_free else annual_rate
    if rate is None:
        raise ToolError("C400", "무이자가 아니면 수수료율(annual_rate)이 필요합니다.")
    # The fee is charged on what is still owed, so the monthly figure is an average.
    fee = round(amount * rate / 1200 * (months + 1) / 2)
    return {"monthly_payment": round((amount + fee) / months), "total_fee": fee}


def pension(*, monthly: Won, years: Years, annual_return: Rate) -> Data:
    months = round(years * 12)
    balance = round(monthly * _future_value(annual_return, months))
    return {"total_paid": monthly * months, "estimated_balance": balance}


def fx(*, amount_usd: Amount) -> Data:
    return {"rate": WON_PER_DOLLAR[TODAY], "amount_krw": round(amount_usd * WON_PER_DOLLAR[TODAY])}


def income_tax(*, annual_salary: Won) -> Data:
    withheld, start = 0.0, 0
    for end, share in WITHHOLDING:
        withheld += max(min(annual_salary, end) - start, 0) * share
        start = end
    return {"estimated_monthly_net": round((annual_salary - withheld) / 12)}


def investment_return(
    *, principal: Won, return_pct: Annotated[float, Field(ge=-100, le=100_000), NotBoolean]
) -> Data:
    profit = round(principal * return_pct / 100)
    return {"profit": profit, "final_amount": principal + profit}


def target_saving(*, target: Won, years: Years, annual_return: Rate) -> Data:
    return {"monthly_required": round(target / _future_value(annual_return, round(years * 12)))}


_FORMULAS: tuple[Callable[..., Data], ...] = (
    loan_repayment,
    savings,
    dsr,
    installment,
    pension,
    fx,
    income_tax,
    investment_return,
    target_saving,
)
FORMULAS = {formula.__name__: validate_call(formula) for formula in _FORMULAS}


@tool(read_only=True)
def financial_calculator(
    calc_type: Annotated[str, Field(description=", ".join(FORMULAS))],
    params: Annotated[dict[str, Any], Field(description="Named inputs: won, and rates in percent")],
) -> Data:
    """Run a financial formula. The error names any input that is missing."""
    if calc_type not in FORMULAS:
        raise ToolError("C400", f"지원하지 않는 계산입니다. 가능한 계산: {', '.join(FORMULAS)}")
    given = {name: value for name, value in params.items() if value not in ("", None)}
    try:
        return {"calc_type": calc_type} | FORMULAS[calc_type](**given)
    except ValidationError as error:
        names = ", ".join(str(fault["loc"][0]) for fault in error.errors())
        raise ToolError("C400", f"빠졌거나 올바르지 않은 입력값이 있습니다: {names}") from error
