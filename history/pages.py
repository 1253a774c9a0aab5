"""A file's text as pages, and the pages that best match some words."""

import math
import re
from collections.abc import Sequence

from history.extraction import PAGE_BREAK

PAGE_CHARS = 4000
LONGEST_REAL_PAGE = 20_000
EXCERPT_CHARS = 600


def pages_of(text: str) -> list[str]:
    """Its own pages if it has them, and otherwise even pieces that end at a line's end."""
    pages = text.split(PAGE_BREAK)
    if len(pages) > 1 and max(map(len, pages)) <= LONGEST_REAL_PAGE:
        return pages
    pages, start = [], 0
    while len(text) - start > PAGE_CHARS:
        end = text.rfind("\n", start + PAGE_CHARS // 2, start + PAGE_CHARS) + 1
        pages.append(text[start : (start := end or start + PAGE_CHARS)])
    return [*pages, text[start:]]


def _terms(query: str) -> set[str]:
    """Words, and pairs of syllables too, since a Korean word changes with its particle."""
    words = re.findall(r"\w+", query)[:20]
    pairs = [w[i : i + 2] for w in words if not w.isascii() for i in range(min(len(w), 8) - 1)]
    return {query, *words, *pairs} - {""}


def best_pages(pages: Sequence[str], query: str, *, count: int) -> list[tuple[float, int, str]]:
    """Best first: a score, a place in `pages`, and the passage around its rarest match."""
    lowered = [page.lower() for page in pages]
    scores: dict[int, float] = {}
    rarest: dict[int, tuple[float, int, str]] = {}
    for term in _terms(query.lower().strip()):
        holding = [place for place, page in enumerate(lowered) if term in page]
        for place in holding:
            # Not by the number of pages, so that the scores of two files compare.
            weight = 1 / (1 + math.log(len(holding)))
            scores[place] = scores.get(place, 0) + weight
            rarest[place] = max(rarest.get(place, (0, 0, "")), (weight, len(term), term))

    def excerpt(place: int) -> str:
        start = max(0, lowered[place].find(rarest[place][2]) - EXCERPT_CHARS // 3)
        return pages[place][start : start + EXCERPT_CHARS]

    best = sorted(scores, key=lambda place: (-scores[place], place))[:count]
    return [(scores[place], place, excerpt(place)) for place in best]
