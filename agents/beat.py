"""One 50 ms clock for every stream in the process.

Streams read their models and then send their frames in one sweep, so the process wakes twenty
times a second, however many there are. Waking, with cold caches, costs more than the work itself.
"""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

FRAME_SECONDS = 0.05
_TIMER_ERROR = 0.002  # A timer can fire this much early.
_PASSES_TO_READ = 4  # of the event loop: for a socket's bytes to reach the task that awaits them


class Beat(NamedTuple):
    """A frame sent before the reading would leave each token to wait for one beat more."""

    reads: list[Callable[[], None]]
    sends: list[Callable[[], None]]


_next: dict[asyncio.AbstractEventLoop, Beat] = {}


def next_beat() -> Beat:
    loop = asyncio.get_running_loop()
    if loop not in _next:
        _next[loop] = Beat([], [])
        # On a fixed grid, so that the sweep's own time does not lengthen the beat.
        elapsed = (loop.time() + _TIMER_ERROR) % FRAME_SECONDS - _TIMER_ERROR
        loop.call_later(FRAME_SECONDS - elapsed, _read, loop)
    return _next[loop]


def _read(loop: asyncio.AbstractEventLoop) -> None:
    beat = _next.pop(loop)
    for read in beat.reads:
        read()
    _send(loop, beat, _PASSES_TO_READ)


def _send(loop: asyncio.AbstractEventLoop, beat: Beat, passes: int) -> None:
    if passes:
        loop.call_soon(_send, loop, beat, passes - 1)
        return
    for send in beat.sends:
        send()
