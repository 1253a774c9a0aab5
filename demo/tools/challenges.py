"""Jelly challenges: month-long goals that are joined in the month before."""

from dataclasses import dataclass
from typing import Literal

from demo.common import Data, empty_unless, matches, record
from demo.dates import TODAY, Span, parse_month
from demo.tools.walking import DAILY_GOAL, GOAL_DAYS
from skills.tools import Notice, tool

RUNNING = parse_month("이번 달")
SIGN_UP = Span(TODAY.replace(day=16), RUNNING.end)
SIGN_UP_RULE = f"매월 {SIGN_UP.start.day}일부터 말일까지"


@dataclass(frozen=True)
class Challenge:
    name: str
    goal: str
    reward: str
    achieved_days: int | None = None  # None until the customer joins.


CHALLENGES = (
    Challenge(
        "걷기 챌린지",
        f"하루 {DAILY_GOAL:,}보 걷기 20일",
        "스페셜 젤리 2개",
        achieved_days=sum(day in RUNNING for day in GOAL_DAYS),
    ),
    Challenge("기상 챌린지", "오전 7시 전 기상 인증 15일", "스페셜 젤리 1개", achieved_days=4),
    Challenge("무지출 챌린지", "지출 없는 날 5일", "스페셜 젤리 2개"),
)
JOINED = tuple(challenge for challenge in CHALLENGES if challenge.achieved_days is not None)


@tool(read_only=True)
def challenge_list_inquiry(status: Literal["available", "participating"] = "available") -> Data:
    """List next month's jelly challenges or the joined ones, and say whether sign-up is open."""
    if status == "available":
        dates = {"apply_period": str(SIGN_UP)}
        challenges = [record(row, "name", "reward") | dates for row in CHALLENGES]
    else:
        challenges = [record(row, "name", "reward") | {"period": str(RUNNING)} for row in JOINED]
    return {
        "status": status,
        "challenges": challenges,
        "apply_window": SIGN_UP_RULE,
        "apply_open_now": TODAY in SIGN_UP,
    }


@tool(read_only=True)
def challenge_status_inquiry(challenge_name: str | None = None) -> Data | Notice:
    """Get the customer's progress in the jelly challenges they have joined."""
    rows = [
        record(challenge) | {"period": str(RUNNING)}
        for challenge in JOINED
        if matches(challenge_name, challenge.name)
    ]
    return empty_unless(rows, {"participating": rows})
