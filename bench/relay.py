"""The peer: a FastAPI relay of the typed openai stream that checks no key and stores nothing."""

import json
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI, DefaultAioHttpClient
from pydantic import BaseModel

app = FastAPI()
client = AsyncOpenAI(http_client=DefaultAioHttpClient())  # the faster of the SDK's transports


class Question(BaseModel):
    question: str


def frame(event: str, data: str | None) -> str:
    return f"data: {json.dumps({'event': event, 'data': data}, ensure_ascii=False)}\n\n"


@app.post("/chat/stream")
async def chat_stream(body: Question) -> StreamingResponse:
    async def frames() -> AsyncIterator[str]:
        stream = await client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": body.question}], stream=True
        )
        async for chunk in stream:
            if chunk.choices and (text := chunk.choices[0].delta.content):
                yield frame("token", text)
        yield frame("result", None)

    return StreamingResponse(frames(), media_type="text/event-stream")
