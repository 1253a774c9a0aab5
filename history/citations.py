"""An answer's sources. A stored answer cites them by marker, such as 【0:1】 or 【0†chart】."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from urllib.parse import quote, urlsplit

import msgspec
from django.conf import settings
from django.core import signing

_MARKER = re.compile(r"【(\d+†chart|\d+:\d+(?:, \d+:\d+)*)】")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|]")
_KOREAN_HOST = re.compile(r"[가-힣a-z0-9.-]+")
CHART_LINKS = signing.Signer(salt="history.charts")


@dataclass(frozen=True, slots=True)
class Source:
    """A page, by its URL, or a chart, as SVG or as the HTML that GenOS's tool made."""

    id: str
    title: str
    url: str = ""
    excerpt: str = ""
    drawing: str = ""

    @property
    def host(self) -> str:
        """Other scripts stay as `xn--`, since their letters can pass for Latin ones."""
        host = (urlsplit(self.url).hostname or "").removeprefix("www.")
        with suppress(UnicodeError):
            if _KOREAN_HOST.fullmatch(readable := host.encode().decode("idna")):
                return readable
        return host

    @property
    def is_svg(self) -> bool:
        return self.drawing.startswith("<svg")

    def link(self, turn_id: int, site: str = "") -> str:
        """Safe as it is in an HTML attribute and in Markdown."""
        if not self.drawing:
            return quote(self.url, safe="%/:?#[]@!$&*+,;=")
        token = CHART_LINKS.sign(f"{turn_id}-{self.id.removesuffix('†chart')}")
        return f"{settings.PUBLIC_URL or site}/charts/{token}"

    def iframe(self) -> str:
        """A chart for GenOS's chat, whose browser may have no way to reach us."""
        if not self.is_svg:
            return self.drawing
        page = escape(f'<body style="margin:0">{self.drawing}</body>')
        style = "width:100%;max-width:720px;aspect-ratio:16/10;border:0"
        title = escape(self.title)
        return f'<iframe sandbox title="{title}" style="{style}" srcdoc="{page}"></iframe>'


def stored_sources(stored: str) -> dict[str, Source]:
    """From `Turn.sources`."""
    sources = msgspec.json.decode(stored, type=list[Source]) if stored else []
    return {source.id: source for source in sources}


def marker(sources: Sequence[Source]) -> str:
    return f"【{', '.join(source.id for source in sources)}】"


def pieces(answer: str, sources: Mapping[str, Source]) -> Iterator[str | list[Source]]:
    """A stored answer as its text and its citations."""
    done = 0
    for match in _MARKER.finditer(answer):
        ids = match[1].split(", ")
        if all(each in sources for each in ids):
            yield answer[done : match.start()]
            yield [sources[each] for each in ids]
            done = match.end()
    yield answer[done:]


def markdown_links(sources: Sequence[Source], turn_id: int, site: str = "") -> str:
    def link(source: Source) -> str:
        label = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", source.host or " ".join(source.title.split()))
        text = f"[{label}]({source.link(turn_id, site)})"
        # The space keeps a "!" before the citation from making it an image. A line break
        # would end the table or list that it stands in.
        return f" !{text}" if source.is_svg else f" {text}"

    return "".join(map(link, sources))


def with_links(answer: str, sources: Mapping[str, Source], turn_id: int, site: str = "") -> str:
    if not sources:
        return answer
    return "".join(
        piece if isinstance(piece, str) else markdown_links(piece, turn_id, site)
        for piece in pieces(answer, sources)
    )
