"""`GET /metrics`: this process's figures, for Prometheus."""

import logging
import time

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from access.models import Scope
from agents.events import Ended
from agents.runner import running_turns
from agents.turn import LiveTurn
from agents.wires import http
from history.models import StepKind
from skills.routing import router

logger = logging.getLogger(__name__)

SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)

TURNS = Counter("skilldesk_turns", "Turns that have ended.", ["agent", "status"])
TOKENS = Counter("skilldesk_tokens", "Tokens, as models count them.", ["model", "direction"])
MODEL_ERRORS = Counter("skilldesk_model_errors", "Model calls that failed.", ["model", "kind"])
TOOL_CALLS = Counter("skilldesk_tool_calls", "Tool calls in turns.", ["tool", "outcome"])
FIRST_TOKEN = Histogram(
    "skilldesk_first_token_seconds", "From question to first token.", ["agent"], buckets=SECONDS
)
DURATION = Histogram("skilldesk_turn_seconds", "From question to end.", ["agent"], buckets=SECONDS)
Gauge("skilldesk_running_turns", "Turns in progress.").set_function(lambda: len(running_turns()))
Gauge("skilldesk_skills", "Skills in the index.").set_function(lambda: router.state().skills)
Gauge("skilldesk_index_hybrid", "1 if routing has its embedding model.").set_function(
    lambda: router.state().mode == "hybrid"
)


def on_turn_started(turn: LiveTurn) -> None:
    turn.feed.ended.add_done_callback(lambda ended: _count(turn, ended.result()))


def _count(turn: LiveTurn, ended: Ended) -> None:
    agent, seconds = turn.agent.name, time.monotonic() - turn.started
    TURNS.labels(agent, ended.status.value).inc()
    DURATION.labels(agent).observe(seconds)
    if turn.first_token_ms is not None:
        FIRST_TOKEN.labels(agent).observe(turn.first_token_ms / 1000)
    for step in turn.steps:
        if step.kind == StepKind.MODEL:
            TOKENS.labels(step.name, "in").inc(step.input_tokens or 0)
            TOKENS.labels(step.name, "out").inc(step.output_tokens or 0)
            if "error" in step.data:
                MODEL_ERRORS.labels(step.name, step.data["error"]["kind"]).inc()
        elif step.kind == StepKind.TOOL:
            # A model can make up names without end.
            name = step.name if step.data.get("offered", True) else "unknown"
            TOOL_CALLS.labels(name, step.data.get("result", {}).get("code", "stopped")[:8]).inc()
    fields = {"turn": turn.id, "agent": agent, "status": ended.status, "ms": round(seconds * 1000)}
    logger.info("A turn ended.", extra={"fields": fields})


@http.refusing(lambda request, refusal: HttpResponse(refusal.message, "text/plain", refusal.status))
async def metrics(request: HttpRequest) -> HttpResponseBase:
    await http.caller_of(request, Scope.METRICS)
    return HttpResponse(generate_latest(), CONTENT_TYPE_LATEST)
