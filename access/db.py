"""Short trips to the database from async code.

Django's async ORM keeps a thread and a connection for as long as a request lasts, which for a
stream is far too long. Here a few shared threads do the work and hand the connection back.
"""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import close_old_connections

P = ParamSpec("P")
T = TypeVar("T")

# SQLite has one writer, so more threads would only queue on its lock.
_threads = ThreadPoolExecutor(4 if settings.DATABASE_URL else 1, thread_name_prefix="database")
_file_threads = ThreadPoolExecutor(2 if settings.DATABASE_URL else 1, thread_name_prefix="files")


def _release_after(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        close_old_connections()


async def in_thread(threads: Executor, work: Callable[[], T]) -> T:
    """Run blocking code that may use the database, in the caller's language."""
    context = contextvars.copy_context()
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(threads, lambda: context.run(_release_after, work))


async def in_database(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await in_thread(_threads, partial(work, *args, **kwargs))


async def in_database_apart(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For what can write megabytes. Other trips then wait only for SQLite's lock, and not for the
    checkpoint and the flush to disk that follow the commit on the same thread."""
    return await in_thread(_file_threads, partial(work, *args, **kwargs))
