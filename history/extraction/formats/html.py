"""All that a browser would show of an HTML file."""

import re
from collections.abc import Iterator

from bs4.dammit import EncodingDetector
from lxml import etree

from access.text import decode
from history.extraction.formats.markup import Element, Reader, parse, raised, tidy
from history.extraction.formats.tables import Cell, markdown

# As browsers read these labels.
_ENCODINGS = {"iso-8859-1": "cp1252", "euc-kr": "cp949", "shift_jis": "cp932", "utf-16": "utf-8"}
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|"
    "figure|footer|form|header|hr|legend|main|nav|option|p|section|summary|title|t[dhr]|ul"
)
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_SPACE = re.compile(r"\s+")
_END = re.compile(r"</(body|html)\s*>", re.IGNORECASE)
# Stands for the edge of a block, so that nested blocks make one line break between them.
_EDGE = "\x1e"
_EDGES = re.compile(rf" ?{_EDGE}[ {_EDGE}]*")


def read(data: bytes) -> str:
    label = EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8"
    # Browsers show what follows the closing tags, where lxml drops it.
    source = _END.sub("", decode(data, _ENCODINGS.get(label, label))).replace("\0", "")
    root = parse(source.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    return "" if root is None else tidy(_lines(_Page().read(root)))


def _lines(text: str) -> str:
    return _EDGES.sub("\n", text)


def _hidden(element: Element) -> bool:
    if not isinstance(element.tag, str):  # a comment
        return True
    return "hidden" in element.attrib or bool(_HIDDEN.search(element.get("style", "")))


def _number(element: Element, name: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", element.get(name, ""))
    return int(digits[1]) if digits else 1


class _Page(Reader):
    skipped = frozenset({"script", "style", "template"})

    def read(self, element: Element) -> str:
        if _hidden(element):
            return ""
        text = super().read(element)
        return f"{_EDGE}{text}{_EDGE}" if _BLOCK.fullmatch(element.tag) else text

    def inside(self, element: Element) -> str:
        parts = [_SPACE.sub(" ", element.text or "")]
        for child in element:
            parts += filter(None, [self.read(child)])
            tail = _SPACE.sub(" ", child.tail or "")
            parts += filter(None, [tail.lstrip() if parts[-1].endswith(" ") else tail])
        return "".join(parts)

    def on_br(self, element: Element) -> str:
        return _EDGE

    def on_sup(self, element: Element) -> str:
        return raised(self.inside(element))

    def on_pre(self, element: Element) -> str:
        for line_break in element.iter("br"):
            line_break.text = "\n"
        return f"\n{''.join(element.itertext())}\n"

    def on_h1(self, element: Element) -> str:
        text = " ".join(self.inside(element).split())
        return f"\n{_EDGE}{'#' * int(element.tag[1])} {text}{_EDGE}" if text else ""

    def on_ol(self, element: Element) -> str:
        for number, item in enumerate(element.iterfind("li"), _number(element, "start")):
            item.set("value", item.get("value", str(number)))
        return _EDGE + self.inside(element) + _EDGE

    def on_li(self, element: Element) -> str:
        mark = f"{element.get('value')}." if element.get("value") else "-"
        return f"{_EDGE}{mark} {self.inside(element).lstrip(' ' + _EDGE)}{_EDGE}"

    def on_img(self, element: Element) -> str:
        return f" {element.get('alt')} " if element.get("alt") else ""

    def on_input(self, element: Element) -> str:
        kind = element.get("type", "").lower()
        if kind in ("checkbox", "radio"):
            return "[x] " if "checked" in element.attrib else "[ ] "
        return "" if kind in ("hidden", "password") else f" {element.get('value', '')} "

    def on_table(self, element: Element) -> str:
        cells = []
        taken_until: dict[int, int] = {}  # column -> the first row in which it is free again
        rows = list(_within(element, "tr"))
        for r, row in enumerate(rows):
            column = 0
            for cell in list(_within(row, "td", "th")):
                while taken_until.get(column, 0) > r:
                    column += 1
                height = _number(cell, "rowspan") or len(rows)
                width = min(_number(cell, "colspan"), 1000) or 1
                cells.append(Cell(r, column, _lines(self.read(cell)), height, width))
                taken_until |= dict.fromkeys(range(column, column + width), r + height)
                column += width
                cell.clear(keep_tail=True)
        # What is left is the caption, and stray text that browsers show above the table.
        return self.inside(element) + markdown(cells)

    on_h2 = on_h3 = on_h4 = on_h5 = on_h6 = on_h1


def _within(element: Element, *tags: str) -> Iterator[Element]:
    for child in element:
        if _hidden(child):
            continue
        if child.tag in tags:
            yield child
        elif child.tag != "table":
            yield from _within(child, *tags)
