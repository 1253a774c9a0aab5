"""A page as lines to read. This runs in a child process: import it nowhere in the server."""

import re
from collections.abc import Iterable
from typing import TypedDict

import webencodings
from bs4.dammit import EncodingDetector

from access.text import decode, plain
from agents.research.html_blocks import MARK, Outline, as_label, own_brackets

LINE_CHARS = 160
META_WITHIN_BYTES = 16_384
ELSEWHERE = "[elsewhere on the page]"

FEW_BLOCKS = 12
LARGEST_RANKED_CHARS = 2_000_000
KEY_CHARS = 24
SHORTEST_KEY = 12

WORD = re.compile(rf"(\s*)(【[^】]*】|[^\s【]{{1,{LINE_CHARS}}})")


class Text(TypedDict):
    title: str
    lines: list[str]
    links: list[str]


def from_html(data: bytes, charset: str, url: str, name: str) -> Text:
    meta = EncodingDetector.find_declared_encoding(data[:META_WITHIN_BYTES], True, True) or ""
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    html, encoding = _decode(data, charset, meta.replace("utf-16", "utf-8"))
    outline = Outline(html, url, "utf-8" if encoding.startswith("utf") else encoding)
    numbers: dict[int, int] = {}

    def renumber(mark: re.Match[str]) -> str:
        number = numbers.setdefault(int(mark["index"]), len(numbers) + 1)
        return f"【:{number}†{mark['label']}†{mark['host']}】"

    lines = _wrap(MARK.sub(renumber, block) for block in _main_first(outline.blocks, html))
    urls = list(outline.links)
    return Text(title=_title(outline.title or name), lines=lines, links=[urls[i] for i in numbers])


def from_plain(data: bytes, charset: str, name: str) -> Text:
    return from_pages([_decode(data, charset)[0]], name)


def from_pages(pages: list[str], name: str) -> Text:
    if len(pages) > 1:
        pages = [f"[page {number}]\n{page}" for number, page in enumerate(pages, 1)]
    lines = _wrap(own_brackets("\n".join(pages)).splitlines())
    return Text(title=_title(name), lines=lines, links=[])


def _title(text: str) -> str:
    return as_label(text.replace("\0", "")) or "Untitled"


def _decode(data: bytes, *labels: str) -> tuple[str, str]:
    """The text and its codec, by the first label that browsers know. To them EUC-KR is CP949."""
    if encoding := next(filter(None, map(webencodings.lookup, labels)), None):
        text, used = webencodings.decode(data, encoding)
        return plain(text), used.codec_info.name
    return decode(data), "utf-8"


def _main_first(blocks: list[str], html: str) -> list[str]:
    """Trafilatura only says where the main text lies, so what it misjudges is moved, not lost."""
    if len(blocks) <= FEW_BLOCKS or len(html) > LARGEST_RANKED_CHARS:
        return blocks
    import trafilatura  # Slow to load, and short pages do without.

    main = trafilatura.extract(html, fast=True, include_comments=False) or ""
    main_keys = set(map(_key, main.splitlines()))
    keys = [_key(MARK.sub(r"\g<label>", block)) for block in blocks]
    # A short line such as "News" proves nothing, since menus have it too.
    found = [n for n, key in enumerate(keys) if len(key) >= SHORTEST_KEY and key in main_keys]
    if not found:
        return blocks
    start, end = found[0], found[-1] + 1
    # An article's headline and date, and its tables, are often missed. A menu ends them.
    while start and (keys[start - 1] in main_keys or _has_prose(blocks[start - 1])):
        start -= 1
    while end < len(blocks) and (keys[end] in main_keys or _has_prose(blocks[end])):
        end += 1
    rest = blocks[end:] + blocks[:start]
    return [*blocks[start:end], ELSEWHERE, *rest] if rest else blocks


def _has_prose(block: str) -> bool:
    return not MARK.search(block) or bool(re.search(r"\w", MARK.sub("", block)))


def _key(text: str) -> str:
    return re.sub(r"\W", "", text[: 8 * KEY_CHARS])[:KEY_CHARS]


def _wrap(blocks: Iterable[str]) -> list[str]:
    lines: list[str] = []
    for block in blocks:
        line = ""
        for space, word in WORD.findall(block.replace("\0", "").rstrip()):
            if line and len(line) + len(space) + len(word) > LINE_CHARS:
                lines.append(line)
                line = word
            else:
                line += space[:LINE_CHARS] + word
        if line:
            lines.append(line)
    return lines
