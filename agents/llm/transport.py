"""The SDK's requests over aiohttp, with the response body read at our own pace.

Waking up for each token is most of what relaying costs. Since tokens leave in frames anyway,
we let the kernel gather them between frames and read them in one go.
"""

import platform
import re
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache
from socket import SO_RCVLOWAT, SOL_SOCKET
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from agents.beat import next_beat

CONNECT_SECONDS = 10
GATHERED_BYTES = 16 * 1024  # A model that sends this much in a frame is not held back.
# Elsewhere, lowering a socket's low-water mark does not wake its reader.
CAN_GATHER = sys.platform == "linux" and (
    [int(number) for number in re.findall(r"\d+", platform.release())[:2]] >= [4, 18]
)


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._connection = response.connection and response.connection.transport
        self._is_resting = False
        self.read = response.content.readany

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self.read():
            yield piece

    def rest(self) -> None:
        """Leave what arrives in the kernel until the next beat, or until the peer closes.

        Pausing the transport would not do: under TLS the event loop would read on, and drop
        what it held if the peer reset.
        """
        if CAN_GATHER and not self._is_resting and self._response.connection:
            self._is_resting = True
            self._wake_at(GATHERED_BYTES)
            next_beat().reads.append(self._resume)

    def _resume(self) -> None:
        if self._is_resting:
            self._is_resting = False
            self._wake_at(1)

    def _wake_at(self, size: int) -> None:
        if self._connection and not self._connection.is_closing():
            with suppress(OSError):  # It has just closed.
                self._connection.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_RCVLOWAT, size)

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
                proxy=_proxy_for(request.url.scheme, request.url.netloc.decode()),
            )
        # These two quote the proxy's address, with its password.
        except aiohttp.ClientResponseError as error:
            raise httpx2.ConnectError(f"{type(error).__name__}, HTTP {error.status}") from None
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise httpx2.ConnectError("The model's or the proxy's URL is not valid.") from None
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
    proxy = getproxies().get(scheme) or getproxies().get("all")
    if not proxy or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
