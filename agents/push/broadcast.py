"""A watched turn as lines of JSON, rendered once for all who read it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Self

import msgspec

from agents.turn import LiveTurn
from agents.wires.genos_frames import Frame
from agents.wires.http import json_line

STREAMED = ("token", "reasoning_token", "stage_token")
LONGEST_TOKEN = 32_000  # Many clients drop a socket whose message is over a megabyte.
LIVE = "live"  # the room that hears of every turn's start and end


def session_room(client_id: int, session: str | None) -> str:
    return f"session {client_id} {session}"


def socket_room(client_id: int, sid: str) -> str:
    return f"socket {client_id} {sid}"


def turn_room(turn_id: int) -> str:
    return f"turn {turn_id}"


class Address(msgspec.Struct, frozen=True):
    """Whose turn it is, and so which rooms it is in."""

    turn: int
    client_id: int
    session: str
    user: str | None
    sid: str = ""

    @classmethod
    def of(cls, turn: LiveTurn) -> Self:
        caller = turn.caller
        return cls(turn.id, caller.client_id, caller.session or "", caller.user, turn.ask.sid)

    @property
    def rooms(self) -> list[str]:
        rooms = [session_room(self.client_id, self.session), turn_room(self.turn)]
        return [*rooms, socket_room(self.client_id, self.sid)] if self.sid else rooms


def start_frame(agent: str, question: str, files: Iterable[str]) -> Frame:
    return "start", {"agent": agent, "question": question, "files": list(files)}


def _cut(event: str, data: Any) -> list[Any]:
    if event not in STREAMED:
        return [data]
    return [data[start : start + LONGEST_TOKEN] for start in range(0, len(data), LONGEST_TOKEN)]


class Broadcast:
    """Each reader keeps only its place in the list, so a slow one costs nothing."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.lines: list[str] = []
        self.done = False
        self.is_copy = True  # of a turn that runs elsewhere, until a turn here takes it over
        self.heard_at = time.monotonic()
        self.forwards: dict[str, Callable[[Broadcast, int], None]] = {}  # to other processes
        self._grown = asyncio.Event()

    def line(self, event: str, data: Any) -> str:
        about = {"chatId": self.address.session, "turn": self.address.turn}
        return json_line({"event": event, "data": data, **about}).decode()

    def add(self, frames: Iterable[Frame], *, done: bool) -> None:
        lines = [self.line(event, piece) for event, data in frames for piece in _cut(event, data)]
        self.extend(lines, done=done)

    def extend(self, lines: list[str], *, done: bool) -> None:
        start = len(self.lines)
        self.lines += lines
        self.done, self.heard_at = done, time.monotonic()
        self._grown.set()
        self._grown.clear()
        for forward in self.forwards.values():
            forward(self, start)

    async def follow(self) -> AsyncIterator[str]:
        place = 0
        while place < len(self.lines) or not self.done:
            if place < len(self.lines):
                yield self.lines[place]
                place += 1
            else:
                await self._grown.wait()
