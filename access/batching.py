import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from django.db import OperationalError

from access.db import in_database

Item = TypeVar("Item")
Result = TypeVar("Result")

LARGEST_BATCH = 100


class SharedTrips(Generic[Item, Result]):
    """Sends whatever came up during one trip to the database together on the next.

    Nothing ever waits for company, so a lone item goes at once. Items with the same key travel
    apart, in the order that they came.
    """

    def __init__(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], key: Callable[[Item], Hashable]
    ) -> None:
        self._work, self._key = work, key
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._driver: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        self._waiting.append((item, result := asyncio.get_running_loop().create_future()))
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return asyncio.shield(result)

    async def _drive(self) -> None:
        while self._waiting:
            batch: dict[Hashable, tuple[Item, asyncio.Future[Result]]] = {}
            later = []
            for pair in self._waiting:
                if len(batch) == LARGEST_BATCH or (key := self._key(pair[0])) in batch:
                    later.append(pair)
                else:
                    batch[key] = pair
            self._waiting = later
            await self._send(list(batch.values()))

    async def _send(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await in_database(self._work, [item for item, _future in batch])
        except Exception as error:
            if len(batch) == 1 or isinstance(error, OperationalError):
                for _item, future in batch:
                    future.set_exception(error)
            else:  # One item is at fault, and must not take the others with it.
                for pair in batch:
                    await self._send([pair])
        else:
            for (_item, future), result in zip(batch, results, strict=True):
                future.set_result(result)
