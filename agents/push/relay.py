"""Carries turns between web processes over the channel layer.

Each process tells the others which rooms its sockets are in, and is sent those rooms' turns alone.
Any message can be lost: lines are numbered and asked for again, rooms are leased, and the
database closes a turn whose end never came.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import msgspec
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import Error as DatabaseError

from access.db import in_database
from agents import runner
from agents.push import hub, stored
from agents.push.broadcast import LIVE, Address, Broadcast, turn_room
from agents.push.summaries import Summary
from agents.turn import LiveTurn
from history.models import Status

logger = logging.getLogger(__name__)

EVERYONE = "processes"
TICK_SECONDS = 1
RENEW_SECONDS = 5
LEASE_SECONDS = 16
SEND_SECONDS = 2

Message = dict[str, Any]

_outbox: asyncio.Queue[tuple[str, Message]] = asyncio.Queue(10_000)
_peers: dict[str, "_Peer"] = {}
_channel = ""
_started = False
_is_cut_off = False


def start() -> None:
    """On the server's loop. Calling it again does nothing."""
    global _started
    if not _started:
        _started = True
        hub.in_background(_keep_house())
        if settings.REDIS_URL:
            hub.in_background(_receive())
            hub.in_background(_send())


def on_turn_started(turn: LiveTurn) -> None:
    start()
    hub.on_turn_started(turn)


def _post(to: str, kind: str, **content: Any) -> None:
    if _channel:
        with suppress(asyncio.QueueFull):
            _outbox.put_nowait((to, {"type": kind, "from": _channel, **content}))


async def want(room: str) -> None:
    """Returns once the others have been told, unless Redis is slow."""
    _post(EVERYONE, "want", rooms=[room])
    await _sent()


async def _sent() -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(_outbox.join(), 0.5)
    return bool(_channel) and not _is_cut_off


async def stop_anywhere(turn_id: int) -> bool:
    """False if its process cannot be told."""
    if runner.running_turn(turn_id):
        runner.stop_turn(turn_id)
        return True
    _post(EVERYONE, "stop", turn=turn_id)
    return await _sent()


class _Peer:
    is_local = False

    def __init__(self, channel: str) -> None:
        self.channel = channel
        self.leases: dict[str, float] = {}

    def offer(self, broadcast: Broadcast) -> None:
        if self.channel not in broadcast.forwards:
            broadcast.forwards[self.channel] = self.forward
            self.forward(broadcast, 0)

    def forward(self, broadcast: Broadcast, start: int) -> None:
        if not self.leases.keys().isdisjoint(broadcast.address.rooms):
            address, lines = msgspec.to_builtins(broadcast.address), broadcast.lines[start:]
            content = {"address": address, "start": start, "lines": lines, "done": broadcast.done}
            _post(self.channel, "lines", **content)

    def announce(self, summary: Summary) -> None:
        _post(self.channel, "announce", summary=msgspec.to_builtins(summary))

    def missed_some(self) -> None:
        pass

    def lease(self, room: str) -> None:
        is_new = room not in self.leases
        self.leases[room] = time.monotonic() + LEASE_SECONDS
        if is_new:
            hub.join(self, room)

    def expire(self) -> None:
        for room in [room for room, end in self.leases.items() if end < time.monotonic()]:
            del self.leases[room]
            hub.leave(self, room)


def _renew(to: str) -> None:
    ours = [room for room, members in hub.rooms.items() if any(m.is_local for m in members)]
    if ours:
        _post(to, "want", rooms=ours)


def _handle(message: Message) -> None:
    sender = message["from"]
    match message["type"]:
        case "hello":
            _renew(sender)
        case "want":
            peer = _peers.setdefault(sender, _Peer(sender))
            for room in message["rooms"]:
                peer.lease(room)
        case "behind":
            peer = _peers.setdefault(sender, _Peer(sender))
            for turn_id, count in message["turns"]:
                if turn_id in hub.running:
                    peer.lease(turn_room(turn_id))
                    if count < len((broadcast := hub.broadcasts[turn_id]).lines):
                        peer.forward(broadcast, count)
        case "lines":
            _take_lines(msgspec.convert(message["address"], Address), message)
        case "announce":
            hub.announce(msgspec.convert(message["summary"], Summary))
        case "stop":
            runner.stop_turn(message["turn"])


