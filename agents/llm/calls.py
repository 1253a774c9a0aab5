import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

import msgspec

from agents.llm.chunks import CallDelta, FunctionDelta


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    extra_content: Any = None

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None if what the model wrote is not a JSON object."""
        try:
            text = "".join(self.fragments).strip() or "{}"
            return msgspec.json.decode(text, type=dict[str, Any] | None) or {}
        except (ValueError, RecursionError):
            return None

    def as_sent(self) -> dict[str, Any]:
        # Ollama rejects a history whose arguments are empty or do not parse.
        arguments = json.dumps(self.arguments or {}, ensure_ascii=False)
        # OpenAI rejects one with a name that its own models make up: multi_tool_use.parallel.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name[:64])
        function = {"name": name or "unnamed", "arguments": arguments}
        extra = {"extra_content": self.extra_content} if self.extra_content else {}
        return {"id": self.id, "type": "function", "function": function, **extra}


class CallAssembler:
    """Builds tool calls from deltas, with or without ids and indexes."""

    def __init__(self) -> None:
        self._calls: list[ToolCall] = []
        self._by_id: dict[str, ToolCall] = {}
        self._by_index: dict[int, ToolCall] = {}
        self._by_both: dict[tuple[str | None, int | None], ToolCall] = {}

    def add(self, delta: CallDelta) -> int:
        """Returns how many characters the delta brought."""
        function = delta.function or FunctionDelta()
        name, fragment = function.name or "", function.arguments
        if not isinstance(fragment, str):
            fragment = "" if fragment is None else json.dumps(fragment)

        call = self._continued(delta)
        if call is None or (name and _is_another(call, name, fragment)):
            call = ToolCall()
            self._calls.append(call)
            if delta.id and delta.id not in self._by_id:
                call.id, self._by_id[delta.id] = delta.id, call
        if delta.index is not None:
            self._by_index[delta.index] = call
        if delta.id:
            self._by_both[delta.id, delta.index] = call
        if name != call.name:
            call.name += name
        if fragment:
            call.fragments.append(fragment)
        call.extra_content = delta.extra_content or call.extra_content
        return len(name) + len(fragment)

    def _continued(self, delta: CallDelta) -> ToolCall | None:
        if delta.id and delta.id not in self._by_id:
            return None
        if known := self._by_both.get((delta.id, delta.index)):
            return known
        if delta.index is not None:
            return self._by_index.get(delta.index)
        return self._calls[-1] if self._calls else None

    def finish(self) -> list[ToolCall]:
        for call in self._calls:
            # Nine letters and digits is the one form that every provider takes back.
            call.id = call.id or secrets.token_hex(5)[:9]
        return self._calls


def _is_another(call: ToolCall, name: str, fragment: str) -> bool:
    """With no id or index to tell them apart, a name after a whole call starts the next one."""
    if not call.name:
        return False
    if name != call.name:
        return not call.id or bool(call.fragments)
    return fragment.startswith("{") and bool(call.fragments) and call.arguments is not None
