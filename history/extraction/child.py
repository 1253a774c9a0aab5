"""The script that `isolated` runs: requests on stdin, replies on stdout."""

import contextlib
import gc
import math
import os
import pkgutil
import sys
import time
import traceback
from typing import IO

from msgspec import msgpack

KEPT_UP_TO_BYTES = 200 * 1024 * 1024


def write_message(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def read_message(pipe: IO[bytes]) -> bytes:
    """Empty if the other side has gone."""
    length = int.from_bytes(pipe.read(8))
    message = pipe.read(length)
    return message if len(message) == length else b""


def limit(seconds: float, memory: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    for kind, most in [
        (resource.RLIMIT_AS, memory),
        # In case the server dies first.
        (resource.RLIMIT_CPU, math.ceil(time.process_time() + seconds) + 1),
        (resource.RLIMIT_CORE, 0),
    ]:
        with contextlib.suppress(ValueError, OSError):  # macOS may refuse the first.
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def has_stayed_small() -> bool:
    """A process that has grown would hold that memory, and leave less for the next file."""
    with contextlib.suppress(OSError), open("/proc/self/statm") as pages:  # noqa: PTH123
        return int(pages.read().split()[0]) * os.sysconf("SC_PAGE_SIZE") < KEPT_UP_TO_BYTES
    return False


def check_memory() -> None:
    """Raises MemoryError near the limit, where libraries fail with errors that hide the cause."""
    bytes(16 * 1024 * 1024)


def call(function: str, arguments: list[object]) -> bytes:
    try:
        result = pkgutil.resolve_name(function)(*arguments)
        return msgpack.encode([True, result, has_stayed_small()])
    except MemoryError:
        raise
    except Exception as error:
        check_memory()
        # Without the error's own message, which may quote the file, and would be logged.
        frames = "".join(traceback.format_tb(error.__traceback__))
        return msgpack.encode([False, f"{function} raised {type(error).__name__}\n{frames}", False])


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the reply.
    if sys.platform != "win32":
        os.nice(5)
    sys.setrecursionlimit(10_000)  # HTML tags that are never closed nest deeply.
    # A reader makes objects by the million and keeps them, so most collections would find nothing.
    gc.set_threshold(100_000)
    # openpyxl imports numpy if it can, which takes longer than reading most workbooks.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    try:
        while request := read_message(sys.stdin.buffer):
            sys.path[:], seconds, memory, function, arguments = msgpack.decode(request)
            limit(seconds, memory)
            write_message(replies, call(function, arguments))
    except MemoryError:
        os._exit(3)  # Python itself exits with 1 or 2.


if __name__ == "__main__":
    main()
