"""Tells the skill editor which fields a tool returns, from the calls that customers have made."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from desk.models import ToolSuccess
from history.models import Step, StepKind
from mcpbridge.envelope import OK
from skills.tool_fields import Outline, fields_of

TURNS_READ = 40
FEWEST_CUSTOMERS = 3

_NAME_IN_CODE = re.compile(r"(?!.*\d{3})[A-Za-z_]\w{0,63}", re.ASCII)
_SUCCESSES = Step.objects.filter(kind=StepKind.TOOL, data__result__code=OK).order_by()


def note_successes(turns: Sequence[Any], **kwargs: Any) -> None:
    calls = set(_SUCCESSES.filter(turn__in=turns).values_list("turn", "name"))
    rows = [ToolSuccess(turn_id=turn_id, tool=tool) for turn_id, tool in calls]
    ToolSuccess.objects.bulk_create(rows, ignore_conflicts=True)


def outlines(tool_name: str) -> list[Outline]:
    """A key can be a customer's own, as in a balance by payee. So a field is shown only if it reads
    like a name in code, no call asked for it, and most of several customers got it."""
    latest = ToolSuccess.objects.filter(tool=tool_name).order_by("-turn_id")[:TURNS_READ]
    calls = _SUCCESSES.filter(turn__in=list(latest.values_list("turn", flat=True)), name=tool_name)
    customers: defaultdict[str, set[int | None]] = defaultdict(set)
    asked: set[str] = set()
    # Callers who name no user could all be one person, and count as that.
    for user, data in calls.values_list("turn__session__user", "data").iterator(10):
        asked.update(re.findall(r"\w+", str([*data["arguments"].values()]).lower()))
        for field in fields_of({tool_name: [data["result"].get("data")]}):
            customers[field].add(user)
    if not customers:
        return []
    enough = max(FEWEST_CUSTOMERS, len(set().union(*customers.values())) // 2 + 1)
    common = {
        field
        for field, users in customers.items()
        if len(users) >= enough and all(_is_name(key, asked) for key in field.split("."))
    }
    return [Outline(fields=frozenset(customers), shown=frozenset(common))]


def _is_name(key: str, asked: set[str]) -> bool:
    return key == "0" or (bool(_NAME_IN_CODE.fullmatch(key)) and key.lower() not in asked)
