"""Which messages go elsewhere in one index than in another, without ranking them all twice.

A score depends on the shortlist's texts, and faintly on every other skill's, through the rarity
of n-grams. So a message whose shortlist holds the same texts keeps its skill, unless it was a
close call.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skills.batches import batches
from skills.routing.index import Index, Mask
from skills.routing.messages import gist
from skills.routing.ngrams import BUCKETS, ngrams
from skills.routing.overlay import vectors_for
from skills.routing.rerank import Query, grams_of
from skills.routing.results import Entry
from skills.routing.searcher import Searcher, Shortlist
from skills.routing.snapshot import Snapshot

CLOSE_CALL = 0.05
# An example is in the index, where it outscores any skill that does not nearly repeat it.
SHARED_NGRAMS = 0.4
SAME_MEANING = 0.85
SAMPLED = 100  # examples, for a change that touches every skill


class Verdict(NamedTuple):
    claimed: str
    margin: float  # how far a score would have to move to change that
    shortlisted: frozenset[str]


# By threshold, text and whether it has a vector, for as long as the index is in use.
_verdicts: WeakKeyDictionary[Index, dict[tuple[object, ...], Verdict]] = WeakKeyDictionary()


def queries(snapshot: Snapshot, texts: Sequence[str]) -> Iterator[Query]:
    catalogue = snapshot.catalogue
    for batch in batches([gist(text) for text in texts], 1000):
        vectors = vectors_for(catalogue, batch)
        for text, grams in zip(batch, grams_of(batch), strict=True):
            yield Query(text, grams, vectors.get(text), catalogue.embedding_floor)


def _names(shortlist: Shortlist) -> frozenset[str]:
    return frozenset(entry.name for entry in shortlist.entries)


def verdict(snapshot: Snapshot, query: Query) -> Verdict:
    known = _verdicts.setdefault(snapshot.index, {})
    key = snapshot.catalogue.threshold, query.text, query.vector is None
    if key not in known:
        searcher = Searcher(snapshot)
        routing = searcher.score(query, shortlist := searcher.shortlist(query))
        gaps = [abs(best.confidence - routing.threshold) for best in routing.matches[:1]]
        gaps += [routing.matches[0].score - second.score for second in routing.matches[1:2]]
        known[key] = Verdict(routing.claimed, min(gaps, default=0), _names(shortlist))
    return known[key]


class Comparison:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._before, self._after = before, after
        old, new = ({entry.name: entry for entry in each.index.live} for each in (before, after))
        same = {name for name in old.keys() & new.keys() if old[name].texts == new[name].texts}
        self.changed = (old.keys() | new.keys()) - same
        self.moves_threshold = before.catalogue.threshold != after.catalogue.threshold
        self._changed_entries = [e for e in [*old.values(), *new.values()] if e.name not in same]
        self.lacked_vectors = not all(new[name].vectors.any(1).all() for name in new.keys() - same)

    def claims(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """For each text, the skill that takes it before, and after."""
        searcher = Searcher(self._after)
        for query in queries(self._before, texts):
            self.lacked_vectors |= query.vector is None
            was, shortlist = verdict(self._before, query), searcher.shortlist(query)
            is_untouched = _names(shortlist) == was.shortlisted and self.changed.isdisjoint(
                was.shortlisted
            )
            if is_untouched and was.margin > CLOSE_CALL and not self.moves_threshold:
                yield was.claimed, was.claimed
            else:
                yield was.claimed, searcher.score(query, shortlist).claimed

    def examples_at_stake(self) -> list[tuple[str, str]]:
        """The examples that resemble a changed skill, each with the name of its own."""
        if self.moves_threshold:
            firsts = [(text, e.name) for e in self._after.index.live for text in e.examples[:1]]
            return firsts[:SAMPLED]
        if not self._changed_entries:
            return []
        held = np.zeros(BUCKETS, bool)
        for batch in batches(self._changed_entries, 100):
            held[ngrams([text for entry in batch for text in entry.texts]).buckets] = True
        return [
            (text, entry.name)
            for batch in batches(self._after.index.live, 100)
            for entry, text in self._resembling(batch, held)
        ]

    def _resembling(self, entries: Sequence[Entry], held: Mask) -> Iterator[tuple[Entry, str]]:
        owned = [(entry, text) for entry in entries for text in entry.examples]
        if not owned:
            return
        rows, buckets, _counts = ngrams([text for _entry, text in owned])
        weights = self._after.index.idf(buckets)
        shared, whole = (
            np.bincount(rows, w, len(owned)) for w in (weights * held[buckets], weights)
        )
        alike = shared > SHARED_NGRAMS * whole
        vectors = np.vstack([e.vectors[len(e.texts) - len(e.examples) :] for e in entries])
        floor = self._after.catalogue.embedding_floor
        for changed in self._changed_entries:
            alike |= (vectors @ changed.vectors.T).max(1) > floor + SAME_MEANING * (1 - floor)
        yield from (owned[row] for row in np.flatnonzero(alike))
