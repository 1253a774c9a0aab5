"""The OpenAPI description's page, and the routes in it that are not Django REST framework's."""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponseBase
from drf_spectacular.views import SpectacularSwaggerView
from rest_framework.exceptions import NotAuthenticated

from agents.wires.genos_request import Body
from agents.wires.openai_request import Completion

JSON, SSE = "application/json", "text/event-stream"
QUESTION = {"question": "내 젤리 몇 개 남았어?", "chatId": "first"}


class ApiDocsView(SpectacularSwaggerView):
    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        """A browser cannot send a key, so it is asked to log in."""
        if isinstance(exc, NotAuthenticated) and "html" in self.request.headers.get("Accept", ""):
            return redirect_to_login(self.request.get_full_path())
        return super().handle_exception(exc)


@dataclass(frozen=True)
class _Route:
    tag: str
    summary: str
    answers: tuple[str, ...] = (JSON,)
    body: type[msgspec.Struct] | None = None  # With one it is a POST.
    examples: dict[str, Any] = field(default_factory=lambda: {"question": QUESTION})
    is_public: bool = False


_STREAM = _Route("chat", "Ask, and get the answer as events", (SSE,), Body)
_CALL = _Route("chat", "Ask as GenOS's direct call does", (JSON, SSE), Body)
_HEALTH = _Route("state", "Whether the process is alive", is_public=True)
_MESSAGES = [{"role": "user", "content": QUESTION["question"]}]
ROUTES = {
    "/chat/stream": _STREAM,
    "/agents/{agent}/chat/stream": _STREAM,
    "/chat": _CALL,
    "/agents/{agent}/chat": _CALL,
    "/generate": _Route(
        "chat", "Write, critique and rewrite", (JSON,), Body, {"post": {"text": "신제품 출시 소식"}}
    ),
    "/api/gateway/workflow/{workflow}/run/v2": _Route(
        "chat",
        "Give a history order, or ask, as through GenOS's gateway",
        (JSON, SSE),
        Body,
        {
            "question": QUESTION,
            "write": {"order": "write", "session_id": "first", "question": "q", "answer": "a"},
            "read": {"order": "read", "session_id": "first", "read_window_size": "4"},
        },
    ),
    "/v1/chat/completions": _Route(
        "openai",
        "Ask an agent as a model",
        (JSON, SSE),
        Completion,
        {"question": {"model": "assistant", "messages": _MESSAGES}},
    ),
    "/v1/models": _Route("openai", "The agents"),
    "/v1/models/{name}": _Route("openai", "One agent"),
    "/charts/{token}": _Route(
        "chat", "A chart that an answer links to", ("image/svg+xml", "text/html"), is_public=True
    ),
    "/health": _HEALTH,
    "/api/gateway/workflow/{workflow}/healthcheck": _HEALTH,
    "/ready": _Route("state", "Whether it can answer, with each part's state", is_public=True),
    "/metrics": _Route("state", "This process's figures, for Prometheus", ("text/plain",)),
}


def add_lean_routes(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Bodies are described from the types that read them."""
    _refs, components = msgspec.json.schema_components(
        [Body, Completion], ref_template="#/components/schemas/{name}"
    )
    result["components"]["schemas"] |= components
    for path, route in ROUTES.items():
        operation: dict[str, Any] = {
            "operationId": "_".join(re.findall(r"\w+", path)),
            "tags": [route.tag],
            "summary": route.summary,
            "security": [] if route.is_public else [{"key": []}],
            "parameters": [
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in re.findall(r"{(\w+)}", path)
            ],
            "responses": {"200": {"description": "", "content": {a: {} for a in route.answers}}},
        }
        if route.body:
            schema = {"$ref": f"#/components/schemas/{route.body.__name__}"}
            examples = {name: {"value": value} for name, value in route.examples.items()}
            content = {JSON: {"schema": schema, "examples": examples}}
            operation["requestBody"] = {"required": True, "content": content}
        result["paths"][path] = {"post" if route.body else "get": operation}
    return result
