"""The messages of a turn, and how they give way when the model's context is too small."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from django.utils import timezone

from history.prompts import Message, Part
from history.window import Exchange, shorten

MESSAGE_OVERHEAD_TOKENS = 4
SHORTEST_TOOL_RESULT = 400


def estimate_tokens(text: str) -> int:
    """On the high side for current tokenizers: a token a Hangul syllable, or three letters."""
    return len(text.encode()) // 3 + 1


def system_message(*texts: str) -> Message:
    """The only system message: some chat templates reject a second."""
    today = f"Today is {timezone.localdate():%A, %Y-%m-%d}."
    return Message(
        "system",
        [Part(f"{text}\n\n", shared=True) for text in texts if text] + [Part(today, shared=True)],
    )


@dataclass
class Briefing:
    """What the model is told and offered for this one turn."""

    parts: list[Part] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Prompt:
    """Stable text comes first, so that providers' caches hit."""

    system: Message
    window: list[Exchange]
    question: str
    rounds: list[Message] = field(default_factory=list)

    def messages(self, briefing: Briefing) -> list[Message]:
        earlier = [
            Message(role, [Part(text)])
            for exchange in self.window
            for role, text in (("user", exchange.question), ("assistant", exchange.answer))
        ]
        asked = Message("user", [*briefing.parts, Part(self.question)])
        return [self.system, *earlier, asked, *self.rounds]

    def tokens(self, briefing: Briefing) -> int:
        messages = self.messages(briefing)
        extras = msgspec.json.encode([briefing.tools, [message.extra for message in messages]])
        texts = sum(estimate_tokens(part.text) for message in messages for part in message.parts)
        return texts + len(extras) // 3 + MESSAGE_OVERHEAD_TOKENS * len(messages)

    def forget_oldest(self, *, keep: int) -> bool:
        if len(self.window) <= keep:
            return False
        self.window = self.window[1:]
        return True

    def halve_longest_result(self) -> bool:
        results = [(len(m.parts[0].text), i) for i, m in enumerate(self.rounds) if m.role == "tool"]
        length, index = max(results, default=(0, 0))
        if length <= SHORTEST_TOOL_RESULT:
            return False
        message = self.rounds[index]
        halved = replace(message.parts[0], text=shorten(message.parts[0].text, length // 2))
        self.rounds[index] = replace(message, parts=[halved])
        return True
