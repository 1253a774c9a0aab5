"""A question as GenOS sends it, on either lane and through its gateway."""

import asyncio
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from access.caller import Caller, checked_id, id_in
from access.errors import Refusal
from agents.ask import Ask, Decision
from agents.models import DEFAULT_AGENT
from agents.runner import start_turn
from agents.turn import LiveTurn
from history.genos_docs import files_in, split_question
from history.uploads import File

SHORT_TEXT = 100_000  # Longer ones are split and hashed off the event loop.

Id = str | int | None


class _UserInfo(msgspec.Struct):
    id: Id = None


class _State(msgspec.Struct):
    session_id: Id = None
    genos_user_id: Id = None


class _HumanInput(msgspec.Struct):
    interactionId: Id = None
    action: str | None = None


class Body(msgspec.Struct):
    """Loosely typed: GenOS writes "" for what it leaves out, and a step can leave anything."""

    question: str | None = None
    text: Any = None
    agent: Any = None
    chatId: Id = None
    session_id: Id = None
    sessionId: Id = None
    userInfo: _UserInfo | str | list[Any] | None = None
    genos_state: _State | str | None = None
    genosUploaded: Any = None
    overrideConfig: Any = None
    humanInput: _HumanInput | str | None = None
    stream: Any = None
    citations: Any = None
    socketIOClientId: Any = None

    @property
    def wants_stream(self) -> bool:
        return self.stream in (True, "true")


@dataclass(frozen=True)
class Started:
    turn: LiveTurn
    session_is_new: bool


def _first_id(*given: Id) -> str | None:
    return next(
        filter(None, (checked_id(str(value)) for value in given if value is not None)), None
    )


def identified(caller: Caller, body: Body, headers: Mapping[str, str]) -> Caller:
    """Headers come first: GenOS's gateway sets them, where a body is passed on as it came."""
    if isinstance(body.userInfo, str | list) and body.userInfo:
        raise Refusal(_("userInfo must be an object with an id."))
    info = body.userInfo if isinstance(body.userInfo, _UserInfo) else _UserInfo()
    state = body.genos_state if isinstance(body.genos_state, _State) else _State()
    sessions = (body.chatId, body.session_id, body.sessionId, state.session_id)
    return caller.in_session(
        id_in(headers, "session") or _first_id(*sessions),
        id_in(headers, "user") or _first_id(info.id, state.genos_user_id),
    )


def _decision(given: _HumanInput | str | None) -> Decision | None:
    if not given or given == _HumanInput():
        return None
    if (
        isinstance(given, str)
        or not given.interactionId
        or given.action not in ("submit", "cancel")
    ):
        raise Refusal(_("humanInput needs an interactionId, and the action submit or cancel."))
    card = uuid.UUID(int=0)  # An id that we cannot have given out matches no card.
    with suppress(ValueError):
        card = uuid.UUID(str(given.interactionId))
    return Decision(card, approved=given.action == "submit")


def _split(question: str, uploaded: list[Any]) -> tuple[str, list[File]]:
    question, files = split_question(question)
    return question, [*(file for text in uploaded for file in files_in(text)), *files]


async def start(caller: Caller, body: Body, agent: str = "", *, drafts: bool = False) -> Started:
    """`caller` has been identified."""
    config = body.overrideConfig if isinstance(body.overrideConfig, dict) else {}
    variables = config["vars"] if isinstance(config.get("vars"), dict) else {}
    uploaded = [text for text in (variables.get("genosUploaded"), body.genosUploaded) if text]
    question = body.question or (body.text if isinstance(body.text, str) else "")
    if uploaded or len(question) > SHORT_TEXT:
        question, files = await asyncio.to_thread(_split, question, uploaded)
    else:
        question, files = split_question(question)
    agent = agent or (body.agent.strip() if isinstance(body.agent, str) else "") or DEFAULT_AGENT
    sid = body.socketIOClientId[:100] if isinstance(body.socketIOClientId, str) else ""
    ask = Ask(agent, question, files, _decision(body.humanInput), sid, drafts=drafts)
    if is_new := caller.session is None:
        caller = caller.in_session(str(uuid.uuid4()), caller.user)
    return Started(await start_turn(caller, ask), is_new)
