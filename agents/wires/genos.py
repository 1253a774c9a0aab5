"""GenOS's three ways in: a Python step's relay, a direct call, and the workflow gateway."""

import re
from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from access.caller import checked_id
from access.db import in_database, in_database_apart
from access.errors import Refusal
from access.keys import admit_gateway, require_scope
from access.models import Scope
from agents.events import Ended, Event
from agents.turn import LiveTurn
from agents.wires import http
from agents.wires.genos_frames import (
    Frame,
    Frames,
    as_sse,
    citation_style,
    failure,
    source_documents,
)
from agents.wires.genos_request import SHORT_TEXT, Body, Started, identified, start
from history import orders

RESULT, END = ("result", None), ("end", None)
# Any other failure of a call is a 200 with its code in the envelope, as GenOS's own are.
_DENIALS = (401, 403, 429)
_ASKS_FOR_A_STREAM = re.compile(rb'"stream"\s*:\s*"?true')


def _opening(started: Started) -> bytes:
    made = [("session", {"chatId": started.turn.caller.session})]
    return as_sse(made) if started.session_is_new else b""


def _failed_stream(refusal: Refusal, last: Frame, status: int) -> HttpResponse:
    """GenOS's step ignores the status and would show a JSON body as a blank answer."""
    content = as_sse([*failure(refusal.message), last])
    return HttpResponse(content, status=status, headers=http.STREAM_HEADERS)


@http.refusing(lambda request, refusal: _failed_stream(refusal, RESULT, refusal.status))
async def chat_stream(request: HttpRequest, agent: str = "") -> HttpResponseBase:
    caller = await http.caller_of(request, Scope.CHAT, allow_basic=True)
    body = http.body_of(request, Body)
    # In the URL too, since the endpoint is all that changes in a step.
    style = citation_style(body.citations or request.GET.get("citations"), "markers")
    started = await start(identified(caller, body, request.headers), body, agent)
    frames = Frames(started.turn.id, style, site=http.site_of(request))
    return http.TurnStream(started.turn, frames.sse, _opening(started))


def _envelope(data: Any, error: str = "", **options: Any) -> HttpResponse:
    reply = {"code": 1 if error else 0, "errMsg": error or "success", "data": data}
    return http.json_response(reply, **options)


def _refuse_call(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    status = refusal.status if refusal.status in _DENIALS else 200
    try:
        body = request.body
    except RequestDataTooBig:
        body = request.read()  # Its start and its end: see desk/server.py.
    if _ASKS_FOR_A_STREAM.search(body):
        return _failed_stream(refusal, END, status)
    return _envelope({"text": refusal.message}, refusal.message, status=status)


def _whole(turn: LiveTurn, ended: Ended, site: str) -> dict[str, Any]:
    session = turn.caller.session
    text = "\n\n".join(filter(None, [http.whole_text(turn, site), ended.error]))
    data = {"question": turn.question, "text": text, "chatId": session, "sessionId": session}
    documents = source_documents(turn.cited.values(), turn.id)
    cited = {"sourceDocuments": documents} if documents else {}
    return {**data, "chatMessageId": str(turn.id), **cited}


async def _answer_whole(request: HttpRequest, turn: LiveTurn) -> HttpResponse:
    ended = await http.ending_of(request, turn)
    data = _whole(turn, ended, http.site_of(request))
    return _envelope(data, ended.error, headers=http.turn_headers(turn))


@http.refusing(_refuse_call)
async def chat(request: HttpRequest, agent: str = "") -> HttpResponseBase:
    by_gateway = settings.GENOS_GATEWAY_CLIENT and "HTTP_AUTHORIZATION" not in request.META
    if by_gateway:
        caller = await admit_gateway()
    else:
        caller = await http.caller_of(request, Scope.CHAT, allow_basic=True)
    body = http.body_of(request, Body)
    if body.question == "__verify__":
        return _envelope({"text": "verified"})
    style = citation_style(body.citations or request.GET.get("citations"), "links")
    caller = identified(caller, body, request.headers)
    if by_gateway:  # It passes on whatever an outside caller claims, except under this header.
        user = checked_id(request.headers.get("x-genos-user-id", ""))
        caller = caller.in_session(caller.session, user)
    started = await start(caller, body, agent)
    if not body.wants_stream:
        return await _answer_whole(request, started.turn)
    frames = Frames(started.turn.id, style, site=http.site_of(request), last=END)
    return http.TurnStream(started.turn, frames.sse, _opening(started))


@http.refusing(_refuse_call)
async def run_workflow(request: HttpRequest, workflow: str) -> HttpResponseBase:
    """The workflow's id means nothing here: the key says whose sessions these are."""
    caller = await http.caller_of(request, Scope.CHAT, Scope.HISTORY)
    order = http.body_of(request, dict[str, Any])
    if order.get("order") or (order.get("question") is None and order.get("text") is None):
        require_scope(caller, Scope.HISTORY)
        try:
            who = {key: order[key] for key in ("session_id", "userInfo") if key in order}
            caller = identified(caller, msgspec.convert(who, Body), request.headers)
        except (msgspec.ValidationError, Refusal) as error:
            return _envelope(orders.error(str(error)))
        trip = in_database_apart if len(request.body) > SHORT_TEXT else in_database
        return _envelope(await trip(orders.carry_out, caller, order))

    require_scope(caller, Scope.CHAT)
    body = http.decoded(request.body, Body)
    started = await start(identified(caller, body, request.headers), body)
    turn, site = started.turn, http.site_of(request)
    if not body.wants_stream:
        return await _answer_whole(request, turn)
    frames = Frames(turn.id, "links", site=site, last=("end", "[DONE]"))

    def render(event: Event) -> bytes:
        if isinstance(event, Ended):
            return frames.sse(event) + b"result: %s\n\n" % http.json_line(_whole(turn, event, site))
        return frames.sse(event)

    return http.TurnStream(turn, render, _opening(started))
