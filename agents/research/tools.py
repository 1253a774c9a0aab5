"""`search` and `open`. What they find is numbered within the turn, and cited by that number."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, Literal
from urllib.parse import urldefrag

from pydantic import BaseModel, Field, field_validator

from access.db import in_database
from agents.events import PageOpened, Searching
from agents.models import IntranetHost
from agents.own_tools import own_tool
from agents.research.pages import Page, read_page
from agents.research.search import Hit, search
from agents.turn import LiveTurn
from history.citations import Source
from skills.tools import BadArguments, Notice, ToolError

HITS = {"short": 3, "medium": 5, "long": 7}
MAX_QUERIES = 8
MAX_VIEW_CHARS = 20_000
MAX_PAGES = 30
MATCHES_SHOWN = 20
EXCERPT_CHARS = 500

_LINK = re.compile(r"【:(\d+)†([^†】]*)†([^】]*)】")
_NOT_A_MARKER = str.maketrans({"【": "〖", "】": "〗", "†": " ", "\n": " "})


@dataclass
class _Opened:
    number: int
    page: asyncio.Task[Page]
    next_line: int = 0


@dataclass
class _Browser:
    calls: Iterator[int] = field(default_factory=count)
    pages: dict[str, _Opened] = field(default_factory=dict)
    current: _Opened | None = None


def _register(turn: LiveTurn, source: Source) -> str:
    turn.sources[source.id] = source
    return f"【{source.id}†{source.title.translate(_NOT_A_MARKER)[:120]}†{source.host}】"


class Query(BaseModel):
    q: str = Field(min_length=1, max_length=500)
    recency: int | None = Field(None, ge=0, le=36_500, description="Only the last so many days.")
    domains: list[str] | None = Field(None, max_length=10, description="Only these sites.")

    @field_validator("recency", "domains", mode="before")
    @classmethod
    def _blank_is_absent(cls, given: Any) -> Any:
        return None if given == "" else given


@own_tool("search")
async def search_the_web(
    turn: LiveTurn,
    search_query: Annotated[list[Query], Field(min_length=1, max_length=MAX_QUERIES)],
    response_length: Literal["short", "medium", "long"] = "medium",
) -> str | Notice:
    """Search the web. Give several queries at once rather than one after another."""
    number = next(turn.state(_Browser).calls)
    turn.feed.add(Searching([query.q for query in search_query]))

    async def ask(query: Query) -> list[Hit] | ToolError:
        narrowed = {"recency_days": query.recency or None, "domains": query.domains or ()}
        try:
            return await search(query.q, count=HITS[response_length], **narrowed)  # type: ignore[arg-type]
        except ToolError as error:
            return error

    found = await asyncio.gather(*map(ask, search_query))
    lines, marks = [], dict[str, str]()
    for query, hits in zip(search_query, found, strict=True):
        lines.append(f"Results for: {query.q}")
        if isinstance(hits, ToolError) or not hits:
            lines.append(hits.message if isinstance(hits, ToolError) else "No results.")
            continue
        for hit in hits:
            if hit.url not in marks:
                source = Source(f"{number}:{len(marks)}", hit.title, hit.url, hit.snippet)
                marks[hit.url] = _register(turn, source)
            about = " — ".join(filter(None, [hit.date, hit.snippet])).translate(_NOT_A_MARKER)
            lines.append(f"- {marks[hit.url]}: {about}")
    if marks:
        return "\n".join(lines)
    for hits in found:
        if isinstance(hits, ToolError):
            raise hits
    return Notice("empty", "No results. Try other words, or drop recency and domains.")


async def _fetch(url: str) -> Page:
    hosts: list[str] = await in_database(list, IntranetHost.objects.values_list("name", flat=True))
    return await read_page(url, allowed_hosts=hosts)


def _visit(turn: LiveTurn, target: str) -> _Opened:
    """Each page is fetched once a turn, and keeps its number."""
    browser = turn.state(_Browser)
    if not target:
        if browser.current is None:
            raise BadArguments("No page is open. Give an id or a URL.")
        return browser.current
    known = turn.sources.get(target.strip("【】 ").partition("†")[0])
    url = known.url if known else target.strip()
    if not re.match("https?://", url, re.IGNORECASE):
        raise BadArguments("Give an id that a tool returned in this turn, or an http(s) URL.")
    if (url := url.partition("#")[0]) not in browser.pages:
        if len(browser.pages) >= MAX_PAGES:
            raise ToolError("T429", "No more pages can be opened. Answer from what you have.")
        turn.feed.add(PageOpened(url))
        fetching = asyncio.create_task(_fetch(url))
        # It outlives a call that times out, so that the next can still get the page.
        turn.feed.ended.add_done_callback(lambda _end: fetching.cancel() or fetching.exception())
        browser.pages[url] = _Opened(next(browser.calls), fetching)
    return browser.pages[url]


@own_tool("open")
async def open_page(
    turn: LiveTurn,
    id: Annotated[
        str, Field(max_length=4000, description="An id such as 0:2, or a URL. None: the last page.")
    ] = "",
    loc: Annotated[int, Field(description="The first line to show. -1 reads on.")] = -1,
    num_lines: Annotated[int, Field(ge=-1)] = 100,
    find: Annotated[str, Field(description="Show the lines that hold this text instead.")] = "",
) -> str:
    """Read a search result, a link in a page or a URL; scroll it, or find text in it."""
    opened, browser = _visit(turn, id), turn.state(_Browser)
    page = await asyncio.shield(opened.page)
    browser.current = opened
    browser.pages.setdefault(urldefrag(page.url).url, opened)
    total = len(page.lines)
    if find:
        matches = await asyncio.to_thread(_lines_holding, find, page.lines, max(loc, 0))
        near = {n + step for n in matches[:MATCHES_SHOWN] for step in (-1, 0, 1)}
        lines = _view(turn, opened, page, sorted(n for n in near if 0 <= n < total))
        extent = f"{len(matches)} lines of {total} hold the text"
        if loc > 0:
            extent += f", from line {loc} on"
        if len(matches) > MATCHES_SHOWN:
            extent += f". For more, find again with loc {matches[MATCHES_SHOWN]}"
    else:
        start = loc if loc >= 0 else opened.next_line % total if id else opened.next_line
        if start >= total:
            raise BadArguments(f"That is past the end: the page has {total} lines.")
        end = min(total, start + (num_lines if num_lines > 0 else 100))
        lines = _view(turn, opened, page, range(start, end))
        opened.next_line = start + len(lines)
        extent = f"viewing lines [{start} - {opened.next_line - 1}] of {total}"
    excerpt = _without_marks(" ".join(page.lines[:10]))[:EXCERPT_CHARS]
    heading = _register(turn, Source(f"{opened.number}:0", page.title, page.url, excerpt))
    return "\n".join([f"# {heading}", f"**{extent}**", "```", *lines, "```"])


def _without_marks(line: str) -> str:
    return _LINK.sub(r"\2", line)


def _lines_holding(text: str, lines: list[str], start: int) -> list[int]:
    """As a reader sees it: the text can run over a link's edge, or on into the next line."""

    def squeezed(line: str) -> str:
        return "".join(_without_marks(line).casefold().split())

    needle, plain = squeezed(text), list(map(squeezed, lines))
    found = (("".join(plain[n : n + 3]).find(needle), n) for n in range(start, len(plain)))
    return [n for place, n in found if 0 <= place < len(plain[n])]


def _view(turn: LiveTurn, opened: _Opened, page: Page, numbers: list[int] | range) -> list[str]:
    """Only a link that the model has been shown can be cited or opened."""

    def link(match: re.Match[str]) -> str:
        source = Source(f"{opened.number}:{match[1]}", match[2], page.links[int(match[1]) - 1])
        turn.sources[source.id] = source
        return f"【{source.id}†{source.title}†{match[3]}】"

    lines, room = [], MAX_VIEW_CHARS
    for number in numbers:
        if room <= 0:
            break
        lines.append(f"L{number}: {_LINK.sub(link, page.lines[number])}")
        room -= len(lines[-1])
    return lines
