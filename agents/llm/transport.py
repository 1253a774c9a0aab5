"""The SDK's requests over aiohttp, with the response body read at our own pace.

Waking up for each token is most of what relaying costs. Since tokens leave in frames anyway,
we let the kernel gather them between frames and read them in one go.
"""

import asyncio
from collections.abc import AsyncIterator
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from agents.beat import on_next_beat

CONNECT_SECONDS = 10


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._is_plain = response.url.scheme == "http"
        self._paused: asyncio.Transport | None = None
        self.read = response.content.readany

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self.read():
            yield piece

    def rest(self) -> None:
        """Leave what arrives in the kernel until the next beat."""
        connection = self._response.connection
        socket = connection and connection.transport
        # TLS is read ahead by the event loop, which drops what it holds if the peer resets.
        if socket and self._is_plain and socket.is_reading():
            socket.pause_reading()
            self._paused = socket
            on_next_beat(self._resume)

    def _resume(self) -> None:
        if self._paused and not self._paused.is_closing():
            self._paused.resume_reading()
        self._paused = None

    async def aclose(self) -> None:
        self._resume()
        self._response.release()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self._session.post(
                str(request.url),
                headers=request.headers.multi_items(),
                data=request.content,
                allow_redirects=False,
                proxy=_proxy_for(request.url.scheme, request.url.host),
            )
        except aiohttp.ClientError as error:
            raise httpx2.ConnectError(str(error)) from None
        # aiohttp has undone any compression.
        headers = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        body = Body(response)
        return httpx2.Response(
            response.status, headers=headers, stream=body, extensions={"body": body}
        )

    async def aclose(self) -> None:
        await self._session.close()


@lru_cache(maxsize=64)
def _proxy_for(scheme: str, host: str) -> str | None:
    return None if proxy_bypass(host) else getproxies().get(scheme)
