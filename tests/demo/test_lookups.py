import pytest

from demo.samples import SAMPLES, SIGNALS


def column(rows, field):
    return [row[field] for row in rows]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_tool_answers_its_sample(data, name):
    assert data(name, **SAMPLES[name])


@pytest.mark.parametrize(("name", "signal", "arguments"), SIGNALS)
def test_no_match_gives_a_signal_and_no_rows(call, name, signal, arguments):
    envelope = call(name, **arguments)
    assert (envelope["code"], envelope["message"]) == ("0000", signal)
    lists = {key for key, value in envelope["data"].items() if value and isinstance(value, list)}
    assert lists <= {"recommended_keywords"}


@pytest.mark.parametrize(
    ("name", "arguments", "rows", "field", "expected"),
    [
        (
            "menu_search",
            {"query": "포인트"},
            "results",
            "name",
            ["젤리", "모니머니", "카드 포인트"],
        ),
        ("menu_search", {"query": "쿠폰함 가는 법"}, "results", "path", ["혜택 > 쿠폰함"]),
        ("faq_search", {"query": "전화번호", "company": "화재"}, "results", "faq_id", ["FAQ06"]),
        ("faq_search", {"query": "모니머니 유의사항"}, "results", "faq_id", ["FAQ14", "FAQ13"]),
        (
            "product_search",
            {"product_type": "보험", "keyword": "실비"},
            "results",
            "code",
            ["INS06"],
        ),
        (
            "product_search",
            {"product_type": "대출", "company": "카드"},
            "results",
            "code",
            ["LON03"],
        ),
        ("product_search", {"product_type": "투자"}, "results", "code", ["INV01", "INV02"]),
        (
            "product_recommend",
            {"product_type": "카드", "preference": "주유 할인"},
            "candidates",
            "code",
            ["CRD07"],
        ),
        (
            "event_list_inquiry",
            {"company": "증권", "keyword": "isa"},
            "events",
            "event_id",
            ["EV06"],
        ),
        (
            "payment_history_inquiry",
            {"target_date": "어제", "merchant": "이마트"},
            "transactions",
            "amount",
            [84_300],
        ),
        (
            "card_usage_inquiry",
            {"card_name": "탭탭오", "period": "어제"},
            "usage",
            "tx_id",
            ["TX036"],
        ),
        (
            "card_usage_inquiry",
            {"card_name": "모니모카드", "period": "올해"},
            "usage",
            "status",
            ["결제예정", "결제완료"],
        ),
        ("spending_by_card_inquiry", {"card_name": "모니모"}, "by_card", "amount", [0]),
        (
            "transfer_history_inquiry",
            {"period": "6월", "direction": "보냄"},
            "history",
            "amount",
            [45_000, 550_000],
        ),
        (
            "account_transaction_inquiry",
            {"target_date": "그저께", "account_id": "CMA"},
            "transactions",
            "amount",
            [500_000],
        ),
        ("account_balance_inquiry", {"account_id": "국민은행"}, "accounts", "balance", [1_850_000]),
        ("insurance_claim_status_inquiry", {"period": "2026-06"}, "claims", "claim_id", ["CL004"]),
        (
            "insurance_claim_status_inquiry",
            {"period": "작년", "product_keyword": "실비"},
            "claims",
            "claim_id",
            ["CL002"],
        ),
        ("content_list_inquiry", {"topic": "맛집"}, "contents", "content_id", ["CT07", "CT08"]),
        (
            "content_list_inquiry",
            {"sort": "interest"},
            "contents",
            "content_id",
            ["CT01", "CT06", "CT03", "CT05", "CT04"],
        ),
        ("stock_ranking_inquiry", {"sector": "방산주"}, "stocks", "code", ["012450"]),
        (
            "branch_search",
            {"region": "서울시", "service": "대출"},
            "branches",
            "name",
            ["강남 고객플라자"],
        ),
    ],
)
def test_filters(data, name, arguments, rows, field, expected):
    assert column(data(name, **arguments)[rows], field) == expected


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("jelly_balance_inquiry", {}, {"total": 14, "normal": 12, "special": 2}),
        ("monimoney_restriction_inquiry", {}, {"restricted": True, "available_amount": 122_300}),
        ("walking_steps_inquiry", {}, {"steps": 4_210, "goal_achieved": False}),
        ("walking_steps_inquiry", {"target_date": "어제"}, {"steps": 8_120, "km": 5.7}),
        (
            "bingo_status_inquiry",
            {},
            {"lines_done": 1, "missions_remaining": 4, "sticker_owned": 1},
        ),
        ("challenge_list_inquiry", {}, {"apply_open_now": False}),
        ("menu_search", {"query": "포인트"}, {"exact_match": False}),
        ("menu_search", {"query": "소비 집계 설정"}, {"exact_match": True}),
        ("glossary_search", {"term": "갱신형"}, {"term": "갱신형"}),
        ("glossary_search", {"term": "상장 지수 펀드"}, {"term": "ETF"}),
        ("product_detail", {"product_code": "삼성생명 인터넷 암보험"}, {"code": "INS01"}),
        ("stock_item_inquiry", {"keyword": "005930"}, {"name": "삼성전자", "change_pct": 1.81}),
        ("weather_inquiry", {"region": "마포구"}, {"region": "서울"}),
        ("weather_inquiry", {"region": "부산 해운대구"}, {"region": "부산"}),
        ("branch_search", {"region": "서울 마포구"}, {"exact_region": False}),
        (
            "account_interest_inquiry",
            {"simulation_amount": 5_000_000, "simulation_months": 6},
            {"applied_rate": 3.0, "expected_interest_before_tax": 75_000},
        ),
        (
            "insurance_premium_estimate",
            {"product_code": "INS01", "age_group": "34세", "gender": "female"},
            {"age_group": "30대", "gender": "여", "monthly_premium": 28_800},
        ),
        (
            "fortune_inquiry",
            {"fortune_type": "compatibility", "birth_date": "920305, 1994-07-21"},
            {"birth_date": "1992-03-05, 1994-07-21"},
        ),
    ],
)
def test_values(data, name, arguments, expected):
    assert data(name, **arguments).items() >= expected.items()


