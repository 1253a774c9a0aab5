"""Arguments with which each demo tool succeeds. Their results tell the editor the tools' fields."""

from functools import cache
from typing import Any

from pydantic_core import to_jsonable_python

from demo.common import Data
from skills.tools import Caller, Notice, registry

SAMPLES: dict[str, Data] = {
    "account_balance_inquiry": {},
    "account_interest_inquiry": {},
    "account_interest_receive": {},
    "account_list_inquiry": {},
    "account_transaction_inquiry": {"target_date": "어제"},
    "asset_summary_inquiry": {},
    "bingo_mission_inquiry": {},
    "bingo_start": {},
    "bingo_status_inquiry": {},
    "branch_search": {"region": "강남"},
    "budget_inquiry": {},
    "budget_update": {"new_amount": 800_000},
    "card_billing_inquiry": {},
    "card_immediate_payment": {"amount": 300_000},
    "card_list_inquiry": {},
    "card_usage_inquiry": {},
    "challenge_list_inquiry": {},
    "challenge_status_inquiry": {},
    "content_detail_inquiry": {"content_id": "통장 쪼개기"},
    "content_list_inquiry": {"topic": "재테크"},
    "contract_withdrawal_request": {"contract_id": "L001"},
    "daily_news_inquiry": {},
    "event_detail_inquiry": {"event_id": "EV01"},
    "event_list_inquiry": {},
    "event_participation_inquiry": {"event_id": "출석"},
    "faq_search": {"query": "자동이체"},
    "financial_calculator": {"calc_type": "fx", "params": {"amount_usd": 100}},
    "fortune_inquiry": {"birth_date": "1990-05-12"},
    "glossary_search": {"term": "복리"},
    "insurance_claim_status_inquiry": {},
    "insurance_claim_submit": {"company": "삼성화재", "claim_type": "통원"},
    "insurance_contract_inquiry": {},
    "insurance_loan_inquiry": {},
    "insurance_premium_estimate": {"product_code": "암보험", "age_group": "30대", "gender": "여"},
    "interest_topic_inquiry": {},
    "interest_topic_update": {"action": "add", "topic": "여행"},
    "jelly_balance_inquiry": {},
    "jelly_exchange_request": {"count": 5},
    "jelly_history_inquiry": {},
    "jelly_investment_inquiry": {},
    "jelly_level_inquiry": {},
    "market_index_inquiry": {},
    "menu_search": {"query": "자산"},
    "monimoney_balance_inquiry": {},
    "monimoney_history_inquiry": {},
    "monimoney_info_inquiry": {},
    "monimoney_restriction_inquiry": {},
    "monimoney_withdraw": {"amount": 10_000},
    "monischool_answer_submit": {"session": 3, "answer": "복리"},
    "monischool_hint_inquiry": {"session": 3},
    "monischool_quiz_inquiry": {},
    "monischool_status_inquiry": {},
    "monthly_mission_list_inquiry": {},
    "monthly_mission_participate": {"mission_name": "보험 진단"},
    "monthly_mission_status_inquiry": {},
    "other_card_usage_inquiry": {"company": "신한카드"},
    "payment_history_inquiry": {"target_date": "2026-07-07"},
    "pb_consult_request": {},
    "pension_education_apply": {},
    "product_compare": {"product_codes": ["탭탭오", "iD ON"]},
    "product_detail": {"product_code": "INS01"},
    "product_recommend": {"product_type": "보험", "preference": "암 가족력"},
    "product_search": {"product_type": "보험"},
    "receipt_issue_request": {"contract_id": "F003"},
    "referral_code_inquiry": {},
    "referral_status_inquiry": {},
    "saju_profile_inquiry": {},
    "saju_profile_register": {"birth_date": "1990-05-12", "birth_time": "07:30"},
    "spending_by_card_inquiry": {},
    "spending_category_inquiry": {"category": "식비"},
    "spending_summary_inquiry": {},
    "stock_item_inquiry": {"keyword": "삼성전자"},
    "stock_ranking_inquiry": {},
    "temp_driver_apply": {"start_date": "2026-07-10", "end_date": "2026-07-12"},
    "temp_driver_inquiry": {},
    "transfer_account_inquiry": {},
    "transfer_history_inquiry": {},
    "virtual_account_inquiry": {},
    "walking_mission_inquiry": {},
    "walking_steps_inquiry": {},
    "weather_inquiry": {"region": "서울"},
}


def _calculation(calc_type: str, **params: float) -> dict[str, Data]:
    return {"financial_calculator": {"calc_type": calc_type, "params": params}}


_LOANS = {"product_search": {"product_type": "대출"}, "product_detail": {"product_code": "LON01"}}
_CARDS = {
    "product_recommend": {"product_type": "카드", "preference": "주유"},
    "product_detail": {"product_code": "CRD01"},
}
_WEEKLY = {
    "spending_summary_inquiry": {"period": "weekly"},
    "spending_category_inquiry": {"period": "weekly"},
}

