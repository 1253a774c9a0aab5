"""The one function that every tool call passes."""

import asyncio
import inspect
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from access.caller import Caller
from access.db import in_thread
from skills.tools import Notice, ToolError, registry

logger = logging.getLogger(__name__)

OK = "0000"

Envelope = dict[str, Any]

# Apart from the database's threads, so that a slow tool cannot hold up other turns.
_threads = ThreadPoolExecutor(32, thread_name_prefix="tool")


def success(data: Any, message: str = "success") -> Envelope:
    return {"code": OK, "message": message, "data": data}


def failure(code: str, message: str) -> Envelope:
    return {"code": code, "message": message, "data": None}


async def call_tool(name: str, arguments: dict[str, Any], caller: Caller) -> Envelope:
    """Never raises: whatever goes wrong comes back as a code and a message."""
    tool = registry.get(name)
    if tool is None:
        return failure("T404", _("There is no tool named %(name)s.") % {"name": name})
    if not tool.read_only:
        return failure("T403", _("This tool changes things, and no confirmation is on record."))
    try:
        call = partial(tool.function, **tool.bind(arguments, caller))
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
        return failure("T400", "; ".join(faults))

    try:
        async with asyncio.timeout(settings.TOOL_TIMEOUT_SECONDS):
            is_async = inspect.iscoroutinefunction(tool.function)
            result = await (call() if is_async else in_thread(_threads, call))
        notice = result if isinstance(result, Notice) else Notice("success", result)
        data = to_jsonable_python(notice.data, inf_nan_mode="null")
        msgspec.json.encode(data)  # Fails here, rather than when the turn is stored.
        return success(data, notice.signal)
    except ToolError as error:
        return failure(error.code, error.message)
    except TimeoutError:
        message = _("The tool did not answer within %(limit)g seconds (TOOL_TIMEOUT_SECONDS).")
        return failure("T504", message % {"limit": settings.TOOL_TIMEOUT_SECONDS})
    except Exception:
        # An exception's text can hold an address or a key, so the model is not shown it.
        logger.exception("The tool %s failed.", name)
        return failure("T500", _("The tool failed."))
