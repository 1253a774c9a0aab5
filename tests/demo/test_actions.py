import inspect

import pytest

from demo.samples import SAMPLES
from demo.tools import securities
from skills.tools import ToolError, registry

ACTIONS = [name for name in SAMPLES if not registry[name].read_only]


@pytest.mark.parametrize("name", ACTIONS)
def test_confirmation_is_one_sentence_from_the_actions_own_arguments(name, confirmation):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert parameters(registry[name].confirm) == parameters(registry[name].function)
    sentence = confirmation(name, **SAMPLES[name])
    assert sentence.count("니다") == 1 and "\n" not in sentence


def test_actions_change_no_state(data):
    def everything():
        return [data(name, **given) for name, given in SAMPLES.items() if name not in ACTIONS]

    before = everything()
    for name in ACTIONS:
        data(name, **SAMPLES[name])
    assert everything() == before


@pytest.mark.parametrize(
    ("name", "arguments", "stated", "result"),
    [
        (
            "jelly_exchange_request",
            {},
            "젤리 14개를 모니머니 140원으로 교환합니다.",
            {"exchanged": 14, "credited_monimoney": 140},
        ),
        ("jelly_exchange_request", {"count": "5"}, "5개를 모니머니 50원", {"exchanged": 5}),
        (
            "monimoney_withdraw",
            {"amount": 122_300},
            "122,300원을 출금합니다. 받는 계좌: 모니모 KB",
            {"remaining_balance": 30_000},
        ),
        (
            "monimoney_withdraw",
            {"amount": 1000, "target_account": "cma"},
            "삼성증권 CMA",
            {"target_account": "삼성증권 CMA"},
        ),
        ("card_immediate_payment", {}, "전액 1,096,300원", {"remaining_expected": 0}),
        (
            "card_immediate_payment",
            {"amount": 96_300},
            "중 96,300원",
            {"remaining_expected": 1_000_000},
        ),
        (
            "card_immediate_payment",
            {"tx_ids": ["TX037", "TX035", "TX037"]},
            "쿠팡 58,000원), 합계 142,300원",
            {"paid_amount": 142_300, "tx_ids": ["TX037", "TX035"]},
        ),
        ("account_interest_receive", {}, "152원", {"received_interest": 152}),
        ("budget_update", {"new_amount": 800_000}, "1,500,000원에서 800,000원", {"updated": True}),
        (
            "contract_withdrawal_request",
            {"contract_id": "암보험"},
            "L001",
            {"refund_amount": 32_000},
        ),
        (
            "receipt_issue_request",
            {"contract_id": "F004", "receipt_type": "만기"},
            "만기",
            {"issued": True},
        ),
        (
            "interest_topic_update",
            {"action": "remove", "topic": "부동산"},
            "삭제",
            {"selected": ["재테크", "건강"]},
        ),
        (
            "temp_driver_apply",
            {"start_date": "12/24", "end_date": "26일"},
            "2026-12-26까지 3일간 11,400원",
            {"start": "2026-12-24", "premium": 11_400},
        ),
        (
            "temp_driver_apply",
            {"start_date": "오늘", "end_date": "오늘"},
            "1일간",
            {"premium": 3_800},
        ),
        (
            "saju_profile_register",
            {"birth_date": "880317"},
            "양력 1988-03-17",
            {"birth_date": "1988-03-17"},
        ),
    ],
)
def test_action_does_what_its_confirmation_states(
    data, confirmation, name, arguments, stated, result
):
    assert stated in confirmation(name, **arguments)
    assert data(name, **arguments).items() >= result.items()


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("jelly_exchange_request", {"count": 0}, "K400"),
        ("jelly_exchange_request", {"count": -5}, "K400"),
        ("jelly_exchange_request", {"count": 15}, "K400"),
        ("monimoney_withdraw", {"amount": 122_301}, "M403"),
        ("monimoney_withdraw", {"amount": 1, "target_account": "신한"}, "A404"),
        ("card_immediate_payment", {"amount": 1_096_301}, "CD400"),
        ("card_immediate_payment", {"tx_ids": []}, "CD400"),
        ("card_immediate_payment", {"amount": 1, "tx_ids": ["TX037"]}, "CD400"),
        ("card_immediate_payment", {"tx_ids": ["TX037", "x"]}, "CD404"),
        ("card_immediate_payment", {"tx_ids": ["TX016"]}, "CD404"),  # Already paid.
        ("card_immediate_payment", {"tx_ids": ["TX034"]}, "CD404"),  # Another issuer's.
        ("account_interest_receive", {"account_id": "nope"}, "A404"),
        ("account_interest_receive", {"account_id": "CMA"}, "A403"),
        ("contract_withdrawal_request", {"contract_id": " "}, "CW404"),
        ("contract_withdrawal_request", {"contract_id": "보험"}, "CW404"),
        ("contract_withdrawal_request", {"contract_id": "L002"}, "CW403"),
        ("receipt_issue_request", {"contract_id": "F005"}, "R403"),
        ("receipt_issue_request", {"contract_id": "자동차보험"}, "R403"),
        ("receipt_issue_request", {"contract_id": "F001"}, "R404"),
        ("receipt_issue_request", {"contract_id": "F003", "receipt_type": "만기"}, "R404"),
        ("receipt_issue_request", {"contract_id": "nope"}, "R404"),
        ("insurance_claim_submit", {"company": "삼성카드"}, "CL400"),
        ("insurance_claim_submit", {"company": "삼성"}, "CL400"),
        ("interest_topic_update", {"action": "add", "topic": "낚시"}, "IT404"),
        ("interest_topic_update", {"action": "add", "topic": "건강"}, "IT409"),
        ("interest_topic_update", {"action": "remove", "topic": "육아"}, "IT409"),
        ("monischool_answer_submit", {"session": 1, "answer": "X"}, "S404"),
        ("monthly_mission_participate", {"mission_name": "낚시"}, "MM404"),
        ("monthly_mission_participate", {"mission_name": "자산 연결"}, "MM409"),
        ("temp_driver_apply", {"start_date": "2020-01-01", "end_date": "2020-01-02"}, "TD400"),
        ("temp_driver_apply", {"start_date": "모레", "end_date": "내일"}, "TD400"),
        ("temp_driver_apply", {"start_date": "언젠가", "end_date": "내일"}, "TD400"),
        ("temp_driver_apply", {"start_date": "내일", "end_date": "2027-03-15"}, "TD400"),
        ("saju_profile_register", {"birth_date": "1990-02-30"}, "F400"),
        ("saju_profile_register", {"birth_date": "5월 12일"}, "F400"),
        ("saju_profile_register", {"birth_date": "2045년 3월 1일"}, "F422"),
    ],
)
def test_what_cannot_succeed_is_refused_before_the_customer_is_asked(
    call, confirmation, name, arguments, code
):
    with pytest.raises(ToolError) as refusal:
        confirmation(name, **arguments)
    assert refusal.value.code == code
    assert call(name, **arguments) == {"code": code, "message": refusal.value.message, "data": None}


