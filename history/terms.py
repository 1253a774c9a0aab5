"""The integers that PostgreSQL's inverted index holds for a turn.

They only rule turns out: a search checks each one that is left. pg_trgm would not do, since most
Korean words have two syllables, and in the C locale it takes no Hangul for a letter.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from zlib import crc32

BLOCK = 32_768  # turns, by id. A search reads a block at a time, and stops once its page is full.
SPANS = (1, 16, 256, 4096)  # hours

_GRAMS = [
    re.compile(r"[^\x00-\x7f]"),  # a syllable
    re.compile(r"(?=([^\x00-\x7f]\S|\S[^\x00-\x7f]))"),  # and its neighbour
    re.compile(r"(?=(.[\x00-\x7f].))"),  # A letter, a digit or a space says little without both.
]


def _hashed(texts: Iterable[str]) -> set[int]:
    return {crc32(text.encode()) >> 1 for text in texts}


def of_text(text: str) -> set[int]:
    """Whatever is a part of `text` has a subset of these."""
    text = text.casefold()
    return _hashed(set().union(*(pattern.findall(text) for pattern in _GRAMS)))


def of_words(words: Iterable[str]) -> set[int]:
    return set().union(*map(of_text, words))


def of_facets(**facets: object) -> set[int]:
    return _hashed(f"{name}={value}" for name, value in facets.items() if value)


# Blocks and times are negative, apart from the hashes: -(8 * number + kind) - 1.
BLOCK_SQL = "(-8 * block - 8)"


def of_place(turn_id: int, started_at: datetime) -> set[int]:
    hour = _hour(started_at)
    return {-8 * (turn_id // BLOCK) - 8, *(_of_span(hour, span) for span in SPANS)}


def of_period(since: datetime, until: datetime) -> set[int]:
    """A turn of this period has one of these."""
    hour, end, terms = _hour(since), _hour(until) + 1, set()
    while hour < end:
        span = max(span for span in SPANS if hour % span == 0 and hour + span <= end)
        terms.add(_of_span(hour, span))
        hour += span
    return terms


def _hour(time: datetime) -> int:
    return max(0, int(time.timestamp()) // 3600)


def _of_span(hour: int, span: int) -> int:
    return -8 * (hour // span) - SPANS.index(span) - 1


def as_array(terms: Iterable[int]) -> str:
    return "{" + ",".join(map(str, terms)) + "}"
