"""What every HTTP way in shares: refusing, streaming a turn, and waiting for its end."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from access.keys import authenticate, secret_in
from access.limits import too_large
from agents.events import Ended, Event, Remark
from agents.runner import stop_turn
from agents.turn import LiveTurn
from history.citations import with_links

logger = logging.getLogger(__name__)

T = TypeVar("T")
View = Callable[..., Coroutine[Any, Any, HttpResponseBase]]

KEEP_ALIVE = b": keep-alive\n\n"
STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}
# Legal in JSON, but str.splitlines() in a client would cut the line at them.
_LINE_BREAKS = re.compile(b"\xe2\x80[\xa8\xa9]|\xc2\x85")
_SURROGATE = re.compile("[\ud800-\udfff]")
_IDS = ("chatId", "session_id", "sessionId", "userInfo", "genos_state", "user", "metadata")
_NEVER_MENDED = ("question", "data", *_IDS)


def json_line(value: Any) -> bytes:
    line = msgspec.json.encode(value)
    return _LINE_BREAKS.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), line)


def sse(value: Any) -> bytes:
    return b"data: %s\n\n" % json_line(value)


def json_response(
    value: Any, *, status: int = 200, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    content = msgspec.json.encode(value)
    return HttpResponse(content, "application/json", status, headers=headers)


def _mended(body: bytes | str) -> str:
    """Python writes NaN, and half an emoji, into JSON. In a file or a stray key they do no harm."""
    fields = json.loads(
        body if isinstance(body, str) else body.decode(), parse_constant=lambda _: None
    )
    exact = [fields.get(key) for key in _NEVER_MENDED] if isinstance(fields, dict) else fields
    json.dumps(exact, ensure_ascii=False).encode()
    return _SURROGATE.sub("\ufffd", json.dumps(fields, ensure_ascii=False))


def decoded(content: bytes | str, shape: type[T]) -> T:
    body = content.removeprefix(b"\xef\xbb\xbf") if isinstance(content, bytes) else content
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return msgspec.json.decode(_mended(body), type=shape)
    except (ValueError, RecursionError) as error:
        message = _("The body is not a UTF-8 JSON object of the right form: %(cause)s")
        raise Refusal(message % {"cause": error}) from None


def body_of(request: HttpRequest, shape: type[T]) -> T:
    if request.method != "POST":
        raise Refusal(_("Send the question with POST."), status=405)
    return decoded(request.body, shape)


def key_of(request: HttpRequest, *, allow_basic: bool = False) -> str:
    return secret_in(request.META.get("HTTP_AUTHORIZATION", ""), allow_basic=allow_basic)


async def caller_of(request: HttpRequest, *scopes: str, allow_basic: bool = False) -> Caller:
    return await authenticate(key_of(request, allow_basic=allow_basic), *scopes)


def site_of(request: HttpRequest) -> str:
    """Our address as this caller knows it, for links that only this caller gets."""
    return f"{request.scheme}://{quote(request.META.get('HTTP_HOST', ''), safe=':[]')}"


def refusing(refuse: Callable[[HttpRequest, Refusal], HttpResponseBase]) -> Callable[[View], View]:
    """Whatever stops a view reaches the caller in the caller's own format."""

    def decorate(view: View) -> View:
        @wraps(view)
        async def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            try:
                return await view(request, **arguments)
            except Refusal as error:
                refusal = error
            except RequestDataTooBig:
                refusal = too_large()
            except Exception:
                logger.exception("%s failed.", view.__name__)
                message = _("Something went wrong on our side. Please try again.")
                refusal = Refusal(message, status=503)
            response = refuse(request, refusal)
            if response.status_code == 401:
                response["WWW-Authenticate"] = "Bearer"
            return response

        return guarded

    return decorate


def turn_headers(turn: LiveTurn) -> dict[str, str]:
    return {"X-Session-Id": quote(turn.caller.session or ""), "X-Turn-Id": str(turn.id)}


class TurnStream(StreamingHttpResponse):
    def __init__(self, turn: LiveTurn, render: Callable[[Event], bytes], opening: bytes) -> None:
        super().__init__(headers=STREAM_HEADERS | turn_headers(turn))
        self._turn, self._render, self._opening = turn, render, opening

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._opening:
            yield self._opening
        async for events in self._turn.feed.follow(pulse=settings.KEEP_ALIVE_SECONDS):
            yield b"".join(map(self._render, events)) or KEEP_ALIVE

    def close(self) -> None:
        """The response has ended, or the caller has hung up."""
        stop_turn(self._turn.id)


async def ending_of(request: HttpRequest, turn: LiveTurn) -> Ended:
    """Wait for the whole answer. As with a stream, hanging up stops the turn."""
    hung_up: asyncio.Future[Any] = vars(request)["hung_up"]
    hung_up.add_done_callback(lambda _done: stop_turn(turn.id))
    return await asyncio.shield(turn.feed.ended)


def whole_text(turn: LiveTurn, site: str) -> str:
    remarks = [event.text for event in turn.feed.events if isinstance(event, Remark)]
    return "\n\n".join([with_links(turn.text, turn.cited, turn.id, site), *remarks])
