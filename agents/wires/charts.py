"""`GET /charts/<signed id>`: a chart that an answer cites, for whoever has been given the link."""

import asyncio
import time

from django.conf import settings
from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound

from access.db import in_database
from agents.runner import running_turn
from history.citations import CHART_LINKS, Source, stored_sources
from history.models import Status, Turn


async def _find(turn_id: int, key: str) -> Source | None:
    if turn := running_turn(turn_id):
        return turn.cited.get(key)
    # A link can be followed before the process that runs its turn has stored the chart.
    deadline = time.monotonic() + 3 * settings.CHECKPOINT_SECONDS
    stored = Turn.objects.filter(pk=turn_id).values_list("sources", "status")
    while row := await in_database(stored.first):
        chart = stored_sources(row[0]).get(key)
        if chart or row[1] != Status.RUNNING or time.monotonic() > deadline:
            return chart
        await asyncio.sleep(0.2)
    return None


async def chart(request: HttpRequest, token: str) -> HttpResponse:
    try:
        turn_id, number = CHART_LINKS.unsign(token).split("-")
    except BadSignature:
        return HttpResponseNotFound()
    if (found := await _find(int(turn_id), f"{number}†chart")) is None:
        return HttpResponseNotFound()
    # GenOS's charts are scripts. In a sandbox they have no access to this site.
    kind, policy = (
        ("image/svg+xml", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
        if found.is_svg
        else ("text/html", "sandbox allow-scripts")
    )
    headers = {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, max-age=3600",
    }
    return HttpResponse(found.drawing, f"{kind}; charset=utf-8", headers=headers)
