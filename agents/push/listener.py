"""A socket as a member of rooms: which turns it is sent, and masked or not."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from access.personal import mask
from agents.push import hub, relay
from agents.push.admission import Visitor
from agents.push.broadcast import Address, Broadcast
from agents.push.masking import masked
from agents.push.summaries import Summary
from agents.wires.http import json_line
from history import sessions

MAX_ROOMS = 100
MAX_BACKLOG = 1500  # turns and announcements that a reader has yet to take
TOO_SLOW, COME_AGAIN = 4408, 4503


class Listener(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # One channel serves the whole process: see link.py.
    is_local = True
    visitor: Visitor

    def __init__(self) -> None:
        super().__init__()
        self._rooms: dict[str, Caller | None] = {}  # joined as whom; None for the live view
        self._following: dict[int, tuple[Address, asyncio.Task[None]]] = {}
        self._finished: deque[Address] = deque(maxlen=200)
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.let_go()

    def require_space_for(self, room: str) -> None:
        if room not in self._rooms and len(self._rooms) >= MAX_ROOMS:
            raise Refusal(_("A socket is in at most %(limit)s rooms.") % {"limit": MAX_ROOMS})

    def make_space_for(self, room: str) -> None:
        """The oldest sessions that have no running turn give way."""
        busy = {each for address, _task in self._following.values() for each in address.rooms}
        idle = [each for each in self._rooms if each.startswith("session") and each not in busy]
        for each in idle[: max(0, len({*self._rooms, room}) - MAX_ROOMS)]:
            self.exit(each)

    def sent_turn(self, turn_id: int) -> Address | None:
        """If this socket is being sent that turn, or lately was."""
        if following := self._following.get(turn_id):
            return following[0]
        return next((address for address in self._finished if address.turn == turn_id), None)

    async def enter(self, room: str, caller: Caller | None) -> None:
        is_news = not hub.has_sockets(room)
        self._rooms[room] = caller
        hub.join(self, room)
        if is_news:
            await relay.want(room)

    def exit(self, room: str) -> None:
        self._rooms.pop(room, None)
        hub.leave(self, room)
        for turn_id, (address, task) in list(self._following.items()):
            if self._rooms.keys().isdisjoint(address.rooms):
                del self._following[turn_id]
                task.cancel()

    def offer(self, broadcast: Broadcast) -> None:
        """Checked for each turn, since a session can get its user after it was joined."""
        address = broadcast.address
        if self.sent_turn(address.turn):
            return
        joined = {room: self._rooms[room] for room in address.rooms if room in self._rooms}
        is_theirs = any(
            sessions.may_see(caller, address.user)
            # The client has itself sent this turn to this socket.
            or (room.startswith("socket") and caller.user is None)
            for room, caller in joined.items()
            if caller
        )
        if is_theirs or None in joined.values():
            hides = not is_theirs and not self.visitor.sees_numbers
            self._following[address.turn] = (address, self.spawn(self._follow(broadcast, hides)))

    async def _follow(self, broadcast: Broadcast, hides_numbers: bool) -> None:
        async for line in masked(broadcast.follow()) if hides_numbers else broadcast.follow():
            await self.send(line)
        self._finished.append(broadcast.address)
        del self._following[broadcast.address.turn]

    def announce(self, summary: Summary) -> None:
        line = json_line({"event": "live", "data": summary}).decode()
        self.spawn(self.send(line if self.visitor.sees_numbers else mask(line)))

    def missed_some(self) -> None:
        self.shut(COME_AGAIN)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        if len(self._tasks) == MAX_BACKLOG:
            self.shut(TOO_SLOW)
        return task

    def shut(self, code: int) -> None:
        """It closes a moment later, so that a reason can go out first."""

        async def close() -> None:
            self.let_go()
            await self.close(code)

        hub.in_background(close())

    def let_go(self) -> None:
        for room in list(self._rooms):
            self.exit(room)
        for task in self._tasks:
            task.cancel()
