"""Each agent as a model of OpenAI's chat completions API."""

import uuid
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from access.caller import checked_id, id_in
from access.db import in_database
from access.errors import Refusal
from access.models import Scope
from agents import events
from agents.models import Agent
from agents.runner import no_such_agent, start_turn
from agents.turn import LiveTurn
from agents.wires import http
from agents.wires.genos_frames import source_documents, stage_label
from agents.wires.openai_request import Completion, as_ask
from history.citations import markdown_links

DONE = b"data: [DONE]\n\n"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def _error(message: str, status: int) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return http.json_response(_error(refusal.message, refusal.status), status=refusal.status)


@http.refusing(_refuse)
async def models(request: HttpRequest, name: str = "") -> HttpResponseBase:
    await http.caller_of(request, Scope.CHAT)
    names: list[str] = await in_database(list, Agent.objects.values_list("name", flat=True))
    known = {n: {"id": n, "object": "model", "created": 0, "owned_by": "skilldesk"} for n in names}
    if name and name not in known:
        raise no_such_agent(name)
    return http.json_response(known.get(name) or {"object": "list", "data": [*known.values()]})


@http.refusing(_refuse)
async def chat_completions(request: HttpRequest) -> HttpResponseBase:
    caller = await http.caller_of(request, Scope.CHAT)
    body = http.body_of(request, Completion)
    given = body.session_id or body.chatId or (body.metadata or {}).get("session_id") or ""
    session = id_in(request.headers, "session") or checked_id(str(given))
    user = id_in(request.headers, "user") or checked_id(body.user or "")
    ask = await as_ask(body, caller.in_session(session, user))
    turn = await start_turn(caller.in_session(session or str(uuid.uuid4()), user), ask)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    reply = _Reply(turn, http.site_of(request), with_usage=with_usage)
    if body.stream:
        return http.TurnStream(turn, reply.chunks, reply.delta(role="assistant", content=""))
    ended, headers = await http.ending_of(request, turn), http.turn_headers(turn)
    if ended.error and not reply.is_cut_short:
        # The SDK would ask twice more by itself, and we have tried again already.
        headers["X-Should-Retry"] = "false"
        return http.json_response(_error(ended.error, 502), status=502, headers=headers)
    return http.json_response(reply.whole(), headers=headers)


class _Reply:
    def __init__(self, turn: LiveTurn, site: str, *, with_usage: bool) -> None:
        self._turn, self._site, self._with_usage = turn, site, with_usage
        created = int(turn.arrived_at.timestamp())
        self._head = {"id": f"chatcmpl-{turn.id}", "created": created, "model": turn.agent.name}

    @property
    def is_cut_short(self) -> bool:
        """In this API that is no error: the caller gets the text, and can ask for the rest."""
        steps = self._turn.steps
        return bool(self._turn.text and steps and steps[-1].data.get("finish_reason") == "length")

    def _choice(self, **content: Any) -> dict[str, Any]:
        return {"index": 0, **content, "finish_reason": "length" if self.is_cut_short else "stop"}

    def _chunk(self, choices: list[Any], **more: Any) -> bytes:
        kind = "chat.completion.chunk"
        return http.sse({**self._head, "object": kind, "choices": choices, **more})

    def delta(self, **delta: str) -> bytes:
        return self._chunk([{"index": 0, "delta": delta, "finish_reason": None}])

    def chunks(self, event: events.Event) -> bytes:
        match event:
            case events.Text():
                return self.delta(content=event.text)
            case events.Cited():
                return self.delta(content=markdown_links(event.sources, self._turn.id, self._site))
            case events.Remark():
                return self.delta(content=f"\n\n{event.text}")
            case events.TextRetracted():
                return self.delta(content="\n\n")
            case events.Ended() if not event.error or self.is_cut_short:
                usage = self._chunk([], usage=self._usage()) if self._with_usage else b""
                return self._chunk([self._choice(delta={})], **self._extras()) + usage + DONE
            case events.Ended():
                return http.sse(_error(event.error, 502)) + DONE
        return self.delta(reasoning_content=thought) if (thought := _thought(event)) else b""

    def whole(self) -> dict[str, Any]:
        message = {"role": "assistant", "content": http.whole_text(self._turn, self._site)}
        if reasoning := "".join(map(_thought, self._turn.feed.events)):
            message["reasoning_content"] = reasoning
        choices = [self._choice(message=message)]
        kind = {"object": "chat.completion"}
        return {**self._head, **kind, "choices": choices, "usage": self._usage(), **self._extras()}

    def _extras(self) -> dict[str, Any]:
        documents = source_documents(self._turn.cited.values(), self._turn.id)
        cited = {"sourceDocuments": documents} if documents else {}
        return {"session_id": self._turn.caller.session, **cited}

    def _usage(self) -> dict[str, int]:
        """Over all the turn's model calls."""
        sent = sum(step.input_tokens or 0 for step in self._turn.steps)
        written = sum(step.output_tokens or 0 for step in self._turn.steps)
        return {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}


def _thought(event: events.Event) -> str:
    """Drafts and critiques go where these clients show a model's working."""
    if isinstance(event, events.StageStarted):
        return f"\n\n{stage_label(event)}\n"
    return event.text if isinstance(event, events.Reasoning | events.StageText) else ""
