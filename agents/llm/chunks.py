"""The fields that we read from a streamed chunk. Providers leave any of them out."""

import json
from typing import Any

import msgspec

from agents.llm.errors import ModelError


class FunctionDelta(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class CallDelta(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: FunctionDelta | None = None
    extra_content: Any = None  # Gemini's thought signature, which it wants back


class Delta(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallDelta] | None = None


class Choice(msgspec.Struct):
    delta: Delta | None = None
    message: Delta | None = None  # from a server that ignores `stream`
    finish_reason: str | None = None
    error: Any = None


class Chunk(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Any = None
    error: Any = None
    object: str | None = None


def count_in(usage: Any, *path: str) -> int | None:
    """A token count, if it is a sound one. Bad bookkeeping must not cost the answer."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) and 0 <= usage < 2**31 else None


_decode = msgspec.json.Decoder(Chunk).decode


class ChunkDecoder:
    def __init__(self) -> None:
        self._half_character = ""

    def decode(self, payload: bytes) -> Chunk:
        try:
            return _decode(payload)
        except (ValueError, RecursionError):
            pass
        try:
            return msgspec.convert(self._mend(json.loads(payload.decode(errors="replace"))), Chunk)
        except (ValueError, RecursionError):
            raise ModelError("broken", f"Not a chat completion: {payload[:300]!r}") from None

    def _mend(self, value: Any) -> Any:
        """Rejoin an emoji whose two UTF-16 escapes came in different chunks."""
        if isinstance(value, dict):
            return {self._mend(key): self._mend(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._mend(item) for item in value]
        if not isinstance(value, str):
            return value
        if "\udc00" <= value[:1] <= "\udfff":
            value, self._half_character = self._half_character + value, ""
        if "\ud800" <= value[-1:] <= "\udbff":
            value, self._half_character = value[:-1], value[-1]
        return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