@pytest.mark.parametrize("amount", [0, -5, True, 1.5, "만 원"])
@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("monimoney_withdraw", "amount"),
        ("card_immediate_payment", "amount"),
        ("budget_update", "new_amount"),
    ],
)
def test_amounts_are_positive_whole_numbers(call, name, parameter, amount):
    assert call(name, **{parameter: amount})["code"] == "T400"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("jelly_exchange_request", {"count": True}),
        ("jelly_exchange_request", {"count": False}),
        ("monischool_answer_submit", {"session": True, "answer": "X"}),
        ("monischool_answer_submit", {"session": 3, "answer": " "}),
        ("interest_topic_update", {"action": "x", "topic": "건강"}),
        ("contract_withdrawal_request", {"contract_id": ""}),
        ("saju_profile_register", {"birth_date": "1990-05-12", "birth_time": "25:00"}),
    ],
)
def test_bad_arguments(call, name, arguments):
    assert call(name, **arguments)["code"] == "T400"


def test_withdrawing_the_whole_balance_offers_the_free_part(call, data):
    refusal = call("monimoney_withdraw", amount=data("monimoney_balance_inquiry")["balance"])
    assert refusal["code"] == "M403"
    assert "122,300원" in refusal["message"]


def test_an_answer_is_marked_against_its_own_session(data):
    assert data("monischool_answer_submit", session=4, answer="etf")["reward"] == "젤리 1개"
    wrong = data("monischool_answer_submit", session=3, answer="ETF")
    assert (wrong["correct"], wrong["reward"]) == (False, None)


def test_confirming_an_answer_does_not_mark_it(confirmation):
    right = confirmation("monischool_answer_submit", session=3, answer="복리")
    wrong = confirmation("monischool_answer_submit", session=3, answer="단리")
    assert right.replace("복리", "단리") == wrong


def test_securities_services_check_eligibility(call, monkeypatch):
    monkeypatch.setattr(securities, "RETIREMENT_PLANS", {"DB": 0})
    assert call("pb_consult_request")["code"] == "PB403"
    assert call("pension_education_apply")["code"] == "PE403"
