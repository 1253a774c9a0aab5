from collections.abc import AsyncIterator, Callable, Iterator

from asgiref.sync import sync_to_async
from django.core.exceptions import PermissionDenied
from django.core.handlers.asgi import ASGIRequest
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBadRequest, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from history import disclosures, exporting
from history.admin.filters import TurnFilters
from history.models import Turn
from history.search import Search

TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}


def download(
    request: HttpRequest, kind: str, batches: Callable[[Search], Iterator[list[int]]]
) -> HttpResponseBase:
    if not request.user.has_perms(["history.view_turn", "history.export_turn"]):
        raise PermissionDenied
    if (form := TurnFilters(request)).unknown:
        message = _("There is no such filter: %(names)s.")
        form.add_error(None, message % {"names": ", ".join(form.unknown)})
    if not form.is_valid():
        return HttpResponseBadRequest(form.errors.as_text(), "text/plain; charset=utf-8")
    chunks = exporting.export(batches(form.search), disclosures.record(request.user, kind, Turn))
    name = f"turns-{timezone.localtime():%Y-%m-%dT%H%M}.{kind}"
    return StreamingHttpResponse(
        _one_by_one(chunks) if isinstance(request, ASGIRequest) else chunks,
        TYPES[kind],
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


async def _one_by_one(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django reads a plain iterator to its end before it sends a byte."""

    def advance() -> bytes | None:
        try:
            return next(chunks, None)
        finally:
            close_old_connections()  # A slow download must not keep one from the pool.

    while (chunk := await sync_to_async(advance)()) is not None:
        yield chunk
