"""Mission of the Month: small tasks that each pay jellies once."""

from dataclasses import dataclass
from datetime import date

from demo.common import Data, pick
from skills.tools import ToolError, tool


@dataclass(frozen=True)
class Mission:
    name: str
    jellies: int
    landing: str
    achieved_on: date | None = None

    @property
    def reward(self) -> str:
        return f"젤리 {self.jellies}개"


MISSIONS = (
    Mission("자산 연결하기", 2, "monimo://assets", achieved_on=date(2026, 7, 2)),
    Mission("콘텐츠 읽기", 1, "monimo://feed", achieved_on=date(2026, 7, 5)),
    Mission("소비 리포트 확인하기", 1, "monimo://spending"),
    Mission("신용점수 조회하기", 2, "monimo://assets/credit"),
    Mission("보험 진단하기", 3, "monimo://insurance/checkup"),
)


def _listed(mission: Mission) -> Data:
    achieved = mission.achieved_on is not None
    row = {"name": mission.name, "achieved": achieved, "reward": mission.reward}
    return row if achieved else row | {"landing": mission.landing}


@tool(read_only=True)
def monthly_mission_status_inquiry() -> Data:
    """Get the customer's progress through this month's missions."""
    return {
        "achieved": sum(mission.achieved_on is not None for mission in MISSIONS),
        "total": len(MISSIONS),
        "missions": [_listed(mission) for mission in MISSIONS],
    }


@tool(read_only=True)
def monthly_mission_list_inquiry() -> Data:
    """List this month's missions that are not yet achieved."""
    return {"available": [_listed(mission) for mission in MISSIONS if not mission.achieved_on]}


def _open_mission(name: str) -> Mission:
    mission = pick(name, MISSIONS, lambda mission: (mission.name, f"{mission.name} 미션"))
    if mission is None:
        raise ToolError("MM404", "이달의 미션에서 해당 미션을 찾지 못했습니다.")
    if mission.achieved_on:
        raise ToolError("MM409", f"'{mission.name}' 미션은 이미 달성했습니다.")
    return mission


def _confirm_mission(mission_name: str) -> str:
    return f"이달의 미션 '{_open_mission(mission_name).name}'에 참여합니다."


@tool(confirm=_confirm_mission)
def monthly_mission_participate(mission_name: str) -> Data:
    """Start one of this month's missions."""
    mission = _open_mission(mission_name)
    return {
        "mission": mission.name,
        "reward": mission.reward,
        "landing": mission.landing,
        "started": True,
    }
