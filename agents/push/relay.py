"""Carries turns between web processes over the channel layer.

Each process tells the others which rooms its sockets are in, and is sent those rooms' turns alone.
Since a message can be lost, lines are numbered and can be asked for again, and rooms are leased.
"""

import asyncio
import logging
import time

import msgspec
from django.conf import settings

from agents import runner
from agents.push import hub, link, mending
from agents.push.broadcast import Address, Broadcast, turn_room
from agents.push.link import EVERYONE, Message
from agents.push.summaries import Summary
from agents.turn import LiveTurn

logger = logging.getLogger(__name__)

RENEW_SECONDS = 5
LEASE_SECONDS = 16

_peers: dict[str, "_Peer"] = {}
_started = False


def start() -> None:
    """On the server's loop. Calling it again does nothing."""
    global _started
    if not _started:
        _started = True
        hub.in_background(mending.keep_mending())
        if settings.REDIS_URL:
            hub.in_background(_listen())
            hub.in_background(_keep_leases())
            hub.in_background(link.keep_sending(on_return=hub.missed_some))


def on_turn_started(turn: LiveTurn) -> None:
    start()
    hub.on_turn_started(turn)


async def want(room: str) -> None:
    """Returns once the others have been told, unless Redis is slow."""
    link.post(EVERYONE, "want", rooms=[room])
    await link.flush()


async def stop_anywhere(turn_id: int) -> bool:
    """False if its process cannot be told."""
    if runner.running_turn(turn_id):
        runner.stop_turn(turn_id)
        return True
    link.post(EVERYONE, "stop", turn=turn_id)
    return await link.flush()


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
            link.post(self.channel, "lines", **content)

    def announce(self, summary: Summary) -> None:
        link.post(self.channel, "announce", summary=msgspec.to_builtins(summary))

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
    if ours := list(filter(hub.has_sockets, hub.rooms)):
        link.post(to, "want", rooms=ours)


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
                if runner.running_turn(turn_id):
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
    if address.turn not in hub.broadcasts and not hub.has_sockets(*address.rooms):
        return
    copy = hub.copy_of(address)
    if (known := len(copy.lines) - message["start"]) >= 0:  # Otherwise there is a gap.
        copy.extend(message["lines"][known:], done=message["done"])
        if copy.done:
            del hub.broadcasts[address.turn]


async def _listen() -> None:
    await link.connect()
    link.post(EVERYONE, "hello")
    _renew(EVERYONE)
    async for message in link.messages():
        try:
            _handle(message)
        except Exception:
            logger.exception("A message from another process was not understood.")


async def _keep_leases() -> None:
    while True:
        await asyncio.sleep(RENEW_SECONDS)
        _renew(EVERYONE)
        for peer in list(_peers.values()):
            peer.expire()
            if not peer.leases:
                del _peers[peer.channel]
