"""The script that `isolated` runs: one request on stdin, one reply on stdout."""

import contextlib
import math
import os
import pkgutil
import sys
import traceback

from msgspec import msgpack


def limit(seconds: float, memory: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    os.nice(5)
    for kind, most in [
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_CPU, math.ceil(seconds) + 1),  # in case the server dies first
        (resource.RLIMIT_CORE, 0),
    ]:
        with contextlib.suppress(ValueError, OSError):  # macOS may refuse the first.
            resource.setrlimit(kind, (most, most))


def check_memory() -> None:
    """Raises MemoryError near the limit, where libraries fail with errors that hide the cause."""
    bytes(16 * 1024 * 1024)


def call(function: str, arguments: list[object]) -> bytes:
    try:
        return msgpack.encode([True, pkgutil.resolve_name(function)(*arguments)])
    except MemoryError:
        raise
    except Exception as error:
        check_memory()
        # Without the error's own message, which may quote the file, and would be logged.
        frames = "".join(traceback.format_tb(error.__traceback__))
        return msgpack.encode([False, f"{function} raised {type(error).__name__}\n{frames}"])


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the reply.
    sys.path[:], function, arguments = msgpack.decode(sys.stdin.buffer.read())
    limit(float(sys.argv[1]), int(sys.argv[2]))
    sys.setrecursionlimit(10_000)  # HTML tags that are never closed nest deeply.
    # openpyxl imports numpy if it can, which takes longer than reading most workbooks.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    try:
        replies.write(call(function, arguments))
    except MemoryError:
        os._exit(3)  # Python itself exits with 1 or 2.
    replies.flush()
    os._exit(0)  # Freeing a large document takes a while.


if __name__ == "__main__":
    main()
