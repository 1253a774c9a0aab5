"""Stored turns, ready for their template, in a number of queries that does not grow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet

from access.personal import mask
from agents.approval import keeps_open
from agents.events import Stage
from desk.chat import cards, stages
from desk.chat.answers import answer_html
from history import uploads
from history.citations import with_links
from history.models import Session, Step, StepKind, Turn
from mcpbridge.models import Confirmation
from skills.models import Skill

TURNS_AT_ONCE = 12


@dataclass(frozen=True)
class Reader:
    may_act: bool = True  # as the conversation's owner, and not its watcher
    sees_numbers: bool = True

    def sees(self, text: str) -> str:
        """Comes before any cut: half a number would no longer be recognised."""
        return text if self.sees_numbers else mask(text)


def with_relations(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    return turns.select_related("session", "rating").prefetch_related("uploads")


def thread(session: Session, *, before: int | None) -> dict[str, Any]:
    turns = session.turns.filter(number__lt=before) if before else session.turns.all()
    latest = list(with_relations(turns).order_by("-number")[: TURNS_AT_ONCE + 1])
    shown = latest[:TURNS_AT_ONCE][::-1]
    return {
        "turns": list(drawn(shown, Reader())),
        "before": shown[0].number if len(latest) > len(shown) else None,
        "waiting": list(uploads.waiting(session.pk).values("id", "name")),
    }


def drawn(turns: Sequence[Turn], reader: Reader) -> Iterator[dict[str, Any]]:
    asked = {row.turn_id: row for row in Confirmation.objects.filter(turn__in=turns)}
    skills = Skill.objects.filter(name__in=[turn.skill for turn in turns])
    origins = dict(skills.values_list("name", "origin"))
    awaits = Q(kind=StepKind.TOOL, data__has_key="asked")
    staged: dict[int, list[Stage]] = defaultdict(list)
    questions: dict[int, str] = {}
    for step in Step.objects.filter(Q(kind=StepKind.STAGE) | awaits, turn__in=turns):
        if step.kind == StepKind.STAGE:
            stage = Stage(**step.data)
            staged[step.turn_id].append(replace(stage, text=reader.sees(stage.text)))
        else:
            questions[step.turn_id] = step.data["asked"]

    for turn in turns:
        said, card = cards.split(turn, asked.get(turn.pk), questions.get(turn.pk, ""))
        said = reader.sees(said)
        steps = list(stages.cards(staged[turn.pk], said))
        if any(step["is_final"] for step in steps):
            said = ""
        yield {
            "turn": turn,
            "html": answer_html(said, turn.cited, turn.pk, with_charts=reader.sees_numbers),
            "card": card,
            "stages": steps,
            "origin": origins.get(turn.skill),
            "may_act": reader.may_act,
            "markdown": reader.may_act and with_links(turn.answer, turn.cited, turn.pk),
            # Said again, a yes would confirm whatever is pending now.
            "may_retry": not keeps_open(turn.question),
        }
