"""Calls a function in a process of its own, within the limits on time and memory.

Threads start the processes and wait for them, so any event loop may call, and none is blocked.
"""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from msgspec import msgpack

from access.errors import Refusal
from history.extraction import child

AT_ONCE = min(max(os.cpu_count() or 2, 2), 4)

_threads = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="extraction")


async def isolated(function: str, *arguments: Any) -> Any:
    """`function` is a dotted path, in a module that needs no Django set-up. Arguments and result
    travel as msgpack. Raises Refusal at a limit, and RuntimeError if the function raises."""
    seconds, memory = settings.EXTRACTION_SECONDS, settings.EXTRACTION_MEMORY_BYTES
    call = _Call([sys.path, function, arguments], seconds, memory)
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


class _Call:
    def __init__(self, request: list[Any], seconds: float, memory: int) -> None:
        self._request, self._seconds, self._memory = request, seconds, memory
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        if self._process:
            self._process.kill()

    def run(self) -> Any:
        request = msgpack.encode(self._request, enc_hook=str)
        with subprocess.Popen(
            [sys.executable, "-P", child.__file__, str(self._seconds), str(self._memory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Parsers quote the file in their warnings.
            start_new_session=True,  # Ctrl-C is for the server, which lets running turns finish.
        ) as process:
            self._process = process
            try:
                if self._stopped.is_set():
                    return None
                reply = process.communicate(request, self._seconds)[0]
            finally:
                process.kill()
        if process.returncode == 1:
            raise RuntimeError(f"{sys.executable} could not run {child.__file__}.")
        if process.returncode:
            # Native code aborts when it is refused memory, and the kernel kills without a word.
            raise MemoryError
        succeeded, result = msgpack.decode(reply)
        if not succeeded:
            raise RuntimeError(result)
        return result
