"""Daphne, with what it lacks: caps on what it holds, cheap frames and a graceful stop.

Importing this module installs Twisted's reactor, so only `serve` does.
"""

import asyncio
import math
import os
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

if sys.platform != "win32":
    import uvloop

    # Before Daphne is imported, since that is when it makes its loop.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())

from daphne.http_protocol import WebRequest
from daphne.server import Server, twisted_loop
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings
from twisted.internet.defer import Deferred

# Twisted's default of 50 makes a burst of callers wait a second for TCP to retry.
BACKLOG = 2048
SOCKET_QUEUE_BYTES = 128 * 1024
UNSENT_BYTES = 64 * 1024
STALL_SECONDS = 20
TAIL_BYTES = 4096


def _queued(transport: Any) -> int:
    return int(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)


class _Request(WebRequest):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Django parses forms. Twisted would do it too, on the event loop.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def handleContentChunk(self, data: bytes) -> None:
        """Daphne holds a whole body in memory, so what is past the limit is dropped here.

        Django then refuses the request for its length. Its end is kept, since a field there can
        say what form the refusal must take.
        """
        room = settings.MAX_REQUEST_BYTES + TAIL_BYTES - self.content.tell()
        self.content.write(data[:room])
        if len(data) > room:
            self.content.seek(-TAIL_BYTES, os.SEEK_END)
            tail = (self.content.read() + data[room:])[-TAIL_BYTES:]
            self.content.seek(-TAIL_BYTES, os.SEEK_END)
            self.content.write(tail)

    def __repr__(self) -> str:
        """Daphne logs it, and Twisted's would show the query."""
        return f"<request {id(self):#x}>"

    def write_at_once(self, message: dict[str, Any]) -> bool:
        """Write a stream's frame straight to an idle socket, if that is what this is.

        Twisted would queue it and poll for a socket that is all but always writable.
        """
        transport, body = self.transport, message.get("body", b"")
        is_frame = body and message.get("more_body") and self.chunked and not self.finished
        if not (is_frame and transport and transport.connected) or _queued(transport):
            return False
        data = b"%x\r\n%s\r\n" % (len(body), body)
        sent = transport.writeSomeData(data)
        # After an error, Twisted's own write meets it again and closes the connection.
        if sent != len(data):
            transport.write(data[sent:] if isinstance(sent, int) else data)
        return True


class _Socket(WebSocketProtocol):
    _unread = 0

    def onMessage(self, payload: bytes, isBinary: bool) -> None:
        """Daphne would queue without end for a client that sends faster than it is served."""
        self._unread = 0 if self.application_queue.empty() else self._unread
        was_full = self._unread > SOCKET_QUEUE_BYTES
        self._unread += len(payload) + 200  # A message takes room besides its text.
        super().onMessage(payload, isBinary)
        if self._unread > SOCKET_QUEUE_BYTES and not was_full:
            self.transport.pauseProducing()
            self._resume_once_served()

    def _resume_once_served(self) -> None:
        if self.application_queue.empty():
            self.transport.resumeProducing()
        elif self.transport.connected:
            twisted_loop.call_later(0.02, self._resume_once_served)


class GracefulServer(Server):
    def __init__(
        self,
        application: Any,
        *,
        host: str,
        port: int,
        on_listening: Callable[[int], None],
        on_running: Callable[[], None],
        before_stop: Callable[[], Awaitable[None]],
    ) -> None:
        interface = host.strip("[]").replace(":", r"\:")
        endpoint = f"tcp:port={port}:interface={interface}:backlog={BACKLOG}"
        super().__init__(
            application,
            [endpoint],
            request_buffer_size=64 * 1024,
            websocket_max_message_size=settings.MAX_REQUEST_BYTES,
            websocket_max_frame_size=settings.MAX_REQUEST_BYTES,
        )
        self._on_listening, self._before_stop = on_listening, before_stop
        twisted_loop.call_soon(on_running)
        self._port: Any = None
        self.failure = ""

    def listen_success(self, port: Any) -> None:
        self._port = port
        # Or the kernel takes megabytes, and our queue stands still while a slow reader drains them.
        if option := getattr(socket, "TCP_NOTSENT_LOWAT", None):
            port.socket.setsockopt(socket.IPPROTO_TCP, option, UNSENT_BYTES)
        build = self.http_factory.buildProtocol

        def build_ours(address: Any) -> Any:
            protocol = build(address)
            protocol.requestFactory = _Request
            return protocol

        self.http_factory.buildProtocol = build_ours
        self.ws_factory.protocol = _Socket
        self.http_factory.log = lambda request: None  # Twisted formats a line for nobody.
        self._on_listening(port.getHost().port)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Daphne would queue without end for a caller who does not read. Here the sender waits."""
        if isinstance(protocol, _Request) and protocol.write_at_once(message):
            return
        is_socket = message["type"] == "websocket.send"
        if is_socket or message.get("more_body"):
            transport, least, deadline = protocol.transport, math.inf, 0.0
            while (
                transport
                and transport.connected
                and (queued := _queued(transport)) > SOCKET_QUEUE_BYTES
            ):
                if queued < least:
                    least, deadline = queued, time.monotonic() + STALL_SECONDS
                elif time.monotonic() > deadline:
                    transport.abortConnection()
                    return
                await asyncio.sleep(0.01)
        if not is_socket or protocol.state == protocol.STATE_OPEN:
            await super().handle_reply(protocol, message)

    def listen_error(self, failure: Any) -> None:
        self.failure = failure.getErrorMessage()
        self.stop()

    def kill_all_applications(self) -> Deferred[None]:
        """Daphne calls this on SIGTERM, and on its own would cut every stream."""
        return Deferred.fromFuture(asyncio.ensure_future(self._wind_down()))

    async def _wind_down(self) -> None:
        self._port.stopListening()
        await self._before_stop()
        await asyncio.sleep(0.05)  # Sockets send their turns' last lines.
        for protocol in self.connections:
            if isinstance(protocol, WebSocketProtocol) and protocol.state == protocol.STATE_OPEN:
                protocol.serverClose(4503)
        requests = [details.get("application_instance") for details in self.connections.values()]
        if unfinished := [task for task in requests if task and not task.done()]:
            await asyncio.wait(unfinished, timeout=2)
        await asyncio.sleep(0.05)  # Twisted writes the last frames on its next turn.