def _take_lines(address: Address, message: Message) -> None:
    if address.turn not in hub.broadcasts and not _is_watched(address):
        return
    copy = hub.copy_of(address)
    if (known := len(copy.lines) - message["start"]) >= 0:  # Otherwise there is a gap.
        copy.extend(message["lines"][known:], done=message["done"])
        if copy.done:
            del hub.broadcasts[address.turn]


def _is_watched(address: Address) -> bool:
    return any(member.is_local for member in hub.members_of(address))


async def _receive() -> None:
    global _channel
    layer = get_channel_layer()
    while not _channel:
        try:
            await layer.group_add(EVERYONE, channel := await layer.new_channel())
            _channel = channel
        except Exception as error:
            logger.warning("Push between processes waits for Redis: %s", type(error).__name__)
            await asyncio.sleep(RENEW_SECONDS)
    _post(EVERYONE, "hello")
    _renew(EVERYONE)
    while True:
        message = await layer.receive(_channel)
        try:
            if message["from"] != _channel:
                _handle(message)
        except Exception:
            logger.exception("A message from another process was not understood.")


async def _send() -> None:
    global _is_cut_off
    layer = get_channel_layer()
    while True:
        to, message = await _outbox.get()
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await (layer.group_send if to == EVERYONE else layer.send)(to, message)
        except Exception:  # /ready reports Redis's state.
            _is_cut_off = True
        else:
            if _is_cut_off:
                _is_cut_off = False
                for member in {member for members in hub.rooms.values() for member in members}:
                    member.missed_some()
        _outbox.task_done()


async def _keep_house() -> None:
    renewed_at = time.monotonic()
    while True:
        await asyncio.sleep(TICK_SECONDS)
        if time.monotonic() - renewed_at > RENEW_SECONDS:
            renewed_at = time.monotonic()
            _renew(EVERYONE)
            for peer in list(_peers.values()):
                peer.expire()
                if not peer.leases:
                    del _peers[peer.channel]
            with suppress(DatabaseError):
                await _mend_the_live_room()
        with suppress(DatabaseError):
            await _mend_silent_copies()


async def _mend_the_live_room() -> None:
    """A process that dies, or cannot reach Redis, announces nothing."""
    if not any(member.is_local for member in hub.rooms.get(LIVE, ())):
        return hub.announced.clear()
    before = set(hub.announced)
    summaries = await in_database(stored.summaries, before)
    hub.announced -= before - {summary.turn for summary in summaries}  # They have been erased.
    for summary in summaries:
        has_begun = summary.status == Status.RUNNING and summary.turn not in before | hub.announced
        has_ended = summary.status != Status.RUNNING and summary.turn in hub.announced
        if has_begun or has_ended:
            hub.announce(summary)
    return None


def _silent_copies() -> dict[int, Broadcast]:
    before = time.monotonic() - TICK_SECONDS
    return {
        turn_id: copy
        for turn_id, copy in hub.broadcasts.items()
        if copy.heard_at < before and turn_id not in hub.pumped
    }


async def _mend_silent_copies() -> None:
    if not (silent := _silent_copies()):
        return
    ended = await in_database(stored.ended_among, silent)
    behind = []
    for turn_id, copy in _silent_copies().items():
        if turn_id in ended:
            copy.add(stored.the_rest(copy, ended[turn_id]), done=True)
        elif _is_watched(copy.address):
            behind.append((turn_id, len(copy.lines)))
            continue
        del hub.broadcasts[turn_id]
    if behind:
        _post(EVERYONE, "behind", turns=behind)
