"""Web search, through searchapi.io when it has a key and through SearXNG otherwise."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import aiohttp
from django.conf import settings
from django.utils import timezone
from yarl import URL

from agents.research.addresses import web_url
from agents.research.fetch import read_body
from skills.tools import BadArguments, ToolError

logger = logging.getLogger(__name__)

NOT_CONFIGURED = "Web search is not set up. An admin must set SEARCHAPI_KEY or SEARXNG_URL."
BAD_KEY = "The search service refused this server's key. An admin must check SEARCHAPI_KEY."
QUOTA_SPENT = "The search quota is spent. Do not search again; say so, and use what you have."
OUTAGE = "The search service is not answering properly. This does not mean that nothing was found."
JSON_OFF = "SearXNG refused the request. An admin must add json to its search.formats."

HANGUL = re.compile(r"[ㄱ-ㅣ가-힣]")
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
SEARXNG_COMMAND = re.compile(r"(?<!\S)[!:<]+")
SEARXNG_RANGES = {"day": 1, "week": 7, "month": 31, "year": 366}
LONGEST_RECENCY_DAYS = 36_500


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    date: str  # as the service words it, or empty


async def search(
    query: str, *, recency_days: int | None, domains: Sequence[str], count: int
) -> list[Hit]:
    if not (settings.SEARCHAPI_KEY or settings.SEARXNG_URL):
        raise ToolError("T503", NOT_CONFIGURED)
    if not re.search(r"\w", query):
        raise BadArguments("The query has no words to search for.")
    if recency_days is not None and recency_days < 0:
        raise BadArguments("Recency is a number of days, and cannot be negative.")
    sites = [_site(domain) for domain in domains if domain.strip()]
    if sites:
        query += " " + " OR ".join(f"site:{site}" for site in sites)

    ask = _ask_searchapi if settings.SEARCHAPI_KEY else _ask_searxng
    hits: dict[str, Hit] = {}
    for hit in await ask(query, recency_days):
        # Some of SearXNG's engines ignore `site:`.
        if not sites or any(_is_on(site, hit.url) for site in sites):
            hits.setdefault(hit.url, hit)
    return list(hits.values())[:count]


async def _ask_searchapi(query: str, days: int | None) -> list[Hit]:
    # Without `resolved`, links past the first few are Google's own opaque redirects.
    options = {"engine": "google", "q": query, "link": "resolved"}
    if HANGUL.search(query):
        options |= {"gl": "kr", "hl": "ko"}
    if days is not None:
        options["time_period_min"] = f"{_first_day(days):%m/%d/%Y}"
    key = {"Authorization": f"Bearer {settings.SEARCHAPI_KEY}"}
    status, reply = await _get(settings.SEARCHAPI_URL, options, key)

    if status in (200, 400) and "return any results" in str(reply.get("error")):
        return []
    if status == 401:
        raise ToolError("T503", BAD_KEY)
    if status == 429:
        raise ToolError("T429", QUOTA_SPENT)
    if status != 200 or not reply or reply.get("error"):
        raise _outage(f"status {status}")
    return _hits(reply.get("organic_results"), "link", "snippet", "date")


async def _ask_searxng(query: str, days: int | None) -> list[Hit]:
    options = {"q": SEARXNG_COMMAND.sub("", query), "format": "json"}
    if HANGUL.search(query):
        options["language"] = "ko-KR"
    if days is not None and (fits := [name for name, n in SEARXNG_RANGES.items() if days <= n]):
        options["time_range"] = fits[0]
    endpoint = settings.SEARXNG_URL.rstrip("/").removesuffix("/search") + "/search"
    status, reply = await _get(endpoint, options, {})

    if status == 403:
        raise ToolError("T503", JSON_OFF)
    if status == 429:
        raise ToolError("T429", QUOTA_SPENT)
    if status != 200 or "results" not in reply:
        raise _outage(f"status {status}")
    if not reply["results"] and reply.get("unresponsive_engines"):
        raise _outage("unresponsive engines")
    hits = _hits(reply["results"], "url", "content", "publishedDate")
    # Its ranges are coarse, so hits with a known (ISO) date are held to the exact one.
    oldest = "" if days is None else _first_day(days).isoformat()
    return [hit for hit in hits if not hit.date or hit.date >= oldest]


async def _get(
    url: str, options: dict[str, str], headers: dict[str, str]
) -> tuple[int, dict[str, Any]]:
    """The status, and the JSON object in the reply or an empty one."""
    timeout = aiohttp.ClientTimeout(total=settings.FETCH_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.get(url, params=options, headers=headers, allow_redirects=False) as response,
        ):
            body = await read_body(response)
    except (aiohttp.ClientError, OSError, ValueError, ToolError) as error:
        raise _outage(type(error).__name__) from None
    try:
        # Not msgspec, which refuses the whole reply when one snippet ends in half an emoji.
        reply = json.loads(body)
    except ValueError:
        reply = None
    return response.status, reply if isinstance(reply, dict) else {}


def _outage(cause: str) -> ToolError:
    logger.warning("Web search failed: %s", cause)
    return ToolError("T502", OUTAGE)


def _hits(results: Any, url_key: str, snippet_key: str, date_key: str) -> list[Hit]:
    return [
        Hit(
            url=str(url),
            title=_text(result.get("title")) or url.raw_host or "",
            snippet=_text(result.get(snippet_key)),
            date=re.sub(r"(?<=\d)T\d\d:.*", "", _text(result.get(date_key))),
        )
        for result in (results if isinstance(results, list) else [])
        if isinstance(result, dict) and (url := web_url(_text(result.get(url_key))))
    ]


def _text(value: Any) -> str:
    return " ".join(UNSTORABLE.sub("", value).split()) if isinstance(value, str) else ""


def _first_day(days: int) -> date:
    return timezone.localdate() - timedelta(days=min(days, LONGEST_RECENCY_DAYS))


def _site(domain: str) -> str:
    """Models also write a domain as `https://www.bok.or.kr/`, `site:bok.or.kr` or `*.go.kr`."""
    name = domain.strip().removeprefix("site:").lstrip("*.")
    url = web_url(name if "://" in name else f"https://{name}")
    if not url or not url.raw_host:
        raise BadArguments("Each domain must be a host name, such as bok.or.kr.")
    return url.raw_host.removeprefix("www.")


def _is_on(site: str, url: str) -> bool:
    return f".{URL(url).raw_host}".endswith(f".{site}")
