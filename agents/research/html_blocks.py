"""HTML as blocks of text: a paragraph, a list item or a table's row each, with links marked."""

import re
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import quote

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, document_fromstring

from agents.research.addresses import web_url

MARK = re.compile(r"【(?P<index>\d+)†(?P<label>[^†]*)†(?P<host>[^】]*)】")
LABEL_CHARS = 100
ROW_CHARS = 1500
WIDEST_SPAN = 30
LITTLE_CHARS = 200
NEEDS_SCRIPTS = "[the page may show more with JavaScript, which is not run]"
CUT_SHORT = "[the rest of the page is nested too deeply to read]"

UNSEEN = ("title", "script", "style", "template", "svg", "select", "noframes")
BLOCKS = {
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div",
    "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "frame", "h1", "h2", "h3",
    "h4", "h5", "h6", "header", "hr", "iframe", "li", "main", "nav", "ol", "p", "pre", "section",
    "summary", "table", "td", "th", "tr", "ul",
}  # fmt: skip
STRUCK = ("del", "s", "strike")
HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
PREFIXES = {"li": "- ", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
# Whole names only: `readme` and `header` contain `ad` too.
FURNITURE_NAMES = {"ad", "ads", "adsbygoogle", "advertisement", "navigation", "gnb", "lnb"}
# libxml2 drops what follows these, and browsers do not.
EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
REFRESH = re.compile(r"[\d.][\s;,]++(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
ASKS_FOR_SCRIPTS = re.compile(r"javascript|자바\s?스크립트", re.IGNORECASE)


def own_brackets(text: str) -> str:
    """So that nothing in a page can pass for a link mark or a citation."""
    return text.replace("【", "〖").replace("】", "〗")


def as_label(text: str) -> str:
    """Fit to stand inside a mark."""
    return _squeeze(own_brackets(text).replace("†", "‡"))[: 2 * LABEL_CHARS]


class Outline:
    """`links` gives each URL the index that its marks carry."""

    def __init__(self, html: str, url: str, encoding: str) -> None:
        parser = HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
        source = EARLY_END.sub("", html).replace("\0", "") + "<p>"  # An empty one is an error.
        root = document_fromstring(source.encode(), parser)
        self.title = _squeeze(root.xpath("string(//title[not(ancestor::svg)])"))
        self.links: dict[str, int] = {}
        self._url, self._encoding = url, encoding
        self._base = str(web_url(root.xpath("string(//base/@href)"), url) or url)
        refresh = "string(//meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh']/@content)"
        forwards = REFRESH.search(root.xpath(refresh))

        has_scripts = root.find(".//script") is not None
        etree.strip_elements(root, *UNSEEN, with_tail=False)
        self.blocks = self._read(root, skips_furniture=True)
        if (length := _length(self.blocks)) < LITTLE_CHARS:
            whole = self._read(root, skips_furniture=False)
            # On an index page, the menu is the content.
            if _length(whole) > 2 * length:
                self.blocks = whole
        if has_scripts and 0 < _length(self.blocks) < LITTLE_CHARS:
            self.blocks.append(NEEDS_SCRIPTS)
        if forwards and (mark := self._mark(forwards[1], "this page forwards here")):
            self.blocks.append(mark)
        if any("depth" in error.message for error in parser.error_log):
            self.blocks.append(CUT_SHORT)

    def _read(self, root: HtmlElement, *, skips_furniture: bool) -> list[str]:
        self._skips_furniture = skips_furniture
        return list(filter(None, self._blocks(root)))

    def _blocks(self, root: HtmlElement) -> Iterator[str]:
        pieces: list[str] = []
        prefix, preformatted = "", 0
        spans: dict[HtmlElement, dict[int, tuple[int, str]]] = {}
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, node in walk:
            if node.tag in BLOCKS or (node is root and event == "end"):
                text, pieces = "".join(pieces), []
                if text.strip():
                    yield from text.splitlines() if preformatted else [prefix + _squeeze(text)]
                    prefix = ""
            if node.tag == "pre":
                preformatted += 1 if event == "start" else -1
            if event == "end":
                prefix = "" if node.tag in PREFIXES else prefix
                pieces.append(("~~" if node.tag in STRUCK else "") + own_brackets(node.tail or ""))
            elif self._is_skipped(node):
                walk.skip_subtree()
            elif node.tag == "tr" and _is_data(node):
                yield self._row(node, spans.setdefault(node.getparent(), {}))
                walk.skip_subtree()
            elif node.tag in ("frame", "iframe"):
                pieces.append(self._mark(node.get("src", ""), node.get("title") or "embedded page"))
                walk.skip_subtree()
            elif node.tag == "a" and (mark := self._mark(node.get("href", ""), _label(node))):
                pieces.append(mark)
                # A link around a whole card keeps its text, after the mark.
                if _is_within(node, LABEL_CHARS):
                    walk.skip_subtree()
                else:
                    pieces.append(" " + own_brackets(node.text or ""))
            else:
                prefix = _numbered(node) or PREFIXES.get(node.tag, prefix)
                pieces.append(_lead(node) + own_brackets(node.text or ""))

    def _row(self, row: HtmlElement, spans: dict[int, tuple[int, str]]) -> str:
        """A merged cell is repeated, so that each value stays under its heading.

        `spans` has, by column, the rows still covered by a cell above, and its text.
        """
        cells: list[str] = []
        own, last_covered = row.iterchildren("td", "th"), max(spans, default=-1)
        while True:
            rows_left, text = spans.pop(len(cells), (0, ""))
            width = 1
            if not rows_left:
                if (cell := next(own, None)) is not None:
                    text = " ".join(self._blocks(cell))
                    rows_left = _span(cell, "rowspan")
                    width = min(_span(cell, "colspan"), WIDEST_SPAN)
                elif len(cells) > last_covered:
                    return f"| {' | '.join(cells)} |" if any(cells) else ""
            repeated = text if len(text) <= LABEL_CHARS else "(same)"
            for copy in range(width):
                if rows_left > 1:
                    spans[len(cells)] = (rows_left - 1, repeated)
                cells.append(repeated if copy else text)

    def _mark(self, href: str, label: str) -> str:
        # Browsers send a query in the page's encoding, and older boards read no other.
        path, mark, query = href.partition("?")
        query = NOT_ASCII.sub(
            lambda run: quote(run[0].encode(self._encoding, "xmlcharrefreplace")), query
        )
        href = path + mark + query
        url = web_url(href, self._base) if href.strip()[:1] not in ("", "#") else None
        if not url or str(url) == self._url:
            return ""
        index = self.links.setdefault(str(url), len(self.links))
        return f"【{index}†{as_label(label) or 'link'}†{url.raw_host}】"

    def _is_skipped(self, node: HtmlElement) -> bool:
        if node.tag == "noscript":
            return bool(ASKS_FOR_SCRIPTS.search(node.text_content())) or _is_within(node, 0)
        if not self._skips_furniture:
            return False
        if node.tag in ("aside", "footer"):
            return next(node.iterancestors("article", "main"), None) is None
        names = " ".join(node.get(name, "") for name in ("id", "class", "role")).lower().split()
        return node.tag == "nav" or not FURNITURE_NAMES.isdisjoint(names)


def _lead(node: HtmlElement) -> str:
    """What an element tells a reader besides its text."""
    if node.tag == "img":
        return f"[{as_label(alt)}]" if (alt := node.get("alt", "").strip()) else ""
    is_hidden = "hidden" in node.attrib or HIDING.search(node.get("style", ""))
    lead = "^" if node.tag == "sup" else "~~" if node.tag in STRUCK else _gap(node)
    return f" [hidden] {lead}" if is_hidden else lead


def _gap(node: HtmlElement) -> str:
    """Parts figures in boxes of their own, such as a price and its change, but not lone digits."""
    before = node.getprevious()
    if before is None or before.tail or not (text := next(node.itertext(), ""))[:1].isdigit():
        return ""
    last = before.text_content()
    return " " if last[-1:].isdigit() and len(last + text) > 2 else ""


def _numbered(node: HtmlElement) -> str:
    if node.tag == "ol":
        start = node.get("start", "1")
        first = int(start) if start.isascii() and start.isdecimal() and len(start) < 9 else 1
        for number, item in enumerate(node.iterchildren("li"), start=first):
            item.set("value", item.get("value") or str(number))
    return f"{as_label(node.get('value'))}. " if node.tag == "li" and node.get("value") else ""


def _is_data(row: HtmlElement) -> bool:
    """Older sites lay out whole pages as tables."""
    has_only_cells = all(child.tag in ("td", "th") for child in row)
    return has_only_cells and row.find(".//tr") is None and _is_within(row, ROW_CHARS)


def _is_within(node: HtmlElement, chars: int) -> bool:
    so_far = accumulate(len(_squeeze(text)) for text in node.itertext())
    return all(length <= chars for length in so_far)


def _label(link: HtmlElement) -> str:
    pieces = [link.text or ""]
    for event, node in etree.iterwalk(link, events=("start", "end")):
        if node is not link:
            pieces.append(" " if node.tag in BLOCKS else "~~" if node.tag in STRUCK else "")
            pieces.append(_gap(node) + (node.text or "") if event == "start" else node.tail or "")
    text = _squeeze("".join(pieces))
    if not _is_within(link, LABEL_CHARS):
        return text[:30] + "…"
    return text or str(link.xpath("string((@aria-label | @title | .//img/@alt)[. != ''])"))


def _span(cell: HtmlElement, name: str) -> int:
    digits = re.match(r"\s*([1-9][0-9]{0,3})", cell.get(name, ""))
    return int(digits[1]) if digits else 1


def _length(blocks: list[str]) -> int:
    return sum(len(MARK.sub(r"\g<label>", block)) for block in blocks)


def _squeeze(text: str) -> str:
    return " ".join(text.split())
