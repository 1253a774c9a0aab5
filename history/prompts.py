"""What a model was sent, kept as references to unchanging parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import msgspec

from history.models import PromptPart


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    shared: bool = False  # True only for text that says nothing about a person


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    parts: Sequence[Part]
    extra: dict[str, Any] = field(default_factory=dict)  # tool calls, reasoning, ids

    def changed(self, change: Callable[[str], str]) -> "Message":
        """With `change` made to every part that can be about a person."""
        parts = [part if part.shared else Part(change(part.text)) for part in self.parts]
        return Message(self.role, parts, self.extra)

    def as_sent(self) -> dict[str, Any]:
        content = "".join(part.text for part in self.parts)
        return {"role": self.role, "content": content, **self.extra}


class PartStore:
    """Gathers the parts that one turn's model calls refer to."""

    def __init__(self, session_id: int) -> None:
        self._session_id = session_id
        self.parts: dict[str, tuple[int | None, str]] = {}  # digest -> (session id, text)

    def refer(self, part: Part) -> str:
        owner = None if part.shared else self._session_id
        digest = blake2b(f"{owner}:{part.text}".encode(), digest_size=16).hexdigest()
        self.parts[digest] = (owner, part.text)
        return digest

    def record(self, messages: Sequence[Message], tools: Sequence[Any]) -> dict[str, Any]:
        """The references from which `replay` rebuilds these messages and tools."""
        return {
            "messages": [
                {
                    "role": message.role,
                    "parts": [self.refer(part) for part in message.parts],
                    **({"extra": self.refer(_json(message.extra))} if message.extra else {}),
                }
                for message in messages
            ],
            "tools": [self.refer(_json(tool, shared=True)) for tool in tools],
        }


def _json(value: Any, *, shared: bool = False) -> Part:
    return Part(msgspec.json.encode(value).decode(), shared)


def digests_in(record: dict[str, Any]) -> list[str]:
    digests = list(record["tools"])
    for message in record["messages"]:
        digests += [*message["parts"], message.get("extra", "")]
    return digests


def replay(record: dict[str, Any]) -> dict[str, list[Any]]:
    """The messages and tools of a recorded call, as the model got them."""
    texts = dict(PromptPart.objects.filter(pk__in=digests_in(record)).values_list("pk", "text"))
    messages = [
        Message(
            message["role"],
            [Part(texts[digest]) for digest in message["parts"]],
            msgspec.json.decode(texts[message["extra"]]) if "extra" in message else {},
        )
        for message in record["messages"]
    ]
    return {
        "messages": [message.as_sent() for message in messages],
        "tools": [msgspec.json.decode(texts[digest]) for digest in record["tools"]],
    }
