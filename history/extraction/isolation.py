"""Calls a function in a child process, within the limits on time and memory.

Threads start the processes and wait for them, so any event loop may call, and none is blocked.
"""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from msgspec import msgpack

from access.errors import Refusal
from history.extraction import child

AT_ONCE = min(max(os.cpu_count() or 2, 2), 4)
IDLE_SECONDS = 60

_threads = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="extraction")
_lock = threading.Lock()
_idle: list["_Worker"] = []


async def isolated(function: str, *arguments: Any) -> Any:
    """`function` is a dotted path, in a module that needs no Django set-up. Arguments and result
    travel as msgpack. Raises Refusal at a limit, and RuntimeError if the function raises."""
    seconds, memory = settings.EXTRACTION_SECONDS, settings.EXTRACTION_MEMORY_BYTES
    call = _Call([sys.path, seconds, memory, function, arguments], seconds)
    try:
        return await asyncio.wrap_future(_threads.submit(call.run))
    except subprocess.TimeoutExpired:
        message = _("Reading it takes over the limit of %(limit)g seconds (EXTRACTION_SECONDS).")
        raise Refusal(message % {"limit": seconds}, status=413) from None
    except MemoryError:
        message = _(
            "Reading it takes over the limit of %(limit)s bytes of memory "
            "(EXTRACTION_MEMORY_BYTES)."
        )
        raise Refusal(message % {"limit": memory}, status=413) from None
    finally:
        call.stop()


class _Worker:
    """Starting one and importing its parsers takes longer than reading most files."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", child.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Parsers quote the file in their warnings.
            start_new_session=True,  # Ctrl-C is for the server, which lets running turns finish.
        )
        self._retirement: threading.Timer | None = None

    @classmethod
    def take(cls) -> "_Worker":
        with _lock:
            worker = _idle.pop() if _idle else None
        if worker is None:
            return cls()
        if worker._retirement:
            worker._retirement.cancel()
        if worker.process.poll() is None:
            return worker
        worker.end()
        return cls.take()

    def ask(self, request: bytes) -> bytes:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):
            child.write_message(self.process.stdin, request)
        return child.read_message(self.process.stdout)

    def rest(self) -> None:
        self._retirement = _after(IDLE_SECONDS, self._retire)
        with _lock:
            _idle.append(self)

    def _retire(self) -> None:
        with _lock:
            if self not in _idle:
                return
            _idle.remove(self)
        self.end()

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


def _after(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


class _Call:
    def __init__(self, request: list[Any], seconds: float) -> None:
        self._request, self._seconds = request, seconds
        self._worker: _Worker | None = None  # while it works for this call
        self._stopped = False

    def stop(self) -> None:
        with _lock:
            self._stopped = True
            if self._worker:
                self._worker.process.kill()

    def run(self) -> Any:
        request, worker = msgpack.encode(self._request, enc_hook=str), _Worker.take()
        with _lock:
            self._worker = None if self._stopped else worker
        deadline = _after(self._seconds, self.stop)
        reply = worker.ask(request) if self._worker else b""
        deadline.cancel()
        with _lock:
            self._worker, stopped = None, self._stopped
        succeeded, result, is_fit = msgpack.decode(reply) if reply else (False, None, False)
        if is_fit and not stopped:
            worker.rest()
        else:
            worker.end()
        if succeeded:
            return result
        if reply:
            raise RuntimeError(result)
        if stopped:
            raise subprocess.TimeoutExpired(child.__file__, self._seconds)
        if worker.process.returncode == 1:
            raise RuntimeError(f"{sys.executable} could not run {child.__file__}.")
        # Native code aborts when it is refused memory, and the kernel kills without a word.
        raise MemoryError
