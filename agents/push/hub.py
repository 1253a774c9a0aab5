"""This process's rooms. A turn that nobody watches costs a look into them, and no more."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Protocol

from django.conf import settings
from django.utils import translation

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
running: dict[int, tuple[LiveTurn, Address]] = {}
pumped: set[int] = set()  # the broadcasts that are not copies
announced: set[int] = set()  # the turns that the live room believes to be running
_tasks: set[asyncio.Task[None]] = set()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    _tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(_tasks.discard)
    return task


def join(member: Member, room: str) -> None:
    """Whoever comes in the middle of a turn is offered it from its start."""
    rooms.setdefault(room, set()).add(member)
    for turn, address in running.values():
        if room in address.rooms:
            member.offer(_broadcast_of(turn, address))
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


def copy_of(address: Address) -> Broadcast:
    """The place for a turn that runs elsewhere."""
    if address.turn not in broadcasts:
        broadcasts[address.turn] = Broadcast(address)
        for member in members_of(address):
            if member.is_local:
                member.offer(broadcasts[address.turn])
    return broadcasts[address.turn]


def on_turn_started(turn: LiveTurn) -> None:
    caller = turn.caller
    address = Address(turn.id, caller.client_id, caller.session or "", caller.user, turn.ask.sid)
    running[turn.id] = (turn, address)
    turn.feed.ended.add_done_callback(lambda ended: _on_turn_ended(turn, ended.result()))
    if rooms:
        for member in members_of(address):
            member.offer(_broadcast_of(turn, address))
        _announce(turn, Status.RUNNING)


def _on_turn_ended(turn: LiveTurn, ended: Ended) -> None:
    del running[turn.id]
    _announce(turn, ended.status)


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


def _broadcast_of(turn: LiveTurn, address: Address) -> Broadcast:
    broadcast = broadcasts.setdefault(turn.id, Broadcast(address))
    if turn.id not in pumped:
        pumped.add(turn.id)
        broadcast.address = address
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
        pumped.discard(turn.id)
        del broadcasts[turn.id]