# Where a skill calls a tool so that its result has another shape than the sample's.
SKILL_SAMPLES: dict[str, dict[str, Data]] = {
    "bingo_last_month_result": {"bingo_status_inquiry": {"year_month": "지난달"}},
    "calc_card_installment": _calculation("installment", amount=1200, months=6, annual_rate=15),
    "calc_dsr": _calculation("dsr", annual_income=5000, annual_repayment=1500),
    "calc_income_tax": _calculation("income_tax", annual_salary=45_000_000),
    "calc_investment_return": _calculation("investment_return", principal=1000, return_pct=8),
    "calc_loan_repayment": _calculation("loan_repayment", principal=1200, annual_rate=4, months=12),
    "calc_pension_receipt": _calculation("pension", monthly=300, years=20, annual_return=5),
    "calc_savings_maturity": _calculation("savings", monthly=500, months=12, annual_rate=4),
    "calc_target_saving": _calculation("target_saving", target=6000, years=5, annual_return=0),
    "card_benefit_condition_inquiry": _CARDS,
    "card_product_benefit_inquiry": _CARDS,
    "card_recommend_by_benefit": _CARDS,
    "closing_brief_inquiry": {"daily_news_inquiry": {"news_type": "closing_brief"}},
    "domestic_index_inquiry": {"market_index_inquiry": {"scope": "domestic"}},
    "fx_rate_inquiry": {"market_index_inquiry": {"scope": "fx"}},
    "loan_lowest_rate_search": _LOANS,
    "loan_product_detail": _LOANS,
    "overseas_index_inquiry": {"market_index_inquiry": {"scope": "overseas"}},
    "pension_product_detail": {"product_detail": {"product_code": "PEN02"}},
    "sector_stock_search": {"stock_ranking_inquiry": {"sector": "반도체"}},
    "stock_volume_ranking": {"stock_ranking_inquiry": {"criteria": "volume"}},
    "tarot_inquiry": {"fortune_inquiry": {"fortune_type": "tarot"}},
    "unlisted_stock_inquiry": {"stock_item_inquiry": {"keyword": "세메스"}},
    "weekly_category_ranking": _WEEKLY,
    "weekly_daily_spending": _WEEKLY,
    "weekly_spending_inquiry": _WEEKLY,
    "zodiac_fortune_inquiry": {"fortune_inquiry": {"fortune_type": "zodiac", "zodiac": "말띠"}},
}

# For each tool that can give a soft signal: the signal, and arguments that bring it about.
SIGNALS: list[tuple[str, str, Data]] = [
    ("account_transaction_inquiry", "empty", {"target_date": "2020-01-01"}),
    ("bingo_status_inquiry", "empty", {"year_month": "2025-01"}),
    ("branch_search", "empty", {"region": "울릉도"}),
    ("card_usage_inquiry", "empty", {"period": "작년"}),
    ("challenge_status_inquiry", "empty", {"challenge_name": "무지출"}),
    ("content_list_inquiry", "empty", {"topic": "낚시"}),
    ("event_list_inquiry", "empty", {"keyword": "낚시"}),
    ("faq_search", "empty", {"query": "낚시"}),
    ("glossary_search", "not_found", {"term": "낚시"}),
    ("insurance_claim_status_inquiry", "empty", {"product_keyword": "펫보험"}),
    ("insurance_contract_inquiry", "empty", {"company": "다른보험사"}),
    ("jelly_history_inquiry", "empty", {"year_month": "2025-01"}),
    ("menu_search", "empty", {"query": "낚시"}),
    ("monimoney_history_inquiry", "empty", {"year_month": "5월", "tx_type": "출금"}),
    ("other_card_usage_inquiry", "empty", {"company": "롯데카드"}),
    ("payment_history_inquiry", "empty", {"target_date": "2020-01-01"}),
    ("product_recommend", "empty", {"product_type": "카드", "preference": "낚시"}),
    ("product_search", "empty", {"product_type": "카드", "keyword": "낚시"}),
    ("spending_by_card_inquiry", "empty", {"card_name": "없는 카드"}),
    ("spending_category_inquiry", "empty", {"category": "낚시"}),
    ("spending_summary_inquiry", "empty", {"year_month": "2025-01"}),
    ("stock_item_inquiry", "not_found", {"keyword": "없는회사"}),
    ("stock_ranking_inquiry", "empty", {"sector": "낚시"}),
    ("transfer_account_inquiry", "empty", {"payee_name": "모르는 사람"}),
    ("transfer_history_inquiry", "empty", {"period": "작년"}),
    ("walking_mission_inquiry", "empty", {"year_month": "2025-01"}),
    ("walking_steps_inquiry", "empty", {"target_date": "내일"}),
    ("weather_inquiry", "empty", {"region": "파리"}),
    ("weather_inquiry", "region_not_set", {}),
]


@cache
def sample_results(tool_name: str) -> list[Any]:
    """The demo's actions change nothing, so they can be run for this too."""
    if tool_name not in SAMPLES:
        return []
    calls = [each[tool_name] for each in (SAMPLES, *SKILL_SAMPLES.values()) if tool_name in each]
    calls += [arguments for name, _signal, arguments in SIGNALS if name == tool_name]
    tool, nobody = registry[tool_name], Caller(client_id=0, client="")
    results = [tool.function(**tool.bind(arguments, nobody)) for arguments in calls]
    return [to_jsonable_python(each.data if isinstance(each, Notice) else each) for each in results]
