"""Running promotions and the customer's entries."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from demo.common import (
    CARD,
    FIRE,
    LIFE,
    MONIMO,
    SECURITIES,
    Data,
    empty_unless,
    matches,
    pick,
    record,
)
from demo.dates import Span
from skills.tools import Notice, ToolError, tool


@dataclass(frozen=True)
class Event:
    event_id: str
    company: str
    name: str
    period: Span
    benefit: str
    announce_date: date
    participated_at: date | None = None


JULY = Span(date(2026, 7, 1), date(2026, 7, 31))
SUMMER = Span(date(2026, 6, 15), date(2026, 8, 31))
EVENTS = (
    Event(
        "EV01",
        MONIMO,
        "7월 출석 이벤트",
        JULY,
        "3일 출석하면 스페셜 젤리 1개, 20일 출석하면 100명 추첨해 커피 쿠폰",
        date(2026, 8, 7),
        participated_at=date(2026, 7, 1),
    ),
    Event(
        "EV02",
        MONIMO,
        "여름 룰렛 이벤트",
        SUMMER,
        "하루 한 번 룰렛을 돌려 응모, 1등 3명에게 여행 상품권 50만 원",
        date(2026, 9, 4),
    ),
    Event(
        "EV03",
        MONIMO,
        "신규 가입 이벤트",
        SUMMER,
        "처음 가입하고 자산을 연결하면 모니머니 3,000원",
        date(2026, 9, 4),
    ),
    Event(
        "EV04",
        CARD,
        "taptap 연회비 캐시백 이벤트",
        JULY,
        "탭탭 카드를 새로 발급하고 10만 원 이상 쓰면 첫해 연회비 캐시백",
        date(2026, 8, 21),
    ),
    Event(
        "EV05",
        SECURITIES,
        "해외주식 첫 거래 이벤트",
        SUMMER,
        "응모한 뒤 해외주식을 처음 거래하면 30달러",
        date(2026, 9, 11),
        participated_at=date(2026, 6, 22),
    ),
    Event(
        "EV06",
        SECURITIES,
        "ISA 계좌 개설 이벤트",
        SUMMER,
        "중개형 ISA를 열고 100만 원 이상 넣으면 상품권 2만 원",
        date(2026, 9, 11),
    ),
    Event(
        "EV07",
        FIRE,
        "자동차보험료 계산 이벤트",
        JULY,
        "자동차보험료를 계산만 해도 주유 쿠폰 5,000원",
        date(2026, 8, 10),
    ),
    Event(
        "EV08",
        LIFE,
        "연금저축 가입 이벤트",
        SUMMER,
        "인터넷 연금저축보험에 월 10만 원 이상으로 새로 가입하면 상품권 3만 원",
        date(2026, 9, 18),
    ),
)

EventName = Annotated[str, Field(description="A promotion's id or name")]


def _listed(event: Event) -> Data:
    return record(event, "event_id", "company", "name", "benefit") | {"period": str(event.period)}


def _entry(event: Event) -> Data:
    return {
        "participated": event.participated_at is not None,
        "detail_url": f"monimo://events/{event.event_id}",
    }


def _find(name: str) -> Event:
    if event := pick(name, EVENTS, lambda row: (row.event_id, row.name, row.company)):
        return event
    raise ToolError("E404", "진행 중인 이벤트에서 해당 이벤트를 찾지 못했습니다.")


@tool(read_only=True)
def event_list_inquiry(company: str | None = None, keyword: str | None = None) -> Data | Notice:
    """List running promotions, optionally by host company and a short keyword."""
    events = [
        _listed(event)
        for event in EVENTS
        if matches(company, event.company) and matches(keyword, event.name, event.benefit)
    ]
    return empty_unless(events, {"count": len(events), "events": events})


@tool(read_only=True)
def event_detail_inquiry(event_id: EventName) -> Data:
    """Get one promotion's terms and the day its winners are announced."""
    event = _find(event_id)
    return _listed(event) | {"announce_date": event.announce_date} | _entry(event)


@tool(read_only=True)
def event_participation_inquiry(event_id: EventName) -> Data:
    """Say whether and when the customer entered a promotion."""
    event = _find(event_id)
    entered = {"participated_at": event.participated_at}
    return record(event, "event_id", "name") | entered | _entry(event)
