import asyncio
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse

from access.db import in_database
from agents.llm.endpoint import default_endpoint
from agents.models import ChatModel
from skills.routing import router


async def health(request: HttpRequest, workflow: str = "") -> JsonResponse:
    """Touches nothing else: GenOS fails a deploy whose health check waits on a dependency."""
    return JsonResponse({"status": "ok"})


async def ready(request: HttpRequest) -> JsonResponse:
    parts: dict[str, Any]
    try:
        parts = {"database": "ok", **await in_database(_stored_state)}
    except DatabaseError:
        parts = {"database": "down"}
    # Chat goes on without Redis, so it is reported and not required.
    parts["tasks"] = await asyncio.to_thread(_broker_state) if settings.REDIS_URL else "embedded"
    is_ready = parts.get("index") in ("lexical", "hybrid")
    return JsonResponse({"ready": is_ready, **parts}, status=200 if is_ready else 503)


def _stored_state() -> dict[str, Any]:
    has_model = ChatModel.objects.exists() or default_endpoint() is not None
    state = router.state()
    return {
        "model": "configured" if has_model else "none",
        "index": state.mode,
        "embedding": state.embedding,
        "skills": state.skills,
    }


def _broker_state() -> str:
    import redis  # The embedded set-up starts sooner without it.

    try:
        with redis.from_url(settings.REDIS_URL, socket_timeout=1, retry=None) as client:
            client.ping()
    except redis.RedisError:
        return "down"
    return "ok"
