import pytest

LOAN = {"principal": 100_000_000, "annual_rate": 4, "months": 240}


@pytest.mark.parametrize(
    ("calc_type", "params", "expected"),
    [
        ("loan_repayment", LOAN, {"monthly_payment": 605_980, "method": "원리금균등"}),
        ("loan_repayment", LOAN | {"method": "원금균등"}, {"monthly_payment": 750_000}),
        ("loan_repayment", LOAN | {"method": "만기일시"}, {"monthly_payment": 333_333}),
        (
            "loan_repayment",
            {"principal": 1200, "annual_rate": 0, "months": 12},
            {"monthly_payment": 100},
        ),
        (
            "savings",
            {"monthly": 500_000, "months": 12, "annual_rate": 4},
            {"interest_before_tax": 130_000, "maturity_amount": 6_109_980},
        ),
        ("dsr", {"annual_income": "5000", "annual_repayment": 1500}, {"dsr_pct": 30}),
        (
            "installment",
            {"amount": 1_200_000, "months": 6, "annual_rate": 12},
            {"monthly_payment": 207_000, "total_fee": 42_000},
        ),
        ("installment", {"amount": 450, "months": 3, "interest_free": True}, {"total_fee": 0}),
        (
            "pension",
            {"monthly": 100_000, "years": 1, "annual_return": 12},
            {"total_paid": 1_200_000, "estimated_balance": 1_268_250},
        ),
        ("fx", {"amount_usd": 59.99}, {"rate": 1380, "amount_krw": 82_786}),
        ("income_tax", {"annual_salary": 36_000_000}, {"estimated_monthly_net": 2_610_000}),
        ("investment_return", {"principal": 300, "return_pct": -15}, {"final_amount": 255}),
        (
            "target_saving",
            {"target": 600, "years": 0.5, "annual_return": 0},
            {"monthly_required": 100},
        ),
    ],
)
def test_formulas(data, calc_type, params, expected):
    assert (
        data("financial_calculator", calc_type=calc_type, params=params).items() >= expected.items()
    )


@pytest.mark.parametrize(
    ("calc_type", "params", "named"),
    [
        ("loan_repayment", {}, "principal, annual_rate, months"),
        ("loan_repayment", LOAN | {"months": 0}, "months"),
        ("loan_repayment", LOAN | {"principal": True}, "principal"),
        ("loan_repayment", LOAN | {"annual_rate": "nan"}, "annual_rate"),
        ("dsr", {"annual_income": 0, "annual_repayment": 1}, "annual_income"),
        ("installment", {"amount": 450, "months": 3}, "annual_rate"),
        ("fx", {"amount_usd": 5, "currency": "JPY"}, "currency"),
        ("lottery", {}, "loan_repayment"),
    ],
)
def test_the_error_names_what_to_correct(call, calc_type, params, named):
    envelope = call("financial_calculator", calc_type=calc_type, params=params)
    assert envelope["code"] == "C400"
    assert named in envelope["message"]
