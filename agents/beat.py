"""One 50 ms clock for every stream in the process.

Streams read their models and send their frames in one sweep, so the process wakes twenty times
a second, however many there are. Waking, with cold caches, costs more than the work itself.
"""

import asyncio
from collections.abc import Callable

FRAME_SECONDS = 0.05

_waiting: dict[asyncio.AbstractEventLoop, list[Callable[[], None]]] = {}


def on_next_beat(callback: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    if loop not in _waiting:
        _waiting[loop] = []
        loop.call_later(FRAME_SECONDS, _beat, loop)
    _waiting[loop].append(callback)


def _beat(loop: asyncio.AbstractEventLoop) -> None:
    for callback in _waiting.pop(loop):
        callback()
