"""A customer who asks the same thing two ways gets the same figure."""

import pytest


def total(rows, field="amount"):
    return sum(row[field] for row in rows)


def history(data, tool, months):
    return [row for month in months for row in data(tool, year_month=month)["history"]]


def test_jelly_history_adds_up_to_the_holding_and_never_overdraws(data):
    rows = history(data, "jelly_history_inquiry", ["6월", "7월"])
    assert total(rows, "count") == data("jelly_balance_inquiry")["total"]
    for day in {row["date"] for row in rows}:
        assert total([row for row in rows if row["date"] <= day], "count") >= 0


def test_walking_agrees_with_its_challenge_and_its_jellies(data):
    days = [data("walking_steps_inquiry", target_date=f"7월 {day}일") for day in range(1, 9)]
    mission = data("walking_mission_inquiry")
    (challenge,) = data("challenge_status_inquiry", challenge_name="걷기")["participating"]
    earned = [
        row for row in data("jelly_history_inquiry")["history"] if row["reason"] == "걷기 미션"
    ]
    assert (
        total(days, "goal_achieved") == mission["achieved_days"] == challenge["achieved_days"] == 5
    )
    assert total(earned, "count") == mission["reward_jelly"]


def test_monimoney_history_adds_up_to_the_balance(data):
    rows = history(data, "monimoney_history_inquiry", ["5월", "6월", "7월"])
    assert total(rows) == data("monimoney_balance_inquiry")["balance"] == 152_300


def test_top_ups_and_transfers_show_on_the_bank_statement(data):
    lines = data("account_transaction_inquiry", target_date="어제")["transactions"]
    assert {row["description"]: row["amount"] for row in lines} == {
        "모니머니 충전": -30_000,
        "이*영": 32_000,
    }


@pytest.mark.parametrize("month", ["5월", "6월", "7월"])
def test_spending_breakdowns_add_up(data, month):
    summary = data("spending_summary_inquiry", year_month=month)
    by_card = data("spending_by_card_inquiry", year_month=month)["by_card"]
    food = data("spending_category_inquiry", year_month=month, category="외식")
    assert (
        summary["total"]
        == total(summary["by_category"])
        == total(summary["by_card"])
        == total(by_card)
    )
    assert food["food_total"] == total(food["food_detail"]) == total(summary["food_detail"])


def test_the_change_from_last_month_needs_both_months(data):
    may, june = (data("spending_summary_inquiry", year_month=month) for month in ("5월", "6월"))
    assert june["prev_month_diff"] == june["total"] - may["total"]
    assert may["prev_month_diff"] is None


def test_last_week_is_the_sum_of_its_days(data):
    week = data("spending_summary_inquiry", period="weekly")
    days = [data("payment_history_inquiry", target_date=day["date"]) for day in week["by_day"]]
    assert week["total"] == total(week["by_day"]) == total(days, "total")
    assert week["by_category"] == data("spending_category_inquiry", period="weekly")["by_category"]


def test_the_budget_counts_every_card(data):
    others = [data("other_card_usage_inquiry", company=name) for name in ("신한", "현대 카드")]
    spent = data("card_usage_inquiry", period="이번 달")["total"] + total(others)
    budget = data("budget_inquiry")
    assert budget["spent"] == spent == budget["monthly_budget"] - budget["remaining"]


def test_the_bill_is_the_unpaid_purchases(data):
    usage = data("card_usage_inquiry", period="올해")["usage"]
    unpaid = [row for row in usage if row["status"] == "결제예정"]
    assert total(unpaid) == data("card_billing_inquiry")["expected_amount"]


def test_assets_add_up(data):
    assets = data("asset_summary_inquiry")
    assert assets["total_asset"] == sum(assets["breakdown"].values())
    assert assets["breakdown"]["계좌"] == data("account_balance_inquiry")["total_balance"]


def test_the_calculator_converts_at_the_quoted_rate(data):
    converted = data("financial_calculator", calc_type="fx", params={"amount_usd": 1})
    assert converted["rate"] == data("market_index_inquiry", scope="fx")["usdkrw"]
