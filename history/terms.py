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

_LATIN = re.compile(r"(?=([a-z0-9]{3}))")
_OTHER = re.compile(r"[^\W\x00-\x7f]")
_OTHER_PAIR = re.compile(r"(?=([^\W\x00-\x7f]{2}))")


def _hashed(texts: Iterable[str]) -> set[int]:
    return {crc32(text.encode()) >> 1 for text in texts}


def of_text(text: str) -> set[int]:
    """Whatever is a part of `text` has a subset of these."""
    text = text.casefold()
    return _hashed({*_LATIN.findall(text), *_OTHER.findall(text), *_OTHER_PAIR.findall(text)})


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
