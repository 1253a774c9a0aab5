"""The life insurer's walk-in offices. Addresses and phone numbers are placeholders."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from demo.common import Data, empty_unless, matches, record
from skills.tools import Notice, tool

SERVICES = ("보험금 청구", "계약자 변경", "대출", "해지")


@dataclass(frozen=True)
class Branch:
    name: str
    region: str
    address: str
    phone: str
    parking: str
    services: tuple[str, ...] = SERVICES
    hours: str = "평일 09:00~16:00"


BRANCHES = (
    Branch("강남 고객플라자", "서울특별시 강남구", "예시로 1, 3층", "000-0000-0011", "1시간 무료"),
    Branch(
        "종로 고객플라자",
        "서울특별시 종로구",
        "예시로 2, 2층",
        "000-0000-0012",
        "불가",
        SERVICES[:2],
    ),
    Branch(
        "분당 고객플라자", "경기도 성남시 분당구", "예시로 3, 5층", "000-0000-0013", "1시간 무료"
    ),
    Branch(
        "수원 고객플라자", "경기도 수원시 팔달구", "예시로 4, 2층", "000-0000-0014", "30분 무료"
    ),
    Branch("부산 고객플라자", "부산광역시 부산진구", "예시로 5, 4층", "000-0000-0015", "유료"),
    Branch(
        "대구 고객플라자",
        "대구광역시 중구",
        "예시로 6, 1층",
        "000-0000-0016",
        "1시간 무료",
        SERVICES[:3],
    ),
)


def _in_area(area: str) -> list[Branch]:
    # Customers shorten 서울특별시 to 서울시.
    wanted = " ".join(word.removesuffix("시") for word in area.split())
    return [branch for branch in BRANCHES if matches(wanted, branch.region)]


@tool(read_only=True)
def branch_search(
    region: str, service: Annotated[str | None, Field(description=", ".join(SERVICES))] = None
) -> Data | Notice:
    """Find Samsung Life offices. exact_region is false when only the wider city has any."""
    exact = _in_area(region)
    nearby = exact or _in_area(region.strip().partition(" ")[0])
    branches = [record(branch) for branch in nearby if matches(service, *branch.services)]
    return empty_unless(
        branches,
        {"region": region, "service": service, "exact_region": bool(exact), "branches": branches},
    )
