"""Makes up for lost messages and dead processes, from the database."""

import asyncio
import time
from contextlib import suppress
from itertools import count

from django.db import Error as DatabaseError

from access.db import in_database
from agents.push import hub, link, stored
from agents.push.broadcast import LIVE, Broadcast
from history.models import Status

SILENCE_SECONDS = 1
LIVE_ROOM_EVERY = 5  # rounds


async def keep_mending() -> None:
    for number in count(1):
        await asyncio.sleep(SILENCE_SECONDS)
        with suppress(DatabaseError):
            await _mend_silent_copies()
            if number % LIVE_ROOM_EVERY == 0:
                await _mend_the_live_room()


async def _mend_the_live_room() -> None:
    """A process that dies, or cannot reach Redis, announces nothing."""
    if not hub.has_sockets(LIVE):
        hub.announced.clear()
        return
    before = set(hub.announced)
    summaries = await in_database(stored.summaries, before)
    hub.announced -= before - {summary.turn for summary in summaries}  # They have been erased.
    for summary in summaries:
        has_begun = summary.status == Status.RUNNING and summary.turn not in before | hub.announced
        has_ended = summary.status != Status.RUNNING and summary.turn in hub.announced
        if has_begun or has_ended:
            hub.announce(summary)


def _silent_copies() -> dict[int, Broadcast]:
    before = time.monotonic() - SILENCE_SECONDS
    return {
        turn_id: copy
        for turn_id, copy in hub.broadcasts.items()
        if copy.heard_at < before and copy.is_copy
    }


async def _mend_silent_copies() -> None:
    if not (silent := _silent_copies()):
        return
    ended = await in_database(stored.ended_among, silent)
    behind = []
    for turn_id, copy in _silent_copies().items():
        if turn_id in ended:
            copy.add(stored.the_rest(copy, ended[turn_id]), done=True)
        elif hub.has_sockets(*copy.address.rooms):
            behind.append((turn_id, len(copy.lines)))
            continue
        del hub.broadcasts[turn_id]
    if behind:
        link.post(link.EVERYONE, "behind", turns=behind)
