"""The wire format of `POST /chat/stream`, as GenOS's Python step sends and reads it."""

import re
import uuid
from dataclasses import dataclass
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from access.caller import checked_id
from access.errors import Refusal
from agents import events

KEEP_ALIVE = b": keep-alive\n\n"

# The step takes all that follows 【 for a citation, and swallows it if it is none.
_LOOKALIKE_BRACKETS = str.maketrans("【】", "〖〗")
# Legal in JSON, but str.splitlines() in a client would cut the line at them.
_LINE_BREAKS = re.compile(b"\xe2\x80[\xa8\xa9]|\xc2\x85")

Id = str | int | None


class _UserInfo(msgspec.Struct):
    id: Id = None


class _State(msgspec.Struct):
    session_id: Id = None
    genos_user_id: Id = None


class _Body(msgspec.Struct):
    question: str | None = None
    text: Any = None  # An earlier step of the workflow may have left anything here.
    agent: str | None = None
    chatId: Id = None
    session_id: Id = None
    userInfo: _UserInfo | str | None = None  # GenOS writes "" for what it leaves out.
    genos_state: _State | str | None = None


@dataclass(frozen=True)
class Asked:
    question: str
    agent: str
    session: str
    session_is_new: bool
    user: str | None


def _first_id(*given: Id) -> str | None:
    return next(
        filter(None, (checked_id(str(value)) for value in given if value is not None)), None
    )


def parse_request(content: bytes) -> Asked:
    try:
        body = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=_Body)
    except (ValueError, RecursionError) as error:
        message = _("The body must be a UTF-8 JSON object with a question: %(cause)s")
        raise Refusal(message % {"cause": error}) from None
    if isinstance(body.userInfo, str) and body.userInfo:
        raise Refusal(_("userInfo must be an object with an id."))
    info = body.userInfo if isinstance(body.userInfo, _UserInfo) else _UserInfo()
    state = body.genos_state if isinstance(body.genos_state, _State) else _State()
    session = _first_id(body.chatId, body.session_id, state.session_id)
    return Asked(
        question=body.question or (body.text if isinstance(body.text, str) else ""),
        agent=_first_id(body.agent) or "",
        session=session or str(uuid.uuid4()),
        session_is_new=session is None,
        user=_first_id(info.id, state.genos_user_id),
    )


def frame(event: str, data: Any) -> bytes:
    line = msgspec.json.encode({"event": event, "data": data})
    return b"data: %s\n\n" % _LINE_BREAKS.sub(lambda m: b"\\u%04x" % ord(m[0].decode()), line)


def ending(error: str = "", *, after_text: bool = False) -> bytes:
    """GenOS's chat draws only tokens, so an error is sent as one too."""
    result = frame("result", None)
    if not error:
        return result
    return _token(f"\n\n{error}" if after_text else error) + frame("error", error) + result


def _token(text: str) -> bytes:
    if "【" in text or "】" in text:
        text = text.translate(_LOOKALIKE_BRACKETS)
    return frame("token", text)


def _progress(node_id: str, text: str) -> bytes:
    content = msgspec.json.encode({"visible_rationale": text}).decode()
    node = {"nodeId": node_id, "nodeLabel": "Visible Reasoner", "status": "FINISHED"}
    return frame("agentFlowExecutedData", {**node, "data": {"output": {"content": content}}})


class Renderer:
    def __init__(self, turn_id: int) -> None:
        self._turn_id = turn_id
        self._nodes = 0
        self._has_text = False

    def render(self, event: events.Event) -> bytes:
        match event:
            case events.Text():
                self._has_text = True
                return _token(event.text)
            case events.Reasoning():
                return frame("reasoning_token", event.text)
            case events.TextRetracted():
                return _token("\n\n")  # Tokens cannot be taken back; keep the answer apart.
            case events.SkillChosen():
                return self._node(_("Using the skill %(name)s") % {"name": event.name})
            case events.ToolCalled():
                return self._node(_("Calling the tool %(name)s") % {"name": event.name})
            case events.ToolReturned():
                return b""
            case events.Ended():
                return ending(event.error, after_text=self._has_text)

    def _node(self, text: str) -> bytes:
        self._nodes += 1
        return _progress(f"turn-{self._turn_id}-{self._nodes}", text)
