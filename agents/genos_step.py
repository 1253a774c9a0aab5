"""A GenOS Python step that relays a chat to skilldesk. It runs on Python 3.10 with aiohttp."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from main_socketio import sio_server

ENDPOINT = "http://127.0.0.1:5555/chat/stream"
API_KEY = "PASTE-A-KEY-HERE"
SILENCE_SECONDS = 60  # skilldesk sends a keep-alive every 10.
UNREACHABLE = "답변을 받지 못했습니다. 잠시 후 다시 시도해 주세요. (No answer came: {cause})"


async def events(data: dict[str, Any]) -> AsyncIterator[tuple[Any, Any]]:
    """Whatever happens, the last event is `result`, and a failure comes as a token too."""
    body = {**data, "citations": "chips"}  # The server turns citations and charts into HTML.
    headers = {"Authorization": f"Bearer {API_KEY}"}
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=SILENCE_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, read_bufsize=2**24) as session,
            session.post(ENDPOINT, json=body, headers=headers) as response,
        ):
            cause = "cut off" if response.ok else f"HTTP {response.status}"
            async for line in response.content:
                frame = json.loads(line[5:]) if line.startswith(b"data:") else None
                if isinstance(frame, dict):
                    yield frame.get("event"), frame.get("data")
                    if frame.get("event") == "result":
                        return
    except Exception as error:
        cause = type(error).__name__
    yield "token", "\n\n" + UNREACHABLE.format(cause=cause)
    yield "error", UNREACHABLE.format(cause=cause)
    yield "result", None


async def run(data: dict[str, Any]) -> dict[str, Any]:
    room = data.get("socketIOClientId")
    result: dict[str, Any] = {}
    text: list[str] = []
    reasoning: list[str] = []
    nodes: list[Any] = []

    async def emit(event: str, value: Any) -> None:
        if room:
            await sio_server.emit(event, value, room=room)
            await asyncio.sleep(0)

    async def show(node: Any) -> None:
        nodes.append(node)
        await emit("agentFlowExecutedData", list(nodes))  # The chat wants all of them each time.

    async for event, value in events(data):
        if event == "reasoning_token":
            reasoning.append(value or "")
            continue
        if any(reasoning):
            content = json.dumps({"visible_rationale": "".join(reasoning)}, ensure_ascii=False)
            node = {"nodeId": f"reasoning-{len(nodes)}", "nodeLabel": "Visible Reasoner"}
            await show({**node, "status": "FINISHED", "data": {"output": {"content": content}}})
            reasoning.clear()
        if event == "token" and isinstance(value, str):
            text.append(value)
            await emit("token", value)
        elif event == "agentFlowExecutedData":
            await show(value)
        elif event == "sourceDocuments":
            result[event] = value
            await emit(event, value)
        elif event == "session":
            result.update(value)
        elif event == "error":
            result.update(message=value, success=False, statusCode=500)

    result.update(text="".join(text), agentFlowExecutedData=nodes)
    await emit("result", result)
    return {**data, **result}
