"""The peer: python-socketio, sending each token to a room. It checks no key and stores nothing."""

import os
from typing import Any

import socketio
from openai import AsyncOpenAI, DefaultAioHttpClient

redis = os.environ.get("REDIS_URL")
# With redis-py's default of 100 connections, it drops messages at this load.
manager = redis and socketio.AsyncRedisManager(redis, redis_options={"max_connections": 2000})
server = socketio.AsyncServer(async_mode="asgi", client_manager=manager or None)
app = socketio.ASGIApp(server)
client = AsyncOpenAI(http_client=DefaultAioHttpClient())


@server.event
async def join(sid: str, data: dict[str, Any]) -> None:
    await server.enter_room(sid, data["chatId"])
    await server.emit("ack", {}, to=sid)


@server.event
async def ask(sid: str, data: dict[str, Any]) -> None:
    messages: Any = [{"role": "user", "content": data["question"]}]
    async for chunk in await client.chat.completions.create(
        model="m", messages=messages, stream=True
    ):
        if chunk.choices and (text := chunk.choices[0].delta.content):
            await server.emit("token", text, room=data["chatId"])
    await server.emit("result", {}, room=data["chatId"])
