"""The in-memory index: which skills share a message's n-grams, and whose texts lie nearest.

An index never changes. An edit makes a new one that shares the large segment, masks its old
rows, and keeps the edited skills in a small second segment. Scores do not depend on which
segment a skill is in, so every process gives the same answer whatever it has been through.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skills.batches import batches
from skills.embedding.encoders import Vectors
from skills.routing.ngrams import BITS, BUCKETS, Integers, ngrams
from skills.routing.results import NO_FILTERS, Entry, Filters

MOST_RECENT = 200  # edited skills kept apart before the segments are merged
_SATURATION = 0.25  # An n-gram in one text counts 0.8; in many, nearly 1.

Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]


def _postings(entries: Sequence[Entry]) -> tuple[Integers, Integers, Integers]:
    """Each skill's buckets, with the number of its texts that have them."""
    grams = ngrams([text for entry in entries for text in entry.texts])
    owners = np.repeat(np.arange(len(entries)), [len(entry.texts) for entry in entries])
    keys, counts = np.unique(owners[grams.rows] << BITS | grams.buckets, return_counts=True)
    return keys >> BITS, keys & (BUCKETS - 1), counts


def _as_one_block(pieces: list[Vectors]) -> Vectors:
    """With no copy if the pieces are already the whole of one, in order."""
    block = pieces[0].base if pieces else np.empty((0, 0), np.float32)
    addresses = [piece.ctypes.data for piece in pieces]
    is_whole = block is not None and len(block) == sum(map(len, pieces))
    if (
        block is not None
        and is_whole
        and all(p.base is block for p in pieces)
        and addresses == sorted(addresses)
    ):
        return block
    return np.concatenate(pieces)


class Segment:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._invert(entries)  # First, so that its working memory is free again by now.
        sizes = [len(entry.texts) for entry in entries]
        self.owners = np.repeat(np.arange(len(entries)), sizes)
        self.vectors = _as_one_block([entry.vectors for entry in entries])
        # Entries become views, so that each vector is held once.
        self.entries = [
            replace(entry, vectors=self.vectors[end - size : end])
            for entry, size, end in zip(entries, sizes, np.cumsum(sizes), strict=True)
        ]

    def _invert(self, entries: Sequence[Entry]) -> None:
        # A posting is one integer, sorted in place: bucket, then skill (24 bits), then count (8).
        packed = np.empty(0, np.int64)
        for number, batch in enumerate(batches(entries, 100)):
            skills, buckets, counts = _postings(batch)
            more = buckets << 32 | (skills + 100 * number) << 8 | np.minimum(counts, 255)
            packed.resize(len(packed) + len(more), refcheck=False)  # Grows without a second copy.
            packed[len(packed) - len(more) :] = more
        packed.sort()
        self._postings, buckets = packed.astype("<i8", copy=False).view("<u4").reshape(-1, 2).T
        self._postings = self._postings.copy()
        firsts = np.flatnonzero(np.r_[len(buckets) > 0, buckets[1:] != buckets[:-1]])
        # One entry past the end, where a search for an unknown bucket may land.
        self._buckets = np.r_[buckets[firsts], BUCKETS].astype(np.int64)
        self._starts = np.r_[firsts, len(buckets), len(buckets)]

    def holders(self) -> tuple[Integers, Integers]:
        """The buckets in use, and how many skills have each."""
        return self._buckets[:-1], np.diff(self._starts[:-1])

    def coverage(self, buckets: Integers, shares: Floats) -> Floats:
        if not self.entries:
            return np.zeros(0)
        places = np.searchsorted(self._buckets, buckets)
        starts = self._starts[places]
        sizes = np.where(self._buckets[places] == buckets, self._starts[places + 1] - starts, 0)
        spans = (
            self._postings[start : start + size]
            for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)
            if size
        )
        postings = np.concatenate([self._postings[:0], *spans])
        counts = (postings & 255).astype(np.float32)
        gains = np.repeat(shares, sizes) * counts / (counts + _SATURATION)
        return np.bincount(postings >> 8, gains, len(self.entries)).astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Index:
    settled: Segment
    recent: Segment
    alive: Mask  # over `entries`
    holders: NDArray[np.int32]  # for each bucket, how many live skills have it
    _masks: dict[Filters, Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Index":
        settled, holders = Segment(entries), np.zeros(BUCKETS, np.int32)
        buckets, counts = settled.holders()
        holders[buckets] = counts
        return cls(settled, Segment([]), np.ones(len(entries), bool), holders)

    def with_changes(self, changed: Sequence[Entry], *, gone: Collection[int]) -> "Index":
        """Without the skills whose ids are in `gone`, and then with `changed`."""
        dropped = self.alive & np.isin(self.skill_ids, list(gone))
        alive, split = self.alive & ~dropped, len(self.settled.entries)
        recent = [*self._select(alive, split), *changed]
        if len(recent) > MOST_RECENT or dropped.sum() > MOST_RECENT:
            return Index.of([*self._select(alive), *changed])
        holders = self.holders.copy()
        np.subtract.at(holders, _postings(self._select(dropped))[1], 1)
        np.add.at(holders, _postings(changed)[1], 1)
        alive = np.r_[alive[:split], np.ones(len(recent), bool)]
        return Index(self.settled, Segment(recent), alive, holders)

    def _select(self, mask: Mask, start: int = 0) -> list[Entry]:
        return [self.entries[start + place] for place in np.flatnonzero(mask[start:])]

    @cached_property
    def entries(self) -> list[Entry]:
        return self.settled.entries + self.recent.entries

    @cached_property
    def live(self) -> list[Entry]:
        return self._select(self.alive)

    @cached_property
    def skill_ids(self) -> Integers:
        return np.array([entry.skill_id for entry in self.entries], np.int64)

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each live skill is in `entries`, by name."""
        return {self.entries[place].name: int(place) for place in np.flatnonzero(self.alive)}

    @cached_property
    def places_by_version(self) -> dict[int, int]:
        return {self.entries[place].indexed_id: place for place in self.places.values()}

    def allowed(self, filters: Filters) -> Mask:
        if filters == NO_FILTERS:
            return self.alive
        if (mask := self._masks.get(filters)) is None:
            if len(self._masks) > 256:
                self._masks.clear()
            passing = np.array([filters.allows(entry) for entry in self.entries], bool)
            mask = self._masks[filters] = self.alive & passing
        return mask

    def idf(self, buckets: Integers) -> Floats:
        """Rarity among skills, not among texts."""
        return 1 + np.log((1 + len(self.places)) / (1 + self.holders[buckets]))

    def coverage(self, buckets: Integers) -> Floats:
        """For each entry, the weighted share of these n-grams that any of its texts has."""
        weights, kinds = self.idf(buckets), buckets & 1
        shares = weights / np.bincount(kinds, weights)[kinds] / 2
        return np.concatenate([s.coverage(buckets, shares) for s in (self.settled, self.recent)])

    @cached_property
    def _owners(self) -> Integers:
        return np.append(self.settled.owners, self.recent.owners + len(self.settled.entries))

    def nearest(self, vector: Vectors, allowed: Mask, count: int) -> tuple[Floats, Integers]:
        """The nearest texts' cosines and skills' places. On PostgreSQL, pgvector does this."""
        segments = [s for s in (self.settled, self.recent) if s.entries]
        cosines = np.concatenate([segment.vectors @ vector for segment in segments])
        rows = np.flatnonzero(allowed[self._owners])
        if len(rows) > count:
            rows = rows[np.argpartition(-cosines[rows], count)[:count]]
        return cosines[rows], self._owners[rows]
