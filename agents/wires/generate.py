"""`POST /generate`: a reflection run as one list of `human` and `ai` messages."""

from django.http import HttpRequest, HttpResponseBase

from access.models import Scope
from agents.events import Stage
from agents.wires import http
from agents.wires.genos_request import Body, identified, start
from agents.x_length import x_length


@http.refusing(
    lambda request, refusal: http.json_response(
        {"results": [], "error": refusal.message}, status=refusal.status
    )
)
async def generate(request: HttpRequest) -> HttpResponseBase:
    caller = await http.caller_of(request, Scope.CHAT)
    body = http.body_of(request, Body)
    caller = identified(caller, body, request.headers)
    turn = (await start(caller, body, "" if body.agent else "reflection")).turn
    ended = await http.ending_of(request, turn)

    stages = [e for e in turn.feed.events if isinstance(e, Stage) and e.kind != "shortening"]
    results = [{"type": "human", "content": turn.question}] + [
        {"type": "human" if stage.kind == "critique" else "ai", "content": stage.text}
        for stage in stages
    ]
    # Clients label messages by their place, so a shortened text takes that of the last draft.
    if turn.text and not (stages and stages[-1].kind == "critique"):
        results[len(stages) or 1 :] = [{"type": "ai", "content": turn.text}]
    length, limit = x_length(turn.text), turn.agent.length_limit
    reply = {
        "results": results,
        "length": length,
        "limit": limit,
        "over_limit": bool(limit and length > limit),
        "session_id": turn.caller.session,
        **({"error": ended.error} if ended.error else {}),
    }
    # A browser's client drops the body of an error, and with it the steps that were finished.
    status = 502 if ended.error and not turn.text else 200
    return http.json_response(reply, status=status, headers=http.turn_headers(turn))
