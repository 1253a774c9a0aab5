"""One 50 ms clock for every stream in the process.

Streams read their models and send their frames in one sweep, so the process wakes twenty times
a second, however many there are. Waking, with cold caches, costs more than the work itself.
"""

import asyncio
from collections.abc import Callable

FRAME_SECONDS = 0.05
_TIMER_ERROR = 0.002  # A timer can fire this much early.

_waiting: dict[asyncio.AbstractEventLoop, list[Callable[[], None]]] = {}


def on_next_beat(callback: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    if loop not in _waiting:
        _waiting[loop] = []
        # On a fixed grid, so that the sweep's own time does not lengthen the beat.
        elapsed = (loop.time() + _TIMER_ERROR) % FRAME_SECONDS - _TIMER_ERROR
        loop.call_later(FRAME_SECONDS - elapsed, _beat, loop)
    _waiting[loop].append(callback)


def _beat(loop: asyncio.AbstractEventLoop) -> None:
    for callback in _waiting.pop(loop):
        callback()