@pytest.mark.parametrize(
    ("name", "changed", "code"),
    [
        ("product_detail", {"product_code": "nope"}, "P404"),
        ("product_detail", {"product_code": "taptap"}, "P404"),
        ("product_compare", {"product_codes": ["탭탭오", "CRD01", "nope"]}, "P400"),
        ("insurance_premium_estimate", {"product_code": "nope"}, "P404"),
        ("insurance_premium_estimate", {"product_code": "CRD01"}, "P404"),
        ("insurance_premium_estimate", {"age_group": "70대"}, "P400"),
        ("insurance_premium_estimate", {"gender": "x"}, "P400"),
        ("event_detail_inquiry", {"event_id": "nope"}, "E404"),
        ("event_participation_inquiry", {"event_id": "이벤트"}, "E404"),
        ("content_detail_inquiry", {"content_id": "nope"}, "C404"),
        ("card_usage_inquiry", {"card_name": "신한카드"}, "CD404"),
        ("account_balance_inquiry", {"account_id": "nope"}, "A404"),
        ("monischool_hint_inquiry", {"session": 9}, "S404"),
        ("fortune_inquiry", {"fortune_type": "nope"}, "F400"),
        ("fortune_inquiry", {"birth_date": None}, "F400"),
        ("fortune_inquiry", {"fortune_type": "compatibility"}, "F400"),
        ("fortune_inquiry", {"fortune_type": "zodiac", "zodiac": "고양이"}, "F400"),
        ("fortune_inquiry", {"birth_date": "20991225"}, "F422"),
    ],
)
def test_errors(call, name, changed, code):
    assert call(name, **SAMPLES[name] | changed)["code"] == code


@pytest.mark.parametrize("criteria", ["volume", "amount"])
def test_share_rankings_follow_their_criterion(data, criteria):
    figures = column(data("stock_ranking_inquiry", criteria=criteria)["rankings"], criteria)
    assert figures == sorted(figures, reverse=True)


def test_an_unlisted_company_has_no_price(data):
    company = data("stock_item_inquiry", keyword="삼성디스플레이")
    assert company["listed"] is False and "price" not in company


def test_the_quiz_list_leaks_neither_hints_nor_solutions(data):
    for quiz in data("monischool_quiz_inquiry")["available_quizzes"]:
        assert set(quiz) == {"session", "title", "question"}
