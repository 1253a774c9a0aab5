"""One streamed chat completion, with our own retries and deadlines."""

import asyncio
import random
from functools import cache, lru_cache
from typing import Any

import aiohttp
import httpx2
import msgspec
import openai
from django.conf import settings

from agents.beat import FRAME_SECONDS
from agents.llm.endpoint import Endpoint
from agents.llm.errors import ModelError, provider_error
from agents.llm.reply import Listener, Reply
from agents.llm.sse import EventReader
from agents.llm.transport import Body, Transport

RETRY_DELAYS = (0.25, 1.0)
LONGEST_RETRY_AFTER = 20
USAGE_WAIT_SECONDS = 2
EOF_WAIT_SECONDS = 0.1  # Reading to the end lets the connection be used again.
MAX_EVENT_BYTES = 16 * 1024 * 1024

# Whether every reply so far began inside a think block, by (URL, model).
_always_thinks_first: dict[tuple[str, str], bool] = {}


@cache
def _connections() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=Transport())


@lru_cache(maxsize=64)
def _client(base_url: str, api_key: str) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        base_url=base_url,
        api_key=api_key or "none",  # Given no key, the SDK would send OPENAI_API_KEY.
        http_client=_connections(),
        max_retries=0,
        default_headers={"Accept-Encoding": "identity"},
    )


async def close_connections() -> None:
    await _connections().aclose()
    _connections.cache_clear()
    _client.cache_clear()


async def complete(endpoint: Endpoint, request: dict[str, Any], listener: Listener) -> Reply:
    """Stream a reply to `listener`. Raises ModelError; retries only before the first token."""
    body = {
        **({"model": endpoint.model} if endpoint.model else {}),
        "stream_options": {"include_usage": True},
        **endpoint.extra_body,
        **request,
        "stream": True,
    }
    content = msgspec.json.encode({key: value for key, value in body.items() if value is not None})
    model = (endpoint.base_url, endpoint.model)
    delays = iter(RETRY_DELAYS)
    while True:
        reply = Reply(
            listener, thinks_first=endpoint.thinks_first or _always_thinks_first.get(model, False)
        )
        try:
            await _stream(endpoint, content, reply)
        except ModelError as error:
            if endpoint.api_key:
                error.detail = error.detail.replace(endpoint.api_key, "[key]")
            delay = next(delays, None)
            too_late = reply.size or error.retry_after > LONGEST_RETRY_AFTER
            if delay is None or too_late or not error.is_passing:
                raise
            await asyncio.sleep(error.retry_after or delay * random.uniform(0.75, 1.25))
            continue
        finally:
            reply.splitter.close()  # Their cycle would keep the turn until a collection.
        if reply.text and reply.finish_reason == "stop" and _always_thinks_first.get(model, True):
            _always_thinks_first[model] = reply.splitter.opening_was_missing
        return reply


async def _stream(endpoint: Endpoint, content: bytes, reply: Reply) -> None:
    try:
        async with asyncio.timeout(settings.MODEL_SILENCE_SECONDS) as deadline:
            # The SDK's typed chunks cost more than all the rest of a turn, so we take the bytes.
            response = await _client(endpoint.base_url, endpoint.api_key).post(
                "/chat/completions", content=content, cast_to=httpx2.Response, stream=True
            )
            try:
                await _read(response.extensions["body"], reply, deadline)
            finally:
                await response.aclose()
    except openai.APIStatusError as error:
        retry_after = error.response.headers.get("retry-after", "")
        raise provider_error(
            error.body, status=error.status_code, retry_after=retry_after
        ) from None
    except openai.APIConnectionError as error:
        raise ModelError("down", f"Cannot connect: {error.__cause__}") from None
    except (httpx2.HTTPError, aiohttp.ClientError) as error:
        if not reply.finish_reason:
            raise ModelError("broken", f"The connection broke: {type(error).__name__}") from None
    except TimeoutError:
        if not reply.finish_reason:
            limits = "MODEL_SILENCE_SECONDS or MODEL_TIMEOUT_SECONDS"
            raise ModelError("slow", f"Gave up at {limits}.") from None
    reply.finish()


async def _read(body: Body, reply: Reply, deadline: asyncio.Timeout) -> None:
    clock = asyncio.get_running_loop().time
    silence = settings.MODEL_SILENCE_SECONDS
    longest, extended_at, size = settings.MAX_REPLY_CHARS, 0.0, 0
    last_moment = clock() + settings.MODEL_TIMEOUT_SECONDS
    events, done, spoken = EventReader(), False, 0
    rest_from = clock() + FRAME_SECONDS  # A reply that comes all at once ends at once.

    while piece := await body.read():
        for payload in events.feed(piece):
            if payload.startswith(b"[DONE]"):
                done = True
            elif payload and not payload.isspace():
                reply.read(payload)
        if reply.size > longest or events.held > MAX_EVENT_BYTES:
            raise ModelError("endless")
        now = clock()
        if done or reply.finish_reason:
            wait = EOF_WAIT_SECONDS if done else USAGE_WAIT_SECONDS
            deadline.reschedule(min(deadline.when() or last_moment, now + wait))
        # Only real output buys time, not comments. Timers cost, so it is moved in steps.
        elif reply.size > size and now - extended_at > silence / 20:
            size, extended_at = reply.size, now
            deadline.reschedule(min(now + silence, last_moment))
        if reply.spoken > spoken and not reply.finish_reason and now > rest_from:
            spoken = reply.spoken
            body.rest()
    if not reply.finish_reason and (rest := events.leftover()):
        reply.read(rest.removeprefix(b"data:"))
        if not (reply.finish_reason or reply.size):  # GenOS's gateway fails so, under HTTP 200.
            raise ModelError(
                "broken", f"Not a chat completion: {rest[:600].decode(errors='replace')}"
            )
