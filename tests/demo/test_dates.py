from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demo.dates import TODAY, parse_day, parse_month, parse_period

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("month", "spellings"),
    [
        (
            "2026-02",
            ["202602", 202602, "2026-2", "2602", "26년 2월", "2026년 2월", "2월", "2026.02"],
        ),
        ("2026-06", ["지난달", "저번 달", "6월달"]),
        ("2026-07", ["이번 달", "7월", "", None]),
        ("2025-12", ["12월", "작년 12월"]),
    ],
)
def test_months(call, month, spellings):
    for text in spellings:
        assert call("jelly_history_inquiry", year_month=text)["data"]["year_month"] == month


@pytest.mark.parametrize("text", ["2026", "202613", "2026-00", "13월", "작년", "언젠가", " ", True])
def test_what_is_no_month_is_a_bad_argument(call, text):
    assert call("jelly_history_inquiry", year_month=text)["code"] == "T400"


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        ("2026-07-07", ["어제", "1일 전", "화요일", "이번 주 화요일"]),
        ("2026-07-03", ["7월 3일", "2026-07-03", "20260703", "7/3", "3일", "지난주 금요일"]),
        ("2026-07-01", ["지난 수요일", "이번 달 1일"]),
        ("2026-06-10", ["10일", "지난달 10일"]),
        ("2025-12-25", ["12월 25일", "작년 12월 25일"]),
    ],
)
def test_days(call, day, spellings):
    for text in spellings:
        assert call("walking_steps_inquiry", target_date=text)["data"]["date"] == day


@pytest.mark.parametrize("text", ["2026-02-30", "2월 30일", "32일", "7월", "7", "언젠가"])
def test_what_is_no_day_is_a_bad_argument(call, text):
    assert call("walking_steps_inquiry", target_date=text)["code"] == "T400"


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("작년", "2025-01-01 ~ 2025-12-31"),
        ("2026", "2026-01-01 ~ 2026-12-31"),
        ("상반기", "2026-01-01 ~ 2026-06-30"),
        ("작년 하반기", "2025-07-01 ~ 2025-12-31"),
        ("지난주", "2026-06-29 ~ 2026-07-05"),
        ("최근 3개월", "2026-04-09 ~ 2026-07-08"),
        ("최근 1년", "2025-07-09 ~ 2026-07-08"),
        ("일주일", "2026-07-02 ~ 2026-07-08"),
        ("최근 3일", "2026-07-06 ~ 2026-07-08"),
        ("2026-06", "2026-06-01 ~ 2026-06-30"),
        ("어제", "2026-07-07 ~ 2026-07-07"),
        ("5월부터 6월까지", "2026-05-01 ~ 2026-06-30"),
        ("6월 1일부터 5일까지", "2026-06-01 ~ 2026-06-05"),
        ("7월 1일~7월 31일", "2026-07-01 ~ 2026-07-31"),
        ("작년 3월~5월", "2025-03-01 ~ 2025-05-31"),
        ("7월 첫째주", "2026-06-29 ~ 2026-07-05"),
        ("지난달 두 번째 주", "2026-06-08 ~ 2026-06-14"),
        ("26년 6월 3주차", "2026-06-15 ~ 2026-06-21"),
        ("5월 마지막 주", "2026-05-25 ~ 2026-05-31"),
        ("6/1-6/15", "2026-06-01 ~ 2026-06-15"),
        ("06/01~06/10", "2026-06-01 ~ 2026-06-10"),
        ("12/1", "2025-12-01 ~ 2025-12-01"),
        ("3/1-5", "2026-03-01 ~ 2026-03-05"),
        ("10-12월", "2025-10-01 ~ 2025-12-31"),
        ("작년 3월 첫째주~4월 첫째주", "2025-03-03 ~ 2025-04-06"),
        ("7월 첫째주~8월 첫째주", "2026-06-29 ~ 2026-08-09"),
        ("6월 1일부터 2주", "2026-06-01 ~ 2026-06-14"),
        ("3월부터 2개월", "2026-03-01 ~ 2026-04-30"),
        ("24년부터 25년", "2024-01-01 ~ 2025-12-31"),
        ("3월-5월", "2026-03-01 ~ 2026-05-31"),
        ("2026-06-01 - 2026-06-15", "2026-06-01 ~ 2026-06-15"),
        ("6월 15일부터", "2026-06-15 ~ 2026-07-08"),
        ("2026-06-01~2026-06-15", "2026-06-01 ~ 2026-06-15"),
    ],
)
def test_periods(call, text, period):
    assert call("transfer_history_inquiry", period=text)["data"]["period"] == period


@pytest.mark.parametrize(
    "text",
    ["2026-07-01~2026-06-01", "최근 0일", "최근 999년", "~", "옛날", "2026-02-29", "6월 다섯째 주"],
)
def test_what_is_no_period_is_a_bad_argument(call, text):
    assert call("transfer_history_inquiry", period=text)["code"] == "T400"


@pytest.mark.parametrize("tool", ["spending_summary_inquiry", "spending_category_inquiry"])
def test_weekly_spending_keeps_to_the_month_given(call, tool):
    def week(month):
        return call(tool, period="weekly", year_month=month)

    assert week("7월")["data"]["period"] == "2026-06-29 ~ 2026-07-05"
    assert week("5월")["data"]["period"] == "2026-05-25 ~ 2026-05-31"
    assert week("2025-01")["message"] == "empty"


@seeded
@given(st.dates(date(1950, 1, 1), date(2036, 12, 31)))
def test_every_spelling_of_a_date_means_that_date(day):
    for text in (
        f"{day}",
        f"{day:%Y%m%d}",
        f"{day:%y%m%d}",
        f"{day:%y}년 {day.month}월 {day.day}일",
    ):
        assert parse_day(text) == day
    for text in (
        f"{day:%Y%m}",
        f"{day:%y%m}" if day.year >= 2000 else f"{day:%Y.%m}",
        f"{day.year}-{day.month}",
        f"{day.year}년 {day.month}월",
    ):
        assert parse_month(text).start == day.replace(day=1)
        assert day in parse_month(text)
    yearless = f"{day.month}월 {day.day}일"
    assert parse_day(yearless) <= TODAY <= parse_day(yearless, onward_from=TODAY)


PIECES = [
    "년",
    "월",
    "일",
    "주",
    "개월",
    "-",
    "/",
    "~",
    "부터",
    "최근",
    "작년",
    "지난달",
    "상반기",
    "전",
]


@seeded
@given(
    st.lists(
        st.sampled_from(PIECES) | st.integers(0, 2200).map(str) | st.text(max_size=2), max_size=5
    )
)
def test_any_text_is_refused_or_gives_a_period_that_reads_back(pieces):
    period = None
    with suppress(ValueError):
        period = parse_period("".join(pieces))
    if period:
        assert period.start <= period.end
        assert parse_period(str(period)) == period
