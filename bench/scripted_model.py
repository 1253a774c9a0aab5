"""A model that streams a fixed number of tokens at a steady pace, as cheaply as Python can."""

import asyncio
import json
import os
import ssl
import sys
import time

import uvloop

WORDS = ["안녕", "하세요", ", ", "고객", "님의 ", "젤리", "는 ", "모두 ", "14", "개입니다. "]


def event(choices: list[dict[str, object]], **more: object) -> bytes:
    head = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return chunked(json.dumps({**head, "choices": choices, **more}, ensure_ascii=False))


def chunked(data: str) -> bytes:
    line = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(line), line)


HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
TOKENS = [event([{"index": 0, "delta": {"content": w}, "finish_reason": None}]) for w in WORDS]
END = (
    event([{"index": 0, "delta": {}, "finish_reason": "stop"}])
    + event([], usage={"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2})
    + chunked("[DONE]")
    + b"0\r\n\r\n"
)


def expected_text(tokens: int) -> str:
    return "".join(WORDS[number % len(WORDS)] for number in range(tokens))


def time_of_day() -> bytes:
    delta = {"content": f"{time.time():.4f} "}
    return event([{"index": 0, "delta": delta, "finish_reason": None}])


async def main(port: int, tokens: int, gap: float, tells_time: bool) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clock = asyncio.get_running_loop().time
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                writer.write(HEAD)
                start = clock()
                for number in range(tokens):
                    writer.write(time_of_day() if tells_time else TOKENS[number % len(TOKENS)])
                    await asyncio.sleep(start + (number + 1) * gap - clock())
                writer.write(END)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    tls = None
    if certificate := os.environ.get("MODEL_CERTIFICATE"):
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
    server = await asyncio.start_server(answer, "127.0.0.1", port, backlog=2048, ssl=tls)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), "clock" in sys.argv))
