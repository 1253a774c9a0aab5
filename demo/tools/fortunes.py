"""Fortunes, for fun. The customer has saved no birth details."""

import re
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from demo.common import Data, squash
from demo.dates import TODAY, parse_day
from skills.tools import ToolError, tool

READINGS = {
    "daily": (
        "미뤄 둔 일을 마무리하기 좋은 날이에요.",
        "뜻밖의 연락이 반가운 소식을 전해 줘요.",
        "서두르지 않으면 오후부터 일이 풀려요.",
    ),
    "love": (
        "먼저 건넨 안부가 마음의 거리를 좁혀요.",
        "익숙한 모임에서 새로운 인연이 보여요.",
        "말하기보다 들어 줄 때 호감이 커져요.",
    ),
    "tojeong": (
        "상반기에 뿌린 씨앗을 가을에 거두는 해예요.",
        "자리를 옮기기보다 실력을 다지면 연말이 넉넉해요.",
        "여름에 만난 귀인이 한 해의 길을 열어 줘요.",
    ),
    "wealth": (
        "새는 돈을 막는 것이 버는 것만큼 이로워요.",
        "잊고 있던 작은 돈이 돌아와요.",
        "사고 싶은 물건은 하루 더 생각하면 득이 돼요.",
    ),
    "compatibility": (
        "서로의 빈 곳을 채워 주는 사이예요.",
        "속도는 달라도 바라보는 방향이 같아요.",
        "솔직하게 이야기할수록 단단해지는 인연이에요.",
    ),
}
TYPES = (*READINGS, "zodiac", "tarot")
ZODIAC = {
    "쥐": "꼼꼼함이 빛을 보는 날이에요.",
    "소": "꾸준히 해 온 일을 인정받아요.",
    "호랑이": "앞장서면 사람들이 따라와요.",
    "토끼": "가까운 사람에게서 도움을 받아요.",
    "용": "큰 계획의 첫걸음을 떼기 좋아요.",
    "뱀": "직감을 믿되 한 번 더 확인하세요.",
    "말": "움직인 만큼 기회가 생겨요.",
    "양": "작은 양보가 크게 돌아와요.",
    "원숭이": "재치 있는 한마디가 분위기를 바꿔요.",
    "닭": "아침에 시작한 일이 순조로워요.",
    "개": "오랜 친구와 나눈 대화에 답이 있어요.",
    "돼지": "먹을 복과 웃을 일이 따라요.",
}

# Plain strings, since a bad birth date has error codes of its own.
BirthDate = Annotated[str, Field(description="YYYY-MM-DD")]
Calendar = Literal["양력", "음력"]


def _birth_date(text: str) -> date:
    text = squash(text).removesuffix("생")
    # The day parser would take 5월 12일 for this year's, but a birth date needs its own year.
    if not re.fullmatch(r"\d{6}|\d{8}|\d+\D\d+\D\d+\D?", text):
        raise ToolError("F400", "생년월일은 1990-05-12처럼 연도까지 알려 주세요.")
    try:
        born = parse_day(text)
    except ValueError as error:
        raise ToolError("F400", "달력에 없는 날짜입니다. 생년월일을 확인해 주세요.") from error
    if born > TODAY:
        raise ToolError("F422", "생년월일이 미래의 날짜입니다. 다시 확인해 주세요.")
    return born


@tool(read_only=True)
def saju_profile_inquiry() -> Data:
    """Get the birth details saved for fortunes, if any."""
    return {"registered": False, "birth_date": None, "birth_time": None, "calendar_type": None}


def _confirm_profile(
    birth_date: str, birth_time: str | None = None, calendar_type: str = "양력"
) -> str:
    time = f", 태어난 시각 {birth_time}" if birth_time else ""
    return f"생년월일 {calendar_type} {_birth_date(birth_date)}{time} 정보를 운세용으로 저장합니다."


@tool(confirm=_confirm_profile)
def saju_profile_register(
    birth_date: BirthDate,
    birth_time: Annotated[str, Field(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$", description="HH:MM")]
    | None = None,
    calendar_type: Calendar = "양력",
) -> Data:
    """Save the customer's birth details for fortunes."""
    return {
        "registered": True,
        "birth_date": _birth_date(birth_date),
        "birth_time": birth_time,
        "calendar_type": calendar_type,
    }


def _by_zodiac(zodiac: str | None) -> Data:
    animal = squash(zodiac or "").removesuffix("띠")
    if animal not in ZODIAC:
        raise ToolError("F400", f"띠를 알려 주세요: {', '.join(ZODIAC)}")
    return {"zodiac": f"{animal}띠", "fortune": ZODIAC[animal]}


def _by_birth(fortune_type: str, birth_date: str | None) -> Data:
    births = [_birth_date(text) for text in birth_date.split(",")] if birth_date else []
    people = 2 if fortune_type == "compatibility" else 1
    if len(births) != people:
        raise ToolError("F400", f"이 운세에는 {people}명의 생년월일이 필요합니다.")
    readings = READINGS[fortune_type]
    return {
        "fortune": readings[sum(born.toordinal() for born in births) % len(readings)],
        "birth_date": ", ".join(map(str, births)),
        "detail_screen": f"monimo://fortune/{fortune_type}",
        "disclaimer": "운세는 재미로만 봐 주세요.",
    }


@tool(read_only=True)
def fortune_inquiry(
    fortune_type: Annotated[str, Field(description=", ".join(TYPES))] = "daily",
    zodiac: Annotated[str | None, Field(description="e.g. 말띠")] = None,
    birth_date: Annotated[
        str | None, Field(description="YYYY-MM-DD; for compatibility two, with a comma")
    ] = None,
) -> Data:
    """Read a fortune. Every type but zodiac and tarot needs a birth date."""
    if fortune_type not in TYPES:
        raise ToolError("F400", f"없는 운세 종류입니다. 가능한 종류: {', '.join(TYPES)}")
    if fortune_type == "tarot":
        meaning = "희망과 회복의 카드예요. 바라던 일에 한 걸음 다가가요."
        reading = {"card": "별(The Star)", "meaning": meaning, "screen": "monimo://fortune/tarot"}
    elif fortune_type == "zodiac":
        reading = _by_zodiac(zodiac)
    else:
        reading = _by_birth(fortune_type, birth_date)
    return {"type": fortune_type} | reading
