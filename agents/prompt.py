"""The messages of a turn, and how they give way when the model's context is too small."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
from django.utils import timezone

from agents import files
from agents.turn import LiveTurn
from history.prompts import Message, Part
from history.turn_files import FILES_LISTED
from history.window import Attachment, Exchange, shorten

MESSAGE_OVERHEAD_TOKENS = 4
SHORTEST_PIECE = 400  # of a tool's result or a file


def estimate_tokens(text: str) -> int:
    """On the high side for current tokenizers: a token a Hangul syllable, or three letters."""
    return len(text.encode()) // 3 + 1


def system_message(*texts: str, personal: Sequence[str] = ()) -> Message:
    """The only system message: some chat templates reject a second."""
    today = Part(f"Today is {timezone.localdate():%A, %Y-%m-%d}.", shared=True)
    shared = [Part(f"{text}\n\n", shared=True) for text in texts if text]
    return Message("system", [*shared, today, *(Part(f"\n\n{text}") for text in personal if text)])


@dataclass
class Briefing:
    """What the model is told and offered for this one turn."""

    parts: list[Part] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Prompt:
    """Stable text comes first, so that providers' caches hit."""

    system: Message
    question: str
    window: list[Exchange] = field(default_factory=list)
    new_files: Sequence[Attachment] = ()
    earlier_files: Sequence[Attachment] = ()
    turn_number: int = 0
    rounds: list[Message] = field(default_factory=list)

    @classmethod
    def of(cls, turn: LiveTurn, *rules: str, memory: str = "") -> Self:
        about_files = files.RULES if turn.new_files or turn.earlier_files else ""
        system = system_message(*rules, about_files, personal=[turn.ask.instructions, memory])
        return cls(
            system, turn.question, turn.window, turn.new_files, turn.earlier_files, turn.number
        )

    def _in_full(self) -> list[Attachment]:
        return [*(file for exchange in self.window for file in exchange.files), *self.new_files]

    def _listed(self) -> list[Attachment]:
        """A file's text is in the message that brought it or, once that has left, in this list."""
        in_full = {file.id for file in self._in_full()}
        return [file for file in self.earlier_files if file.id not in in_full]

    @property
    def leaves_out_file_text(self) -> bool:
        known = [*self._in_full(), *self._listed()]
        return len(known) >= FILES_LISTED or any(len(f.text) < f.length for f in known)

    def messages(self, briefing: Briefing) -> list[Message]:
        messages, seen = [self.system], set[tuple[str, str]]()

        def attached(brought: Sequence[Attachment]) -> list[Part]:
            # A Flowise flow can write the same file into turn after turn.
            unseen = [file for file in brought if (file.name, file.digest) not in seen]
            seen.update((file.name, file.digest) for file in unseen)
            return [Part(files.shown(file)) for file in unseen]

        for exchange in self.window:
            asked = [*attached(exchange.files), Part(exchange.question or "…")]
            messages += [Message("user", asked), Message("assistant", [Part(exchange.answer)])]
        listed = self._listed() if self.earlier_files else ()
        listing = [Part(files.listing(listed, self.turn_number))] if listed else []
        asked = [*briefing.parts, *listing, *attached(self.new_files), Part(self.question)]
        return [*messages, Message("user", asked), *self.rounds]

    def tokens(self, briefing: Briefing) -> int:
        messages = self.messages(briefing)
        extras = msgspec.json.encode([briefing.tools, [message.extra for message in messages]])
        texts = sum(estimate_tokens(part.text) for message in messages for part in message.parts)
        return texts + len(extras) // 3 + MESSAGE_OVERHEAD_TOKENS * len(messages)

    def forget_oldest(self, *, keep: int) -> bool:
        """A long window goes by tenths, or fitting it would take time by its square."""
        if len(self.window) <= keep:
            return False
        self.window = self.window[max(1, len(self.window) // 10) :]
        return True

    def halve_longest_file(self) -> bool:
        longest = max(self._in_full(), key=lambda file: len(file.text), default=None)
        if longest is None or len(longest.text) <= SHORTEST_PIECE:
            return False

        def halved(brought: Sequence[Attachment]) -> list[Attachment]:
            return [file.cut(len(file.text) // 2) if file is longest else file for file in brought]

        self.new_files = halved(self.new_files)
        self.window = [replace(exchange, files=halved(exchange.files)) for exchange in self.window]
        return True

    def forget_file_starts(self) -> bool:
        had_some = any(file.text for file in self.earlier_files)
        self.earlier_files = [file.cut(0) for file in self.earlier_files]
        return had_some

    def halve_longest_result(self) -> bool:
        results = [(len(m.parts[0].text), i) for i, m in enumerate(self.rounds) if m.role == "tool"]
        length, index = max(results, default=(0, 0))
        if length <= SHORTEST_PIECE:
            return False
        message = self.rounds[index]
        halved = replace(message.parts[0], text=shorten(message.parts[0].text, length // 2))
        self.rounds[index] = replace(message, parts=[halved])
        return True

    def with_results_as_text(self) -> Self:
        """For a model that calls tools for as long as it sees any."""
        results = "\n".join(m.parts[0].text for m in self.rounds if m.role == "tool")
        found = f"<tool_results>\n{results}\n</tool_results>\nAnswer now, from these results."
        return replace(self, question=f"{self.question}\n\n{found}", rounds=[])
