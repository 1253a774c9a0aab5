import asyncio
from collections.abc import AsyncIterator

from agents.beat import next_beat
from agents.events import Ended, Event, Reasoning, StageText, Text

Token = type[Text | Reasoning | StageText]


class Feed:
    """A turn's events, numbered by their place in one list that every subscriber reads.

    The first token goes out at once, and later ones are joined into a frame every 50 ms. A slow
    subscriber only falls behind in the list: it costs the turn neither time nor memory.
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[Ended] = self._loop.create_future()
        self._waiting: list[asyncio.Future[None]] = []
        self._tokens: list[str] = []
        self._kind: Token = Text
        self._frame_due = False
        self._sent_this_beat = False

    def add_token(self, kind: Token, token: str) -> None:
        if kind is not self._kind:
            self._flush()
            self._kind, self._sent_this_beat = kind, False
        self._tokens.append(token)
        if not (self._frame_due or self._sent_this_beat):
            # Not in this very call: the rest of what has just been read belongs in the frame.
            self._frame_due = True
            self._loop.call_soon(self._send_frame)

    def add(self, event: Event) -> None:
        self._flush()
        self._sent_this_beat = False
        self._append(event)
        if isinstance(event, Ended):
            self.ended.set_result(event)

    def _send_frame(self) -> None:
        self._frame_due, self._sent_this_beat = False, bool(self._tokens)
        if self._tokens:
            self._flush()
            next_beat().sends.append(self._send_frame)

    def _flush(self) -> None:
        if self._tokens:
            self._append(self._kind("".join(self._tokens)))
            self._tokens = []

    def _append(self, event: Event) -> None:
        self.events.append(event)
        self._wake()

    def _wake(self) -> None:
        for waiter in self._waiting:
            if not waiter.done():
                waiter.set_result(None)
        self._waiting.clear()

    async def follow(self, *, pulse: float) -> AsyncIterator[list[Event]]:
        """Every event, from the first to the end, and an empty list every `pulse` seconds."""
        start, due = 0, list[None]()

        def remind() -> None:
            due.append(None)
            self._wake()

        timer = self._loop.call_later(pulse, remind)
        try:
            while True:
                if batch := self.events[start:]:
                    start += len(batch)
                    yield batch
                elif self.ended.done():
                    return
                elif due:
                    due.clear()
                    timer = self._loop.call_later(pulse, remind)
                    yield []
                else:
                    self._waiting.append(waiter := self._loop.create_future())
                    await waiter
        finally:
            timer.cancel()
