"""`/ws/`: asking, stopping and watching turns. docs/socket.md has the protocol."""

import asyncio
import logging
import secrets
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from django.db import Error as DatabaseError
from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from access.caller import Caller
from access.db import in_database
from access.errors import Refusal
from access.keys import require_scope
from access.models import Scope
from agents.push import hub, relay, stored
from agents.push.admission import CHAT, DRAFTS, WATCH, Handshake
from agents.push.broadcast import LIVE, session_room, socket_room, turn_room
from agents.push.listener import Listener
from agents.wires import genos_request
from agents.wires.genos_frames import citation_style, failure
from agents.wires.genos_request import Body
from agents.wires.http import decoded, json_line
from history import disclosures, sessions
from history.models import Disclosure, Turn

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 15
NOT_ADMITTED = 4401

_NO_DATA = msgspec.Raw(b"{}")


class _Message(msgspec.Struct):
    event: str
    data: msgspec.Raw = _NO_DATA
    id: str | int | None = None


class _Target(Body):
    turn: Annotated[int, msgspec.Meta(ge=1, le=2**62)] | None = None
    live: bool = False
    drafts: bool = False


class Socket(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._sid = secrets.token_urlsafe(16)

    async def connect(self) -> None:
        relay.start()
        self._handshake = Handshake(self.scope)
        try:
            self.visitor = await self._handshake.visitor()
        except (Refusal, DatabaseError):
            await self.close()
            return
        await self.accept(self._handshake.protocol)
        caller = self.visitor.caller
        if not self.visitor.staff:
            await self.enter(socket_room(caller.client_id, self._sid), caller)
        await self.emit("connect", {"sid": self._sid})
        self.spawn(self._recheck())

    async def emit(self, event: str, data: Any, **about: Any) -> None:
        about = {key: value for key, value in about.items() if value is not None}
        await self.send(json_line({"event": event, "data": data, **about}).decode())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        translation.activate(self._handshake.language)
        message = _Message("")
        try:
            message = decoded(text_data or bytes_data or b"", _Message)
            handler = getattr(self, f"on_{message.event}", None)
            if handler is None:
                raise Refusal(_("There is no event named %(name)s.") % {"name": message.event[:50]})
            answer = await handler(bytes(message.data))
            return await self.emit("ack", answer, id=message.id)
        except Refusal as refusal:
            error = refusal.message
        except Exception:
            logger.exception("A socket's message failed.")
            error = _("Something went wrong on our side. Please try again.")
        # A question that is refused ends as it does over SSE.
        is_question = message.event == "ask"
        for frame in [*failure(error), ("result", None)] if is_question else [("error", error)]:
            await self.emit(*frame, id=message.id)
        return None

    async def _asking(self, data: bytes) -> tuple[_Target, Caller]:
        """A socket that has a user, as every member of staff has, speaks for no other."""
        target = decoded(data, _Target)
        await self._admit_again()
        own = self.visitor.caller
        named = genos_request.identified(own, target, {})
        return target, own.in_session(named.session, own.user or named.user)

    async def on_ask(self, data: bytes) -> dict[str, Any]:
        body, caller = await self._asking(data)
        require_scope(caller, Scope.CHAT)
        if self.visitor.staff:
            self.visitor.require(CHAT)
        if citation_style(body.citations, "markers") != "markers":
            raise Refusal(_("A socket sends citations as markers only."))
        if body.drafts:
            self.visitor.require(DRAFTS)
        turn = (await genos_request.start(caller, body, drafts=body.drafts)).turn
        room = session_room(caller.client_id, turn.caller.session)
        self.make_space_for(room)
        await self.enter(room, turn.caller)
        return {"chatId": turn.caller.session, "turn": turn.id}

    async def on_stop(self, data: bytes) -> dict[str, Any]:
        target, caller = await self._asking(data)
        require_scope(caller, Scope.CHAT)
        if not (target.turn or caller.session):
            raise Refusal(_("Name a chatId or a turn."))
        which = Q(pk=target.turn) if target.turn else Q(session__external_id=caller.session)
        turns = await in_database(
            stored.running_turns, which & Q(session__in=sessions.within_reach(caller))
        )
        if not all([await relay.stop_anywhere(address.turn) for address in turns]):
            raise Refusal(_("The turn could not be stopped. Please try again."), status=503)
        return {"turns": [address.turn for address in turns]}

    def _room_of(self, target: _Target, caller: Caller) -> str:
        if target.live or target.turn:
            return turn_room(target.turn) if target.turn else LIVE
        if caller.session is None:
            raise Refusal(_("Name a chatId or a turn."))
        return session_room(caller.client_id, caller.session)

    async def on_join(self, data: bytes) -> dict[str, Any]:
        target, caller = await self._asking(data)
        room = self._room_of(target, caller)
        self.require_space_for(room)
        if target.live or target.turn:
            self.visitor.require(WATCH)
            if target.turn and self.visitor.sees_numbers:
                viewing = (self.visitor.staff, Disclosure.Kind.VIEW, Turn, [target.turn])
                await in_database(disclosures.record, *viewing)
            await self.enter(room, None)
            if room == LIVE:
                for summary in await in_database(stored.summaries):
                    hub.announced.add(summary.turn)
                    self.announce(summary)
                return {"running": []}
            which = Q(pk=target.turn)
        else:
            found = await in_database(sessions.find, caller)
            await self.enter(room, caller)
            which = Q(session=found[0] if found else 0)
        turns = await in_database(stored.running_turns, which)
        for address in turns:
            hub.copy_of(address)  # So that it ends for this reader even if its process has died.
        return {"running": [address.turn for address in turns]}

    async def on_leave(self, data: bytes) -> None:
        self.exit(self._room_of(*await self._asking(data)))

    async def _admit_again(self) -> None:
        """A socket that has lost any right is closed, since its rooms may rest on it."""
        before = self.visitor
        try:
            now = self.visitor = await self._handshake.visitor()
            if before.permissions - now.permissions or before.caller.scopes - now.caller.scopes:
                raise Refusal(_("Please log in again."), status=401)
        except Refusal as refusal:
            if refusal.status != 429:
                self.let_go()
                self.shut(NOT_ADMITTED)
            raise

    async def _recheck(self) -> None:
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            with suppress(Refusal, DatabaseError):
                await self._admit_again()
