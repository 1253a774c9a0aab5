import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar, cast

from django.utils import timezone

from access.caller import Caller
from agents.ask import Ask
from agents.citing import CitationScanner
from agents.events import Card, Cited, Reasoning, SkillChosen, Text, TextRetracted
from agents.feed import Feed
from agents.models import Agent
from history.citations import Source, marker, pieces
from history.models import Status, StepKind
from history.prompts import PartStore
from history.turns import OpenTurn, Outcome, StepRecord
from history.window import Exchange

T = TypeVar("T")


def ms_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)


def _informed(given: Sequence[Exchange], stored: Sequence[Exchange]) -> list[Exchange]:
    """A caller's own window, with the skill and the files of each turn that we know too."""
    known = {exchange.question: exchange for exchange in stored}
    return [
        replace(exchange, skill=ours.skill, files=ours.files)
        if (ours := known.get(exchange.question))
        else exchange
        for exchange in given
    ]


class LiveTurn:
    """A turn in progress: what was asked, and all that has been said and done about it so far."""

    def __init__(
        self, stored: OpenTurn, ask: Ask, *, agent: Agent, caller: Caller, started: float
    ) -> None:
        self.id, self.session_id, self.number = stored.id, stored.session_id, stored.number
        self.window = stored.window if ask.window is None else _informed(ask.window, stored.window)
        self.new_files, self.earlier_files = stored.new_files, stored.earlier_files
        self.ask, self.question = replace(ask, files=()) if ask.files else ask, ask.question
        self.agent = agent
        self.caller = caller
        self.started = started
        self.arrived_at = timezone.now() - timedelta(seconds=time.monotonic() - started)
        self.feed = Feed()
        self.steps: list[StepRecord] = []
        self.prompts = PartStore(stored.session_id)
        self.skill = ""
        self.card: Card | None = None
        self.first_token_ms: int | None = None
        self.sources: dict[str, Source] = {}  # all that this turn's tools have returned
        self.cited: dict[str, Source] = {}
        self._scanner = CitationScanner(self.sources, on_text=self._write, on_cited=self._cite)
        self._cites = "search" in agent.tools or "open" in agent.tools
        self._text: list[str] = []
        self._reply_starts_at = 0
        self._break_due = False
        self._states: dict[Any, Any] = {}

    @property
    def text(self) -> str:
        return "".join(self._text)

    def state(self, kind: Callable[[], T]) -> T:
        """What a family of tools keeps between its calls, for this turn alone."""
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(T, self._states[kind])

    def note_first_token(self) -> None:
        if self.first_token_ms is None:
            self.first_token_ms = ms_since(self.started)

    def say(self, text: str) -> None:
        self.note_first_token()
        if self._break_due:
            text, self._break_due = f"\n\n{text}", False
        (self._scanner.feed if self._cites or self.sources else self._write)(text)

    def _write(self, text: str) -> None:
        self._text.append(text)
        self.feed.add_token(Text, text)

    def _cite(self, sources: list[Source]) -> None:
        self.cited.update((source.id, source) for source in sources)
        self._text.append(marker(sources))
        self.feed.add(Cited(sources))

    def think(self, text: str) -> None:
        self.feed.add_token(Reasoning, text)

    def retract(self) -> None:
        self._scanner.finish()
        if len(self._text) > self._reply_starts_at:
            del self._text[self._reply_starts_at :]
            left = [piece for piece in pieces(self.text, self.cited) if not isinstance(piece, str)]
            self.cited = {source.id: source for cited in left for source in cited}
            self.feed.add(TextRetracted(self.text))
            self.end_paragraph()

    def end_paragraph(self) -> None:
        """Keep what the model said before a tool call apart from what it says after."""
        self._scanner.finish()
        self._reply_starts_at = len(self._text)
        self._break_due = bool(self._text) and not self._text[-1].endswith("\n")

    def close(self) -> None:
        """Say what was held back as a possible citation. Nothing can be said after this."""
        self._scanner.finish()
        del self._scanner  # It refers back to the turn, which would stay until a collection.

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
            sources=list(self.cited.values()),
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
