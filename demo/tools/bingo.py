"""The monthly bingo board: a finished mission earns a sticker for its square."""

from dataclasses import dataclass

from demo.common import Data, record
from demo.dates import LAST_MONTH, THIS_MONTH, Month
from skills.tools import Notice, tool

SCREEN = "monimo://bingo"
CONSENT = "빙고 운영을 위해 미션 수행 기록을 수집·이용하는 데 동의"
LINES_FOR_BINGO = 3
BINGO_JELLIES = 3
LAST_MONTH_LINES = 4


@dataclass(frozen=True)
class Square:
    mission: str
    how: str
    done: bool = False
    attached: bool = False


BOARD = (
    Square("출석 체크", "한 달에 3일 출석하기", done=True, attached=True),
    Square("걷기", "하루 걸음 목표를 한 번 채우기", done=True, attached=True),
    Square("콘텐츠 읽기", "피드의 글 한 편을 끝까지 읽기", done=True, attached=True),
    Square("송금", "다른 사람에게 한 번 송금하기", done=True, attached=True),
    Square("모니스쿨", "퀴즈 한 교시에 답을 내기", done=True),
    Square("젤리 교환", "젤리를 1개 이상 모니머니로 바꾸기"),
    Square("운세 보기", "오늘의 운세를 한 번 확인하기"),
    Square("예산 설정", "이번 달 예산을 새로 정하기"),
    Square("관심 주제", "관심 주제를 하나 추가하기"),
)
_ROWS = ((0, 1, 2), (3, 4, 5), (6, 7, 8))
_LINES = (*_ROWS, *zip(*_ROWS, strict=True), (0, 4, 8), (2, 4, 6))


@tool(read_only=True)
def bingo_status_inquiry(year_month: Month | None = None) -> Data | Notice:
    """Get this month's bingo board, or last month's result."""
    month = year_month or THIS_MONTH
    if month == LAST_MONTH:
        return {
            "year_month": month,
            "achieved": LAST_MONTH_LINES >= LINES_FOR_BINGO,
            "lines": LAST_MONTH_LINES,
            "reward_jelly": BINGO_JELLIES,
        }
    if month != THIS_MONTH:
        return Notice("empty", {"year_month": month})
    return {
        "year_month": month,
        "participating": True,
        "total_missions": len(BOARD),
        "sticker_owned": sum(square.done and not square.attached for square in BOARD),
        "sticker_attached": sum(square.attached for square in BOARD),
        "missions_remaining": sum(not square.done for square in BOARD),
        "bonus_sticker": 0,
        "lines_done": sum(all(BOARD[index].attached for index in line) for line in _LINES),
        "lines_for_bingo": LINES_FOR_BINGO,
    }


@tool(confirm=lambda: f"{CONSENT}하고 이번 달 빙고에 참여합니다.")
def bingo_start() -> Data:
    """Join this month's bingo, consenting to the use of mission records. A begun board is kept."""
    return {"started": True, "consent": f"{CONSENT}하셨습니다.", "screen": SCREEN}


@tool(read_only=True)
def bingo_mission_inquiry() -> Data:
    """List the missions on this month's bingo board and how to complete each."""
    return {
        "missions": [record(square, "mission", "how") for square in BOARD],
        "guide_screen": f"{SCREEN}/guide",
    }
