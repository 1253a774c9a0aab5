"""This process's one channel to the other web processes. Any message can be lost."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer

logger = logging.getLogger(__name__)

EVERYONE = "processes"
RETRY_SECONDS = 5
SEND_SECONDS = 2

Message = dict[str, Any]

_outbox: asyncio.Queue[tuple[str, Message]] = asyncio.Queue(10_000)
_channel = ""
_is_cut_off = False


async def connect() -> None:
    global _channel
    layer = get_channel_layer()
    while not _channel:
        try:
            await layer.group_add(EVERYONE, channel := await layer.new_channel())
            _channel = channel
        except Exception as error:
            logger.warning("Push between processes waits for Redis: %s", type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)


async def messages() -> AsyncIterator[Message]:
    layer = get_channel_layer()
    while True:
        message = await layer.receive(_channel)
        if message.get("from") != _channel:  # A group includes its sender.
            yield message


def post(to: str, kind: str, **content: Any) -> None:
    if _channel:
        with suppress(asyncio.QueueFull):
            _outbox.put_nowait((to, {"type": kind, "from": _channel, **content}))


async def flush() -> bool:
    """Waits a moment for what has been posted to go out. False if Redis is away."""
    with suppress(TimeoutError):
        await asyncio.wait_for(_outbox.join(), 0.5)
    return bool(_channel) and not _is_cut_off


async def keep_sending(*, on_return: Callable[[], None]) -> None:
    """`on_return` is called each time that Redis is back."""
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
                on_return()
        _outbox.task_done()
