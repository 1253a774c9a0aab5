"""Downloads from addresses that a model, and so any page it has read, may have chosen."""

import asyncio
import socket
from collections.abc import Collection
from dataclasses import dataclass

import aiohttp
from django.conf import settings
from yarl import URL

from agents.research.addresses import is_allowed, is_public, web_url
from skills.tools import BadArguments, ToolError

HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; skilldesk)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Language": "ko,en;q=0.8",
}
REDIRECTS = (301, 302, 303, 307, 308)
LONGEST_HEADER = 65_536  # Content security policies outgrow aiohttp's 8 KB.

BAD_URL = "Only a full http or https URL, with no user name or password in it, can be opened."
NOT_PUBLIC = "That address is not on the public internet, and no admin has allowed its host."


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    body: bytes
    media_type: str
    charset: str
    filename: str


class _Guard:
    """Makes the sockets of one request. By now a name is resolved, and cannot change its answer."""

    def __init__(self, *, trusts_host: bool) -> None:
        self.trusts_host = trusts_host
        self.opened = self.refused = False

    def __call__(self, info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = info
        if not (self.trusts_host or is_public(str(address[0]))):
            self.refused = True
            raise PermissionError(NOT_PUBLIC)  # aiohttp goes on to the name's next address.
        self.opened = True
        return socket.socket(family, kind, protocol)


async def fetch(url: str, *, allowed_hosts: Collection[str]) -> Download:
    target = web_url(url)
    if not target:
        raise BadArguments(BAD_URL)
    # Some sites set a cookie and redirect to see it come back. It lasts for this fetch alone.
    cookies = aiohttp.CookieJar(quote_cookie=False)
    try:
        async with asyncio.timeout(settings.FETCH_SECONDS):
            for _ in range(settings.MAX_REDIRECTS + 1):
                outcome = await _get(target, cookies, allowed_hosts)
                if isinstance(outcome, Download):
                    return outcome
                target = outcome
    except TimeoutError:
        message = f"The page took longer than {settings.FETCH_SECONDS:g} s (FETCH_SECONDS)."
        raise ToolError("T504", message) from None
    message = f"The page redirects more than {settings.MAX_REDIRECTS} times (MAX_REDIRECTS)."
    raise ToolError("T502", message)


async def _get(
    url: URL, cookies: aiohttp.CookieJar, allowed_hosts: Collection[str]
) -> Download | URL:
    """The page, or where it redirects to."""
    guard = _Guard(trusts_host=is_allowed(url, allowed_hosts))
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=guard),
        cookie_jar=cookies,
        headers=HEADERS,
        max_field_size=LONGEST_HEADER,
        timeout=aiohttp.ClientTimeout(),
        trust_env=False,  # A proxy would connect on our behalf, past the guard.
    )
    try:
        async with session, session.get(url, allow_redirects=False) as response:
            return await _receive(url, response)
    except (aiohttp.InvalidURL, UnicodeError):
        raise BadArguments(BAD_URL) from None
    except aiohttp.ClientConnectorDNSError:
        raise ToolError("T404", "No site has that host name.") from None
    except aiohttp.ClientSSLError:
        raise ToolError("T502", "The site's certificate or encryption is not valid.") from None
    except (aiohttp.ClientError, OSError):
        if guard.refused and not guard.opened:
            raise ToolError("T403", NOT_PUBLIC) from None
        raise ToolError("T502", "The site could not be reached, or broke off its reply.") from None


async def _receive(url: URL, response: aiohttp.ClientResponse) -> Download | URL:
    if response.status in REDIRECTS and "Location" in response.headers:
        if target := web_url(response.headers["Location"], str(url)):
            return target
        raise ToolError("T403", f"The page redirects to what cannot be opened. {BAD_URL}")
    if response.status >= 300:
        code = "T404" if response.status in (404, 410) else "T502"
        raise ToolError(code, f"The site answered with HTTP {response.status}. Try another source.")
    disposition = response.content_disposition
    return Download(
        url=str(url),
        body=await read_body(response),
        media_type=response.content_type,
        charset=response.charset or "",
        filename=(disposition and disposition.filename) or url.raw_name,
    )


async def read_body(response: aiohttp.ClientResponse) -> bytes:
    """aiohttp unpacks a piece at a time, so a small bomb stops at the limit too."""
    limit = settings.MAX_PAGE_BYTES
    too_large = ToolError("T413", f"The page is larger than {limit:,} bytes (MAX_PAGE_BYTES).")
    if (response.content_length or 0) > limit:
        raise too_large
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > limit:
            raise too_large
    return bytes(body)
