import logging
from collections.abc import AsyncIterator
from dataclasses import replace

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from access.errors import Refusal
from access.keys import authenticate, secret_in
from access.limits import too_large
from access.models import Scope
from agents import genos
from agents.language import language_of
from agents.models import DEFAULT_AGENT
from agents.runner import start_turn, stop_turn
from agents.turn import LiveTurn

logger = logging.getLogger(__name__)

STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


class _TurnStream:
    """A turn as SSE. Django calls `close` when the response ends, or the caller hangs up."""

    def __init__(self, turn: LiveTurn, opening: bytes) -> None:
        self._turn = turn
        self._opening = opening

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._opening:
            yield self._opening
        render = genos.Renderer(self._turn.id).render
        async for events in self._turn.feed.follow(pulse=settings.KEEP_ALIVE_SECONDS):
            yield b"".join(map(render, events)) if events else genos.KEEP_ALIVE

    def close(self) -> None:
        stop_turn(self._turn.id)


def refusal_stream(refusal: Refusal) -> HttpResponse:
    """GenOS's step ignores the status and would show a JSON body as a blank answer."""
    headers = {
        **STREAM_HEADERS,
        **({"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}),
    }
    return HttpResponse(genos.ending(refusal.message), status=refusal.status, headers=headers)


@csrf_exempt
async def chat_stream(request: HttpRequest, agent: str = "") -> HttpResponseBase:
    try:
        return await _start_stream(request, agent)
    except Refusal as refusal:
        return refusal_stream(refusal)
    except RequestDataTooBig:
        return refusal_stream(too_large())
    except Exception:
        logger.exception("A turn could not be started.")
        message = _("Something went wrong on our side. Please try again.")
        return refusal_stream(Refusal(message, status=503))


async def _start_stream(request: HttpRequest, agent: str) -> HttpResponseBase:
    secret = secret_in(request.META.get("HTTP_AUTHORIZATION", ""), allow_basic=True)
    caller = await authenticate(secret, scope=Scope.CHAT)
    if request.method != "POST":
        raise Refusal(_("Send the question with POST."), status=405)
    asked = genos.parse_request(request.body)
    translation.activate(language_of(asked.question))
    turn = await start_turn(
        caller=replace(caller, user=asked.user, session=asked.session),
        agent_name=agent or asked.agent or DEFAULT_AGENT,
        question=asked.question,
    )
    if not asked.session_is_new:
        return StreamingHttpResponse(_TurnStream(turn, b""), headers=STREAM_HEADERS)
    opening = genos.frame("session", {"chatId": asked.session})
    headers = {**STREAM_HEADERS, "X-Session-Id": asked.session}
    return StreamingHttpResponse(_TurnStream(turn, opening), headers=headers)
