import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from access.caller import Caller
from agents.events import Reasoning, SkillChosen, Text, TextRetracted
from agents.feed import Feed
from agents.models import Agent
from history.models import Status, StepKind
from history.prompts import PartStore
from history.turns import OpenTurn, Outcome, StepRecord


def ms_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)


class LiveTurn:
    """A turn in progress: what was asked, and all that has been said and done about it so far."""

    def __init__(
        self, stored: OpenTurn, *, agent: Agent, caller: Caller, question: str, started: float
    ) -> None:
        self.id = stored.id
        self.session_id = stored.session_id
        self.window = stored.window
        self.agent = agent
        self.caller = caller
        self.question = question
        self.started = started
        self.arrived_at = timezone.now() - timedelta(seconds=time.monotonic() - started)
        self.feed = Feed()
        self.steps: list[StepRecord] = []
        self.prompts = PartStore(stored.session_id)
        self.skill = ""
        self.first_token_ms: int | None = None
        self._text: list[str] = []
        self._break_due = False

    @property
    def text(self) -> str:
        return "".join(self._text)

    def say(self, text: str) -> None:
        if self.first_token_ms is None:
            self.first_token_ms = ms_since(self.started)
        if self._break_due:
            text, self._break_due = f"\n\n{text}", False
        self._text.append(text)
        self.feed.add_token(Text, text)

    def think(self, text: str) -> None:
        self.feed.add_token(Reasoning, text)

    def retract(self, length: int) -> None:
        if length:
            self._text = [self.text[:-length]]
            self.feed.add(TextRetracted(length))

    def end_paragraph(self) -> None:
        """Keep what the model said before a tool call apart from what it says after."""
        text = self.text
        self._break_due = bool(text) and not text.endswith("\n")

    def follow_skill(self, name: str) -> None:
        if name != self.skill:
            self.skill = name
            self.feed.add(SkillChosen(name))

    def outcome(self, status: Status, error: str = "") -> Outcome:
        return Outcome(
            turn_id=self.id,
            status=status,
            answer=self.text,
            error=error,
            skill=self.skill,
            first_token_ms=self.first_token_ms,
            steps=[] if status == Status.RUNNING else self.steps,
            prompts=self.prompts,
        )

    @contextmanager
    def step(self, kind: StepKind, name: str) -> Iterator[StepRecord]:
        """Record a step and its time, also when it fails or is stopped."""
        self.steps.append(record := StepRecord(kind, name))
        start = time.monotonic()
        try:
            yield record
        finally:
            record.duration_ms = ms_since(start)
