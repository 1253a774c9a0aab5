"""The in-memory index: which skills share a message's n-grams, and whose texts lie nearest.

An index never changes. An edit makes a new one that shares the large segment, masks its old
rows, and keeps the edited skills in a small second segment. Scores do not depend on which
segment a skill is in, so every process gives the same answer whatever it has been through.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skills.batches import batches
from skills.embedding.encoders import Vectors
from skills.routing.ngrams import BITS, BUCKETS, Integers, ngrams
from skills.routing.overlaps import Floats, Overlaps
from skills.routing.postings import Postings
from skills.routing.results import NO_FILTERS, Entry, Filters

MOST_RECENT = 200  # edited skills kept apart before the segments are merged
# Up to both, every pair of texts' overlap is kept, in at most 25 MB.
MOST_TEXTS_COMPARED, MOST_CHARACTERS_COMPARED = 2500, 80_000
_SATURATION = 0.25  # An n-gram in one text counts 0.8; in many, nearly 1.

Mask = NDArray[np.bool_]
Nearest = tuple[Floats, Integers]  # texts' cosines, and their skills' places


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
        holders, buckets = packed.astype("<i8", copy=False).view("<u4").reshape(-1, 2).T
        self.postings, self._holders = Postings(buckets), holders.copy()

    def coverage(self, buckets: Integers, shares: Floats) -> Floats:
        if not self.entries:
            return np.zeros(0)
        starts, sizes = self.postings.of(buckets)
        spans = np.c_[starts, starts + sizes][sizes > 0].tolist()
        holders = np.concatenate([self._holders[:0], *(self._holders[a:b] for a, b in spans)])
        counts = (holders & 255).astype(np.float32)
        gains = np.repeat(shares, sizes) * counts / (counts + _SATURATION)
        return np.bincount(holders >> 8, gains, len(self.entries)).astype(float, copy=False)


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
        buckets, _starts, counts = settled.postings.in_use()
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

    @cached_property
    def idf(self) -> Callable[[Integers], Floats]:
        """Buckets' rarity among skills, not among texts."""
        # Not a method: overlaps keep it, and a cycle would keep old indexes in memory for long.
        skills, holders = len(self.places), self.holders
        return lambda buckets: 1 + np.log((1 + skills) / (1 + holders[buckets]))

    def coverage(self, buckets: Integers) -> Floats:
        """For each entry, the weighted share of these n-grams that any of its texts has."""
        weights, kinds = self.idf(buckets), buckets & 1
        shares = weights / np.bincount(kinds, weights)[kinds] / 2
        return np.concatenate([s.coverage(buckets, shares) for s in (self.settled, self.recent)])

    @cached_property
    def _owners(self) -> Integers:
        return np.append(self.settled.owners, self.recent.owners + len(self.settled.entries))

    def nearest(self, vectors: Vectors, allowed: Mask, count: int) -> Iterator[Nearest]:
        """For each vector, the nearest texts. On PostgreSQL, pgvector does this."""
        segments = [s for s in (self.settled, self.recent) if s.entries]
        rows = np.flatnonzero(allowed[self._owners])
        for cosines in np.hstack([vectors @ segment.vectors.T for segment in segments]):
            found = rows[highest(cosines[rows], count)]
            yield cosines[found], self._owners[found]

    def overlaps(self, places: list[int], picked: list[Integers]) -> tuple[Overlaps, Integers]:
        """Overlaps that cover the picked texts of these entries, and those texts' rows in them."""
        sizes = [len(rows) for rows in picked]
        if self._all_overlaps:
            firsts = self._owners.searchsorted(places)
            return self._all_overlaps, np.repeat(firsts, sizes) + np.concatenate(picked)
        groups = (
            [self.entries[place].texts[row] for row in rows.tolist()]
            for place, rows in zip(places, picked, strict=True)
        )
        return Overlaps(groups, self.idf), np.arange(sum(sizes))

    @cached_property
    def _all_overlaps(self) -> Overlaps | None:
        groups = [entry.texts for entry in self.entries]
        is_small = len(self._owners) <= MOST_TEXTS_COMPARED and (
            sum(len(text) for texts in groups for text in texts) <= MOST_CHARACTERS_COMPARED
        )
        return Overlaps(groups, self.idf) if is_small else None


def highest(values: Floats, count: int) -> Integers:
    """The places of the `count` highest, and of any that tie with the last, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.flatnonzero(values >= np.partition(values, -count)[-count])
