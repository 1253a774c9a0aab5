"""Which messages go elsewhere in one index than in another, without ranking them all twice.

A score depends on the shortlist's texts, and faintly on every other skill's, through the rarity
of n-grams. So a message whose shortlist holds the same texts keeps its skill, unless it was a
close call.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skills.batches import batches
from skills.routing.index import Index, Segment
from skills.routing.messages import gist
from skills.routing.ngrams import ngrams
from skills.routing.overlaps import grams_of
from skills.routing.overlay import vectors_for, vectors_in
from skills.routing.rerank import Query, Shortlist
from skills.routing.results import Entry
from skills.routing.searcher import Searcher
from skills.routing.snapshot import Snapshot

CLOSE_CALL = 0.05
# An example is in the index, where it outscores any skill that does not nearly repeat it.
SHARED_NGRAMS = 0.4
_AS_COVERAGE = SHARED_NGRAMS * 0.8  # where an n-gram in one text counts 0.8
SAME_MEANING = 0.85
SAMPLED = 100  # examples, for a change that touches every skill


class Verdict(NamedTuple):
    """What a ranking came to, whatever the threshold."""

    best: str
    confidence: float
    lead: float  # over the second
    shortlisted: frozenset[str]

    def claimed(self, threshold: float) -> str:
        return self.best if self.confidence >= threshold else ""

    def is_close_call(self, threshold: float) -> bool:
        return min(self.lead, abs(self.confidence - threshold)) <= CLOSE_CALL


# By text and whether it has a vector, for as long as the index is in use.
_verdicts: WeakKeyDictionary[Index, dict[tuple[str, bool], Verdict]] = WeakKeyDictionary()


def _queries(snapshot: Snapshot, texts: Sequence[str]) -> Iterator[list[Query]]:
    """In batches. Those that are texts of the index, as examples are, have their vectors there."""
    catalogue, gists = snapshot.catalogue, [gist(text) for text in texts]
    indexed = vectors_in(snapshot.index.live, set(gists))
    for batch in batches(gists, 1000):
        vectors = indexed | vectors_for(catalogue, [text for text in batch if text not in indexed])
        yield [
            Query(text, grams, vectors.get(text), catalogue.embedding_floor)
            for text, grams in zip(batch, grams_of(batch), strict=True)
        ]


def _names(index: Index, shortlist: Shortlist) -> frozenset[str]:
    return frozenset(index.entries[place].name for place in shortlist.places)


def _judge(snapshot: Snapshot, queries: list[Query]) -> list[Verdict]:
    known, searcher = _verdicts.setdefault(snapshot.index, {}), Searcher(snapshot)
    new = [query for query in queries if (query.text, query.vector is None) not in known]
    for query, shortlist in zip(new, searcher.shortlists(new), strict=True):
        verdict = Verdict("", -inf, inf, _names(snapshot.index, shortlist))
        if matches := searcher.score(query, shortlist).matches:
            lead = matches[0].score - matches[1].score if matches[1:] else inf
            verdict = Verdict(matches[0].name, matches[0].confidence, lead, verdict.shortlisted)
        known[query.text, query.vector is None] = verdict
    return [known[query.text, query.vector is None] for query in queries]


def claims_in(snapshot: Snapshot, texts: Sequence[str]) -> list[str]:
    """The skill that takes each text. This process remembers the work."""
    searcher = Searcher(snapshot)
    return [
        verdict.claimed(searcher.threshold(has_vector=query.vector is not None))
        for batch in _queries(snapshot, texts)
        for query, verdict in zip(batch, _judge(snapshot, batch), strict=True)
    ]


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
        old, new = Searcher(self._before), Searcher(self._after)
        for batch in _queries(self._before, texts):
            verdicts = _judge(self._before, batch)
            for query, was, shortlist in zip(batch, verdicts, new.shortlists(batch), strict=True):
                has_vector = query.vector is not None
                self.lacked_vectors |= not has_vector
                threshold = new.threshold(has_vector=has_vector)
                if self._may_move(was, shortlist, threshold):
                    after = new.score(query, shortlist).claimed
                else:
                    after = was.claimed(threshold)
                yield was.claimed(old.threshold(has_vector=has_vector)), after

    def _may_move(self, was: Verdict, shortlist: Shortlist, threshold: float) -> bool:
        return bool(self.changed) and (
            was.is_close_call(threshold)
            or not self.changed.isdisjoint(was.shortlisted)
            or _names(self._after.index, shortlist) != was.shortlisted
        )

    def examples_at_stake(self) -> list[tuple[str, str]]:
        """The examples that resemble a changed skill, each with the name of its own."""
        if self.moves_threshold:
            firsts = [(text, e.name) for e in self._after.index.live for text in e.examples[:1]]
            return firsts[:SAMPLED]
        if not self._changed_entries:
            return []
        changed = Segment(self._changed_entries)
        return [
            (text, entry.name)
            for batch in batches(self._after.index.live, 100)
            for entry, text in self._resembling(batch, changed)
        ]

    def _resembling(self, entries: Sequence[Entry], changed: Segment) -> list[tuple[Entry, str]]:
        owned = [(entry, text) for entry in entries for text in entry.examples]
        vectors = np.vstack([e.vectors[len(e.texts) - len(e.examples) :] for e in entries])
        floor = self._after.catalogue.embedding_floor
        alike = np.zeros(len(owned), bool)
        for start in range(0, len(changed.vectors), 2000):
            cosines = vectors @ changed.vectors[start : start + 2000].T
            alike |= cosines.max(1) > floor + SAME_MEANING * (1 - floor)
        rows, buckets, _counts = ngrams([text for _entry, text in owned])
        weights = self._after.index.idf(buckets)
        weights /= np.bincount(rows, weights)[rows]
        is_held = changed.postings.of(buckets)[1] > 0
        # Many skills together have most n-grams of any text, so it is then asked of each alone.
        for row in np.flatnonzero(np.bincount(rows, weights * is_held) > SHARED_NGRAMS):
            own = slice(*rows.searchsorted([row, row + 1]))
            alike[row] |= changed.coverage(buckets[own], weights[own]).max() > _AS_COVERAGE
        return [owned[row] for row in np.flatnonzero(alike)]
