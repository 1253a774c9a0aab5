"""Months, days and periods as customers write them, read against the demo's fixed today."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from skills.hooks.standard import normalise_month

TODAY = date(2026, 7, 8)
WEEKDAYS = "월화수목금토일"

_YEARS = {"재작년": -2, "작년": -1, "지난해": -1, "올해": 0, "금년": 0, "내년": 1}
_MONTHS = {
    **dict.fromkeys(["지지난달", "저저번달", "전전월"], -2),
    **dict.fromkeys(["지난달", "저번달", "전월"], -1),
    **dict.fromkeys(["이번달", "이달", "당월"], 0),
    **dict.fromkeys(["다음달", "익월"], 1),
}
_WEEKS = {"지지난주": -2, "지난주": -1, "저번주": -1, "이번주": 0, "다음주": 1}
_DAYS = {"그저께": -2, "그제": -2, "어제": -1, "오늘": 0, "내일": 1, "모레": 2}
_COUNTS = {"한": 1, "일": 1, "두": 2, "세": 3}
_PLACES = {
    word: place
    for place, words in enumerate(["1 첫", "2 둘 두", "3 셋 세", "4 넷 네", "5 다섯"])
    for word in words.split()
} | {"마지막": -1}

_NORMALISED = re.compile(r"(\d{4})-(\d\d)-(\d\d) ~ (\d{4})-(\d\d)-(\d\d)")
_YEAR_WORD = re.compile("|".join(_YEARS))
_WEEK_OF_MONTH = re.compile(rf"(.+[월달])({'|'.join(_PLACES)})(?:번?째)?주차?")
_UNTIL = re.compile("[~\uff5e\u223c\u2013]|부터")
# A hyphen also joins the parts of a date, so it makes a range only where it cannot be doing that.
_HYPHENED = re.compile(
    r"([^-/.월일]+[/.월일][^-]*)-([^-]+)"
    r"|(\d{4}(?:-\d\d?){1,2})-(\d{4}-.+)"
    r"|(1[0-2]|0?[1-9])-(\d\d?월)"
)
# A bare 3일 is a day of the month; it takes 최근 or 간 to make it a length.
_LENGTH = re.compile(
    r"(?!\d+일$)(최근|지난)?(\d{1,3}|[한일두세])(일|주일?|개월|달|년)(?:간|치|동안)?"
)


@dataclass(frozen=True)
class Span:
    """A run of days that includes both ends."""

    start: date
    end: date

    def __contains__(self, day: date) -> bool:
        return self.start <= day <= self.end

    def __str__(self) -> str:
        return f"{self.start} ~ {self.end}"

    @property
    def days(self) -> list[date]:
        return [self.start + timedelta(n) for n in range((self.end - self.start).days + 1)]


def month_of(day: date) -> str:
    return day.isoformat()[:7]


def add_months(day: date, months: int) -> date:
    year, index = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, index + 1, min(day.day, monthrange(year, index + 1)[1]))


def parse_month(text: str) -> Span:
    """A month with no year is the latest one that has begun."""
    text = _compact(text)
    if text in _MONTHS:
        return _whole_months(add_months(TODAY, _MONTHS[text]))
    if match := re.fullmatch(r"(\d\d?|[한두세])(?:달|개월)전", text):
        return _whole_months(add_months(TODAY, -(_COUNTS.get(match[1]) or int(match[1]))))
    if match := re.fullmatch(r"(?:지난(?=\d+월))?(\d\d?)(?:월달?)?", text):
        month = int(match[1])
        return _whole_months(_date(TODAY.year - (month > TODAY.month), month, 1))
    if match := re.fullmatch(r"(\d{4})-(\d\d)", normalise_month(text)):
        return _whole_months(_date(int(match[1]), int(match[2]), 1))
    raise ValueError("월은 2026-06, 6월, 지난달처럼 적어 주세요.")


def parse_day(text: str, *, onward_from: date | None = None) -> date:
    """A day with no year is the latest such day or, with `onward_from`, the first from then."""
    text = _compact(text)
    if text in _DAYS:
        return TODAY + timedelta(_DAYS[text])
    if match := re.fullmatch(r"(\d{1,3})일(전|후|뒤)", text):
        return TODAY + timedelta(int(match[1]) * (-1 if match[2] == "전" else 1))
    if match := re.fullmatch(rf"({'|'.join(_WEEKS)}|지난)?([{WEEKDAYS}])요일", text):
        return _weekday(match[1], WEEKDAYS.index(match[2]), onward_from)
    if match := re.fullmatch(
        r"(\d{4}|\d\d)[-./년](\d\d?)[-./월](\d\d?)[일.]?", text
    ) or re.fullmatch(r"(\d{4}|\d\d)(\d\d)(\d\d)", text):
        return _date(_year(match[1]), int(match[2]), int(match[3]))
    if match := re.fullmatch(rf"({'|'.join(_MONTHS)})(\d\d?)일", text):
        first = parse_month(match[1]).start
        return _date(first.year, first.month, int(match[2]))
    if match := re.fullmatch(r"(?:(\d\d?)[-./월])?(\d\d?)(?(1)일?|일)", text):
        return _nearest(int(match[1]) if match[1] else None, int(match[2]), onward_from)
    raise ValueError("날짜는 2026-07-03, 7월 3일, 어제처럼 적어 주세요.")


def parse_period(text: str) -> Span:
    """A day, a week, a month, a year, a recent stretch, or a range between two of these."""
    if match := _NORMALISED.fullmatch(text):  # which is what a tool gets, and reads again
        parts = [int(part) for part in match.groups()]
        span = Span(_date(*parts[:3]), _date(*parts[3:]))
    else:
        span = _as_said(_compact(text).removesuffix("까지"))
    if span.start > span.end:
        raise ValueError("기간의 시작이 끝보다 늦습니다.")
    return span


def _as_said(text: str) -> Span:
    first, *rest = _UNTIL.split(text, maxsplit=1)
    if not rest and (match := _HYPHENED.fullmatch(first)):
        first, *rest = filter(None, match.groups())
    opening = _single_period(first)
    return Span(opening.start, _range_end(rest[0] or "오늘", opening)) if rest else opening


def _range_end(text: str, opening: Span) -> date:
    # The end borrows what it leaves out from the start: 6월 1일부터 5일까지, 작년 3월~5월, 6/1~15.
    start = opening.start
    week = _WEEK_OF_MONTH.fullmatch(text)
    if match := re.fullmatch(r"(1[0-2]|0?[1-9])월달?", week[1] if week else text):
        month = _whole_months(add_months(start, (int(match[1]) - start.month) % 12))
        return (_week_of(month, _PLACES[week[2]]) if week else month).end
    if (match := _LENGTH.fullmatch(text)) and not (match[1] or re.fullmatch(r"\d\d년", text)):
        return _moved(start, match, +1) - timedelta(1)
    if start == opening.end and re.fullmatch(r"\d\d?", text):
        text += "일"
    with suppress(ValueError):
        return _month_or_day(text, onward_from=start).end
    return _single_period(text).end


def _month_or_day(text: str, onward_from: date | None = None) -> Span:
    # 06/01 is the first of June, not January 2006.
    if not re.fullmatch(r"(0\d|1[0-2])[-./]\d\d?", text):
        with suppress(ValueError):
            return parse_month(text)
    day = parse_day(text, onward_from=onward_from)
    return Span(day, day)


def _week_of(month: Span, place: int) -> Span:
    """As in ISO 8601, a week belongs to the month that has its Thursday."""
    thursdays = [day for day in month.days if day.weekday() == 3]
    if place >= len(thursdays):
        raise ValueError("그 달에는 없는 주입니다.")
    return Span(thursdays[place] - timedelta(3), thursdays[place] + timedelta(3))


def _single_period(text: str) -> Span:
    if text in _WEEKS:
        return _week(_WEEKS[text])
    if match := _WEEK_OF_MONTH.fullmatch(text):
        return _week_of(parse_month(match[1]), _PLACES[match[2]])
    if match := re.fullmatch(r"(\d{4}년?|\d\d년)?([상하])반기", text):
        year = _year(match[1].removesuffix("년")) if match[1] else TODAY.year
        return _whole_months(_date(year, 1 if match[2] == "상" else 7, 1), 6)
    # 2026 is a year, but 2602 is a month.
    if re.fullmatch(r"(19|20)\d\d년?|\d\d년", text):
        return _whole_months(_date(_year(text.removesuffix("년")), 1, 1), 12)
    if match := _LENGTH.fullmatch(text):
        return Span(_moved(TODAY, match, -1) + timedelta(1), TODAY)
    with suppress(ValueError):
        return _month_or_day(text)
    raise ValueError("기간은 지난주, 2026-06, 최근 3개월, 2026-06-01~2026-06-15처럼 적어 주세요.")


def _compact(text: str) -> str:
    text = "".join(text.split())
    return _YEAR_WORD.sub(lambda word: f"{TODAY.year + _YEARS[word[0]]}년", text)


def _year(digits: str) -> int:
    if len(digits) == 4:
        return int(digits)
    # Two digits far ahead of today are a year of birth.
    year = 2000 + int(digits)
    return year if year <= TODAY.year + 10 else year - 100


def _date(year: int, month: int, day: int) -> date:
    if 1900 <= year <= 2199:
        with suppress(ValueError):
            return date(year, month, day)
    raise ValueError("달력에 없는 날짜입니다.")


def _whole_months(day: date, count: int = 1) -> Span:
    first = day.replace(day=1)
    return Span(first, add_months(first, count) - timedelta(1))


def _week(offset: int) -> Span:
    monday = TODAY + timedelta(weeks=offset, days=-TODAY.weekday())
    return Span(monday, monday + timedelta(6))


def _weekday(week: str | None, index: int, onward_from: date | None) -> date:
    if week in _WEEKS:
        return _week(_WEEKS[week]).days[index]
    if onward_from and not week:
        return onward_from + timedelta((index - onward_from.weekday()) % 7)
    days_ago = (TODAY.weekday() - index) % 7
    return TODAY - timedelta(days_ago or (7 if week else 0))


def _nearest(month: int | None, day: int, onward_from: date | None) -> date:
    # Four years always hold a 29 February.
    for distance in range(4 * 366):
        found = onward_from + timedelta(distance) if onward_from else TODAY - timedelta(distance)
        if found.day == day and month in (None, found.month):
            return found
    raise ValueError("달력에 없는 날짜입니다.")


def _moved(day: date, length: re.Match[str], direction: int) -> date:
    count, unit = direction * (_COUNTS.get(length[2]) or int(length[2])), length[3]
    if unit in ("일", "주", "주일"):
        moved = day + timedelta(count * (1 if unit == "일" else 7))
    else:
        moved = add_months(day, count * (12 if unit == "년" else 1))
    if moved == day or not 1900 <= moved.year <= 2199:
        raise ValueError("조회할 수 없는 기간입니다.")
    return moved


THIS_MONTH = month_of(TODAY)
LAST_MONTH = month_of(add_months(TODAY, -1))

# Parameter types. A tool receives YYYY-MM, YYYY-MM-DD or `YYYY-MM-DD ~ YYYY-MM-DD`.
Month = Annotated[
    str,
    AfterValidator(lambda text: month_of(parse_month(text).start)),
    Field(description="YYYY-MM, or as said: 6월, 지난달"),
]
Day = Annotated[
    str,
    AfterValidator(lambda text: parse_day(text).isoformat()),
    Field(description="YYYY-MM-DD, or as said: 어제, 7월 3일"),
]
Period = Annotated[
    str,
    AfterValidator(lambda text: str(parse_period(text))),
    Field(description="As said: 지난주, 6월, 작년, 최근 3개월, or from~to"),
]
