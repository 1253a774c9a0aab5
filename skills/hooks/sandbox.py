"""Runs one stage of a bundled hook script in pydantic-monty, with no files or network."""

import re
from functools import cache
from typing import Any

import msgspec
from django.conf import settings
from pydantic_monty import CollectString, Monty, MontyError, MontyRuntimeError, MontySyntaxError

MAX_RESULT_BYTES = 1024 * 1024
_WORKERS = 4

# The sandbox always runs code as __main__, where a hook is meant to be imported.
_MAIN_GUARD = re.compile(r"""^if +__name__ *== *["']__main__["'] *:""", re.MULTILINE)
_ABOUT_CODE = re.compile(r"(Timeout|Memory|Syntax|Name|Import|ModuleNotFound|Attribute)Error\Z")
_CALL = """
try:
    _stage = {stage}
except NameError:
    _stage = None
[_stage(*_given)] if _stage else []
"""


class HookFailed(Exception):
    """The message is for the curator."""

    @property
    def kind(self) -> str:
        """Without the error's own text, unless it is of a type that cannot quote a customer."""
        kind = re.split(r"(?<!\d): ", str(self), maxsplit=1)[0]
        return str(self) if _ABOUT_CODE.search(kind) else kind


@cache
def _pool() -> Monty:
    # On the CPU's clock, so that a busy machine does not fail a sound hook.
    pool = Monty(
        max_processes=_WORKERS, checkout_timeout=10, request_timeout=10, execution_clock="cpu"
    )
    return pool.__enter__()


def run(source: str, stage: str, arguments: list[Any]) -> dict[str, Any] | None:
    """What the stage returned, or None if the script does not define it. This blocks."""
    seconds = settings.HOOK_TIMEOUT_SECONDS
    printed = CollectString(64 * 1024)
    try:
        with _pool().checkout(
            limits={
                "max_feed_duration_secs": seconds,
                "max_total_sleep_secs": seconds,
                "max_memory": settings.HOOK_MEMORY_BYTES,
            },
            os_policy={"timezone": settings.TIME_ZONE},
        ) as session:
            # One feed, so that the time limit covers the script and the call together.
            code = f"{_MAIN_GUARD.sub('if False:', source)}\n{_CALL.format(stage=stage)}"
            returned = session.feed_run(code, inputs={"_given": arguments}, print_callback=printed)
        encoded = msgspec.json.encode(returned)
        if len(encoded) > MAX_RESULT_BYTES:
            raise ValueError(f"it is over {MAX_RESULT_BYTES} bytes")
        return next(iter(msgspec.json.decode(encoded, type=list[dict[str, Any]])), None)
    except MontySyntaxError as error:
        raise HookFailed(f"SyntaxError: {error}") from None
    except MontyError as error:
        frames = error.traceback() if isinstance(error, MontyRuntimeError) else []
        raise HookFailed(f"line {frames[-1].line}: {error}" if frames else str(error)) from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise HookFailed(f"{stage} must return a dict of JSON values: {error}") from None
    except (OSError, RuntimeError) as error:
        raise HookFailed(f"The sandbox is not available: {error}") from None
