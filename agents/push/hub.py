"""This process's rooms. A turn that nobody watches costs a look into them, and no more."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Protocol

from django.conf import settings
from django.utils import translation

from agents import runner
from agents.events import Ended
from agents.language import language_of
from agents.push.broadcast import LIVE, Address, Broadcast, start_frame
from agents.push.summaries import Summary
from agents.turn import LiveTurn
from agents.wires.genos_frames import Frames
from history.models import Status


class Member(Protocol):
    """A socket, or another process on behalf of its sockets."""

    is_local: bool

    def offer(self, broadcast: Broadcast) -> None: ...

    def announce(self, summary: Summary) -> None: ...

    def missed_some(self) -> None:
        """Turns may have come and gone unheard."""


rooms: dict[str, set[Member]] = {}
broadcasts: dict[int, Broadcast] = {}  # this process's watched turns, and copies of others'
announced: set[int] = set()  # the turns that the live room believes to be running
_tasks: set[asyncio.Task[None]] = set()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    _tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(_tasks.discard)
    return task


def join(member: Member, room: str) -> None:
    """Whoever comes in the middle of a turn is offered it from its start."""
    rooms.setdefault(room, set()).add(member)
    for turn in runner.running_turns():
        if room in Address.of(turn).rooms:
            member.offer(_broadcast_of(turn))
    for broadcast in broadcasts.values() if member.is_local else ():
        if room in broadcast.address.rooms:
            member.offer(broadcast)


def leave(member: Member, room: str) -> None:
    members = rooms.get(room, set())
    members.discard(member)
    if not members:
        rooms.pop(room, None)


def members_of(address: Address) -> set[Member]:
    return {member for room in address.rooms for member in rooms.get(room, ())}


def has_sockets(*names: str) -> bool:
    """Whether any of these rooms has a member in this process."""
    return any(member.is_local for room in names for member in rooms.get(room, ()))


def copy_of(address: Address) -> Broadcast:
    """The place for a turn that runs elsewhere."""
    if address.turn not in broadcasts:
        broadcasts[address.turn] = Broadcast(address)
        for member in members_of(address):
            if member.is_local:
                member.offer(broadcasts[address.turn])
    return broadcasts[address.turn]


def on_turn_started(turn: LiveTurn) -> None:
    turn.feed.ended.add_done_callback(lambda ended: _announce(turn, ended.result().status))
    if rooms:
        for member in members_of(Address.of(turn)):
            member.offer(_broadcast_of(turn))
        _announce(turn, Status.RUNNING)


def _announce(turn: LiveTurn, status: Status) -> None:
    if LIVE in rooms:
        announce(Summary.of_live(turn, status), to_other_processes=True)


def announce(summary: Summary, *, to_other_processes: bool = False) -> None:
    if summary.status == Status.RUNNING:
        announced.add(summary.turn)
    else:
        announced.discard(summary.turn)
    for member in list(rooms.get(LIVE, ())):
        if member.is_local or to_other_processes:
            member.announce(summary)


def missed_some() -> None:
    for member in {member for members in rooms.values() for member in members}:
        member.missed_some()


def _broadcast_of(turn: LiveTurn) -> Broadcast:
    address = Address.of(turn)
    broadcast = broadcasts.setdefault(turn.id, Broadcast(address))
    if broadcast.is_copy:
        broadcast.address, broadcast.is_copy = address, False
        in_background(_pump(turn, broadcast))
    return broadcast


async def _pump(turn: LiveTurn, broadcast: Broadcast) -> None:
    translation.activate(language_of(turn.question))
    frames = Frames(turn.id, "markers")
    files = [file.name for file in turn.new_files if file.turn == turn.number]
    try:
        broadcast.add([start_frame(turn.agent.name, turn.question, files)], done=False)
        async for events in turn.feed.follow(pulse=settings.MODEL_TIMEOUT_SECONDS):
            rendered = [frame for event in events for frame in frames.of(event)]
            broadcast.add(rendered, done=bool(events) and isinstance(events[-1], Ended))
    finally:
        del broadcasts[turn.id]
