"""Which turns enter the inbox, and why."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

from access.keys import STAFF_CLIENT
from access.models import Client
from access.personal import mask
from desk.models import InboxItem, Reason
from desk.usage import FAILED
from history.models import Rating, Status, Step, StepKind
from history.templatetags.conversation import glimpse
from mcpbridge.envelope import OUTCOME_UNKNOWN
from skills.routing.ngrams import words_of

MESSAGE_CHARS = 250
CLOSE_MARGIN = 0.15  # between the two best scores
TOOL_FAULTS = (*OUTCOME_UNKNOWN, "T424")  # of the tool or its hook, and not of its arguments


def message_of(question: str) -> str:
    """As the inbox shows it to anyone: masked, cut short, and on one line."""
    return mask(" ".join(glimpse(question, MESSAGE_CHARS).split()))


def sort_in(turns: Sequence[Any], **kwargs: Any) -> None:
    steps = Step.objects.filter(turn__in=turns).order_by()
    routes = dict(steps.filter(kind=StepKind.ROUTE).values_list("turn", "data"))
    tools = steps.filter(kind=StepKind.TOOL).values_list("turn", "data__result__code")
    tool_failed = {turn_id for turn_id, code in tools if code in TOOL_FAULTS}
    staff = Client.objects.filter(name=STAFF_CLIENT).values_list("pk", flat=True).first()
    again = [turn.pk for turn in turns if turn.was_filed]
    before = InboxItem.objects.in_bulk(again)
    items = []
    for turn in turns:
        route = routes.get(turn.pk, {})
        reason = _reason(turn, route, tool_failed=turn.pk in tool_failed)
        # Staff try things out. They report a turn of their own by rating it.
        if reason and (turn.client_id != staff or reason == Reason.BAD_RATING):
            nearest = route["matches"][0]["name"] if route.get("matches") else ""
            item = InboxItem(turn_id=turn.pk, reason=reason, nearest=nearest)
            item.wording = wording_of(turn.question)
            if (earlier := before.get(turn.pk)) and earlier.is_done:
                item.is_done = reason == earlier.reason or reason != Reason.BAD_RATING
            items.append(item)
    InboxItem.objects.filter(pk__in=before).delete()
    InboxItem.objects.bulk_create(items)


def _reason(turn: Any, route: dict[str, Any], *, tool_failed: bool) -> Reason | None:
    if turn.score == Rating.Score.BAD:
        return Reason.BAD_RATING
    if turn.status in FAILED or tool_failed:
        return Reason.ERROR
    if not route or turn.status != Status.ANSWERED:
        return None
    if not turn.skill:
        return Reason.NO_SKILL
    return Reason.CLOSE_CALL if turn.score is None and _is_close(route, turn.skill) else None


def _is_close(route: dict[str, Any], followed: str) -> bool:
    """Two skills scored alike, or the model had to find one that the router had not claimed."""
    matches = route["matches"]
    if route["follow_up"] or not matches:
        return False
    best = matches[0]
    is_claimed = best["name"] == followed and best["confidence"] >= route["threshold"]
    margins = [best["score"] - other["score"] for other in matches[1:2]]
    return not is_claimed or any(0 <= margin < CLOSE_MARGIN for margin in margins)


def wording_of(question: str) -> int:
    message = message_of(question)
    letters = "".join(words_of(message)) or message
    return int.from_bytes(blake2b(letters.encode(), digest_size=8).digest(), signed=True)
