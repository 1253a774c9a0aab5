"""Step counts and the daily walking mission."""

from datetime import date

from demo.common import Data, empty_unless
from demo.dates import THIS_MONTH, TODAY, Day, Month, Span, month_of
from skills.tools import Notice, tool

DAILY_GOAL = 5_000
JELLIES_PER_DAY = 1
STRIDE_METRES = 0.7

_WEEKS_OF_STEPS = (
    (6_120, 4_300, 7_480, 3_950, 5_210, 9_840, 2_760),
    (5_530, 4_870, 6_040, 3_120, 4_410, 11_230, 8_090),
    (3_680, 5_950, 4_020, 6_610, 4_990, 7_350, 1_980),
    (5_070, 6_480, 3_540, 4_760, 5_820, 10_150, 2_430),
    (4_180, 6_900, 7_240, 3_310, 5_680, 12_060, 4_450),
    (6_370, 8_120, 4_210),
)
STEPS = dict(
    zip(
        Span(date(2026, 6, 1), TODAY).days,
        (steps for week in _WEEKS_OF_STEPS for steps in week),
        strict=True,
    )
)
GOAL_DAYS = tuple(day for day, steps in STEPS.items() if steps >= DAILY_GOAL)


@tool(read_only=True)
def walking_steps_inquiry(target_date: Day | None = None) -> Data | Notice:
    """Get one day's steps and distance against the daily goal. The default is today."""
    day = date.fromisoformat(target_date) if target_date else TODAY
    steps = STEPS.get(day)
    data = {
        "date": day,
        "steps": steps,
        "km": None if steps is None else round(steps * STRIDE_METRES / 1000, 1),
        "mission_goal": DAILY_GOAL,
        "goal_achieved": day in GOAL_DAYS,
        "screen": "monimo://walking",
    }
    return Notice("empty", data) if steps is None else data


@tool(read_only=True)
def walking_mission_inquiry(year_month: Month | None = None) -> Data | Notice:
    """Count a month's days on which the step goal was met, and the jellies that earned."""
    month = year_month or THIS_MONTH
    recorded = [day for day in STEPS if month_of(day) == month]
    achieved = sum(day in GOAL_DAYS for day in recorded)
    return empty_unless(
        recorded,
        {
            "year_month": month,
            "achieved_days": achieved,
            "reward_jelly": achieved * JELLIES_PER_DAY,
        },
    )
