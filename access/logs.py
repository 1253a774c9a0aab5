"""Log lines that carry their request's id, and nothing that a customer wrote."""

import json
import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from django.conf import settings
from django.core.exceptions import DisallowedHost

from access.personal import mask

request_id: ContextVar[str] = ContextVar("request_id", default="")

# Whoever has it can see the chart.
_CHART_SIGNATURE = re.compile(r"""(?<=[ '"]/charts/)[^\s'"]+""")


def _without_messages(error: BaseException) -> str:
    """Where it was raised and what it is. Its own text can quote a question, a row or a key."""
    lines: list[str] = []
    link: BaseException | None = error
    while link and len(lines) < 200:
        lines += [f"{type(link).__module__}.{type(link).__qualname__}\n"]
        frames = traceback.walk_tb(link.__traceback__)
        lines += [f"  {f.f_code.co_filename}:{line} in {f.f_code.co_name}\n" for f, line in frames]
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "".join(lines).rstrip()


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message, error = record.getMessage(), record.exc_info[1] if record.exc_info else None
        if isinstance(error, DisallowedHost):  # Its text is the name to add to ALLOWED_HOSTS.
            error = None
        trace = ""
        if error and settings.DEBUG:
            trace = "".join(traceback.format_exception(error))
        elif error:  # asyncio, Celery and Daphne repeat the exception in their message.
            for quoted in filter(None, (repr(error), str(error))):
                message = message.replace(quoted, "…")
            trace = _without_messages(error)
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "request_id": request_id.get(),
            "message": mask(_CHART_SIGNATURE.sub("", message)),
            **getattr(record, "fields", {}),
            "exception": mask(trace),
        }
        entry = {key: value for key, value in entry.items() if value != ""}
        if settings.LOG_FORMAT == "json":
            return json.dumps(entry, ensure_ascii=False)
        trace = entry.pop("exception", "")
        head = [entry.pop(key, "") for key in ("time", "level", "logger", "message")]
        line = " ".join([*head, *(f"{key}={value}" for key, value in entry.items())])
        return f"{line}\n{trace}".rstrip()
