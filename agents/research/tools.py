"""The research tools. What they find is numbered within the turn, and cited by that number."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, Literal
from urllib.parse import urldefrag

from pydantic import BaseModel, Field

from access.caller import Caller
from access.db import in_database
from agents.events import PageOpened, Searching
from agents.models import IntranetHost
from agents.own_tools import own_tool
from agents.research import charts
from agents.research.pages import Page, read_page
from agents.research.search import Hit, search
from agents.turn import LiveTurn
from history.citations import Source
from skills.tools import BadArguments, Notice, Tool, ToolError

HITS = {"short": 3, "medium": 5, "long": 7}
MAX_QUERIES = 8
MAX_VIEW_CHARS = 20_000
MAX_PAGES = 30
MATCHES_SHOWN = 20
EXCERPT_CHARS = 500
HOSTED_CHART = "generate_chart"

_LINK = re.compile(r"【:(\d+)†([^†】]*)")
_NOT_A_MARKER = str.maketrans({"【": "〖", "】": "〗", "†": " ", "\n": " "})


@dataclass
class _Opened:
    number: int
    page: asyncio.Task[Page]
    next_line: int = 0


@dataclass
class _Browser:
    calls: Iterator[int] = field(default_factory=count)
    charts: Iterator[int] = field(default_factory=count)
    pages: dict[str, _Opened] = field(default_factory=dict)
    current: _Opened | None = None


def _register(turn: LiveTurn, source: Source) -> str:
    turn.sources[source.id] = source
    return f"【{source.id}†{source.title.translate(_NOT_A_MARKER)[:120]}†{source.host}】"


class Query(BaseModel):
    q: str = Field(min_length=1, max_length=500)
    recency: int | None = Field(None, ge=0, le=36_500, description="Only the last so many days.")
    domains: list[str] | None = Field(None, max_length=10, description="Only these sites.")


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
        browser.pages[url] = _Opened(next(browser.calls), asyncio.create_task(_fetch(url)))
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
    page = await opened.page
    browser.current = opened
    browser.pages.setdefault(urldefrag(page.url).url, opened)
    total = len(page.lines)
    if find:
        needle = find.casefold()
        matches = [n for n in range(max(loc, 0), total) if needle in page.lines[n].casefold()]
        near = {n + step for n in matches[:MATCHES_SHOWN] for step in (-1, 0, 1)}
        lines = _view(turn, opened, page, sorted(n for n in near if 0 <= n < total))
        extent = f"{len(matches)} lines of {total} hold the text"
    else:
        start = loc if loc >= 0 else 0 if id else opened.next_line
        if start >= total:
            raise BadArguments(f"That is past the end: the page has {total} lines.")
        end = min(total, start + (num_lines if num_lines > 0 else 100))
        lines = _view(turn, opened, page, range(start, end))
        opened.next_line = start + len(lines)
        extent = f"viewing lines [{start} - {opened.next_line - 1}] of {total}"
    excerpt = re.sub(r"【:\d+†([^†】]*)[^】]*】", r"\1", " ".join(page.lines[:10]))[:EXCERPT_CHARS]
    heading = _register(turn, Source(f"{opened.number}:0", page.title, page.url, excerpt))
    return "\n".join([f"# {heading}", f"**{extent}**", "```", *lines, "```"])


def _view(turn: LiveTurn, opened: _Opened, page: Page, numbers: list[int] | range) -> list[str]:
    """Only a link that the model has been shown can be cited or opened."""

    def link(match: re.Match[str]) -> str:
        source = Source(f"{opened.number}:{match[1]}", match[2], page.links[int(match[1]) - 1])
        turn.sources[source.id] = source
        return f"【{source.id}†{source.title}"

    lines, room = [], MAX_VIEW_CHARS
    for number in numbers:
        if room <= 0:
            break
        lines.append(f"L{number}: {_LINK.sub(link, page.lines[number])}")
        room -= len(lines[-1])
    return lines


class Series(BaseModel):
    name: str = ""
    values: list[float] = Field(description="One for each label.")


def _cite_chart(turn: LiveTurn, title: str, drawing: str) -> str:
    key = f"{next(turn.state(_Browser).charts)}†chart"
    turn.sources[key] = Source(key, title or "chart", drawing=drawing)
    return f"Write 【{key}】 on a line of its own where the chart should appear."


@own_tool("chart")
async def chart(
    turn: LiveTurn,
    type: Literal["bar", "line", "pie"],
    title: str,
    labels: list[Annotated[str, Field(coerce_numbers_to_str=True)]],
    series: list[Series],
    unit: str = "",
) -> str:
    """Draw a chart of figures that you have found. A pie takes one series."""
    drawing = charts.draw(type, title, labels, [(s.name, s.values) for s in series], unit)
    return _cite_chart(turn, title, drawing)


class HostedChart(Tool):
    """GenOS's chart tool. Its HTML goes to the customer, and the model gets only a marker."""

    def __init__(self, hosted: Tool, turn: LiveTurn) -> None:
        self._hosted, self._turn = hosted, turn
        self.name, self.description, self.origin = hosted.name, hosted.description, hosted.origin
        self.parameters, self.read_only = hosted.parameters, hosted.read_only

    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._hosted.normalise(arguments)

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Any:
        result = await self._hosted.run(arguments, caller)
        html = result[0] if isinstance(result, list) and result else result
        if not (isinstance(html, str) and "<iframe" in html):
            return result
        data = arguments.get("data_json")
        title = re.search(r"""["']title["']\s*:\s*["']([^"']*)""", str(data))
        return _cite_chart(self._turn, title[1] if title else "", html)
