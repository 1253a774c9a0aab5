from typing import Any, Protocol

import msgspec

from agents.llm.calls import CallAssembler, ToolCall
from agents.llm.chunks import ChunkDecoder, Delta
from agents.llm.errors import ModelError, provider_error
from agents.llm.think import ThinkSplitter

_JOINED_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}


class Listener(Protocol):
    def say(self, text: str) -> None: ...

    def think(self, text: str) -> None: ...

    def retract(self) -> None:
        """What this reply has said so far has turned out to be reasoning."""


class Reply:
    """One model call's answer, put together from its chunks as they come."""

    def __init__(self, listener: Listener, *, thinks_first: bool) -> None:
        self._listener = listener
        self._decoder = ChunkDecoder()
        self._assembler = CallAssembler()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._details: list[dict[str, Any]] = []
        self.splitter = ThinkSplitter(
            on_text=self._say,
            on_reasoning=self._think,
            on_retract=self._retract,
            thinks_first=thinks_first,
        )
        self.size = 0  # characters of any kind so far
        self.spoken = 0  # pieces passed to the listener
        self.calls: list[ToolCall] = []
        self.finish_reason = ""
        self.usage: Any = None

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning)

    def read(self, payload: bytes) -> None:
        # Any chunk can carry text, the finish reason and usage, so each field is read in each.
        try:
            chunk = self._decoder.decode(payload)
        except ModelError:
            if self.finish_reason:  # The answer is whole, whatever trails it.
                return
            raise
        if chunk.error or chunk.object == "error":
            raise provider_error(chunk.error or msgspec.json.decode(payload))
        if chunk.usage:
            self.usage = chunk.usage
        for choice in (chunk.choices or ())[:1]:
            if delta := choice.delta or choice.message:
                self._read_delta(delta)
            if choice.error or choice.finish_reason == "error":
                raise provider_error(choice.error or "finish_reason is error")
            if choice.finish_reason:
                self.finish_reason = choice.finish_reason

    def _read_delta(self, delta: Delta) -> None:
        reasoning = delta.reasoning or delta.reasoning_content or ""
        if reasoning:
            self._reasoning_field = "reasoning" if delta.reasoning else "reasoning_content"
        if delta.reasoning_details:
            readable = "".join(self._add_detail(detail) for detail in delta.reasoning_details)
            reasoning = reasoning or readable
        if reasoning:
            self.size += len(reasoning)
            self.splitter.reasoning_came_apart()
            self._think(reasoning)
        if content := delta.content or delta.refusal:
            self.size += len(content)
            self.splitter.feed(content)
        for call in delta.tool_calls or ():
            self.size += self._assembler.add(call)

    def _add_detail(self, detail: dict[str, Any]) -> str:
        """Providers reject raw fragments: they want each block whole, with its late signature."""
        field = _JOINED_FIELD.get(str(detail.get("type")))
        text = str(detail.get(field) or "") if field else ""
        last = self._details[-1] if self._details else {}
        if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = str(last.get(field) or "") + text
            last.update({key: value for key, value in detail.items() if value}, **{field: joined})
        else:
            self._details.append(detail)
        return text

    def _say(self, text: str) -> None:
        self.spoken += 1
        self._text.append(text)
        self._listener.say(text)

    def _think(self, text: str) -> None:
        self.spoken += 1
        self._reasoning.append(text)
        self._listener.think(text)

    def _retract(self) -> None:
        self._listener.retract()
        self._reasoning += self._text
        self._text = []

    def finish(self) -> None:
        if not self.finish_reason:
            raise ModelError("broken", "The stream ended without a finish_reason.")
        self.splitter.finish()
        # Calls run because they exist, whatever the reason given, unless they were cut short.
        if self.finish_reason not in ("length", "content_filter"):
            self.calls = self._assembler.finish()

    def echo(self) -> dict[str, Any]:
        """The fields that must go back on the assistant message that holds the tool calls."""
        fields: dict[str, Any] = {"tool_calls": [call.as_sent() for call in self.calls]}
        if self._reasoning_field:
            fields[self._reasoning_field] = self.reasoning
        if self._details:
            fields["reasoning_details"] = self._details
        return fields
