"""The inbox as a curator sees it. Groups are worked out on each visit, and stored nowhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Max, QuerySet
from django.db.models.functions import Left

from desk.inbox.similarity import cluster
from desk.inbox.sorting import message_of
from desk.models import InboxItem, Reason
from history.templatetags.conversation import GLIMPSED

WINDOW = 20_000  # the latest turns of the inbox that are read
COMMONEST, LATEST = 600, 200  # of their different wordings, those that are grouped


@dataclass
class Message:
    """All the turns of one wording. The latest speaks for them."""

    turn_id: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    text: str = ""
    skill: str = ""
    nearest: str = ""
    asked_at: datetime | None = None

    @property
    def count(self) -> int:
        return self.reasons.total()


@dataclass(frozen=True)
class Group:
    messages: list[Message]  # the commonest first

    @property
    def count(self) -> int:
        return sum(message.count for message in self.messages)

    @property
    def latest(self) -> Message:
        return max(self.messages, key=lambda message: message.turn_id)

    @property
    def reasons(self) -> list[tuple[Reason, int]]:
        counts = sum((message.reasons for message in self.messages), Counter[str]())
        return [(Reason(reason), count) for reason, count in counts.most_common()]

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(message.skill for message in self.messages if message.skill))


@dataclass(frozen=True)
class Inbox:
    groups: list[Group]  # the largest first
    is_partial: bool  # More is waiting, which shows as these are dealt with.


def items(*, is_done: bool, reason: str) -> QuerySet[InboxItem]:
    # As a comparison: SQLite would not use its index for a bare `NOT is_done`.
    found = InboxItem.objects.filter(is_done__in=[is_done])
    return found.filter(reason=reason) if reason else found


def read(chosen: QuerySet[InboxItem]) -> Inbox:
    edge = chosen.order_by("-pk").values_list("pk", flat=True)[WINDOW : WINDOW + 1].first()
    recent = chosen.filter(pk__gt=edge or 0).values_list("wording", "reason")
    by_wording: dict[int, Message] = {}
    for wording, reason, count, latest in recent.annotate(Count("pk"), Max("pk")):
        message = by_wording.get(wording) or by_wording.setdefault(wording, Message())
        message.reasons[reason] = count
        message.turn_id = max(message.turn_id, latest)
    newest = sorted(by_wording.values(), key=lambda message: -message.turn_id)
    ranked = sorted(newest, key=lambda message: -message.count)
    kept = {message.turn_id for message in [*ranked[:COMMONEST], *newest[:LATEST]]}
    messages = _with_their_turns([message for message in ranked if message.turn_id in kept])
    places = cluster([m.text for m in messages], [m.nearest for m in messages])
    groups = [Group([messages[place] for place in group]) for group in places]
    groups.sort(key=lambda group: (-group.count, -group.latest.turn_id))
    return Inbox(groups, is_partial=edge is not None or len(kept) < len(ranked))


def holding(item: InboxItem, chosen: QuerySet[InboxItem]) -> Group | None:
    latest = chosen.filter(wording=item.wording).aggregate(pk=Max("pk"))["pk"]
    found = read(chosen).groups
    return next((g for g in found if any(m.turn_id == latest for m in g.messages)), None)


def _with_their_turns(messages: list[Message]) -> list[Message]:
    by_turn = {message.turn_id: message for message in messages}
    start = Left("turn__question", GLIMPSED)
    rows = InboxItem.objects.filter(pk__in=by_turn).values_list(
        "pk", "nearest", "turn__skill", "turn__started_at", start
    )
    for pk, nearest, skill, asked_at, question in rows:
        message = by_turn[pk]
        message.nearest, message.skill, message.asked_at = nearest, skill, asked_at
        message.text = message_of(question)
    return [message for message in messages if message.asked_at]  # unless erased meanwhile


def mark(chosen: QuerySet[InboxItem], turn_ids: Sequence[int], *, is_done: bool) -> int:
    """Every turn that is worded like one of these."""
    wordings = InboxItem.objects.filter(pk__in=turn_ids).values_list("wording", flat=True)
    return chosen.filter(wording__in=list(wordings)).update(is_done=is_done)
