"""One search over one snapshot: shortlist by n-grams and by nearest vectors, then rerank."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from skills.embedding import provider
from skills.embedding.encoders import EmbeddingUnavailable, Vectors
from skills.routing import postgres
from skills.routing.index import Floats
from skills.routing.messages import gist, halves, subject_if_brief
from skills.routing.ngrams import words_of
from skills.routing.rerank import Query, grams_of, rerank
from skills.routing.results import NO_FILTERS, Entry, Filters, Match, Routing
from skills.routing.snapshot import Snapshot

SHORTLIST = 16  # skills reranked: half by n-grams, the rest by nearest text
NEAREST_TEXTS = 100
THRESHOLDS = {"hybrid": 0.5, "lexical": 0.25}


class Shortlist(NamedTuple):
    entries: list[Entry]
    coverage: Floats


class Searcher:
    def __init__(
        self, snapshot: Snapshot, filters: Filters = NO_FILTERS, *, in_database: bool = False
    ) -> None:
        self._catalogue, self._index = snapshot.catalogue, snapshot.index
        self._filters, self._allowed = filters, snapshot.index.allowed(filters)
        self._in_database = in_database

    def rank(self, message: str, *, count: int, previous: str = "") -> Routing:
        """The best `count` skills, and then the previous turn's if it is not among them."""
        message = gist(message)
        last = self._index.places.get(previous)
        last = last if last is not None and self._allowed[last] else None
        whole = self._search(message, count, also=last)
        matches = self._with_both_requests(message, whole)
        kept = [match for match in whole.matches if match.name == previous]
        is_follow_up = bool(kept) and self._stays_with(previous, message)
        ranked = _distinct(kept + matches if is_follow_up else matches)[:count]
        return Routing(_distinct(ranked + kept), whole.mode, whole.threshold, is_follow_up)

    def _with_both_requests(self, message: str, whole: Routing) -> list[Match]:
        """Each half of a message that asks for two things gets two places after the first."""
        parts = [self._search(half).matches for half in halves(message)]
        best = [match for place in (0, 1) for part in parts for match in part[place : place + 1]]
        sure = [match for match in best if match.confidence >= whole.threshold]
        return [*whole.matches[:1], *sure, *whole.matches]

    def _stays_with(self, previous: str, message: str) -> bool:
        subject = subject_if_brief(message)
        if subject is None:
            return False
        found = self._search(subject)
        best = found.matches[0] if found.matches else None
        return best is None or best.name == previous or best.confidence < 2 * THRESHOLDS[found.mode]

    def _search(self, text: str, count: int = 0, *, also: int | None = None) -> Routing:
        if not (words_of(text) and self._allowed.any()):
            return self._routing([], has_vector=bool(self._catalogue.embedding_model))
        query = Query(text, grams_of([text])[0], self._embed(text), self._catalogue.embedding_floor)
        return self.score(query, self.shortlist(query, count, also=also))

    def shortlist(self, query: Query, count: int = 0, *, also: int | None = None) -> Shortlist:
        allowed = np.flatnonzero(self._allowed)
        if not (words_of(query.text) and len(allowed)):
            return Shortlist([], np.zeros(0))
        size, ids = max(SHORTLIST, count), self._index.skill_ids
        coverage = self._index.coverage(query.grams.buckets.astype(np.int64))
        # Ties go by id, since places differ between processes.
        by_words = allowed[np.lexsort((ids[allowed], -coverage[allowed].round(9)))[:size]].tolist()
        by_meaning = [] if query.vector is None else self._nearest(query.vector)
        places = list(dict.fromkeys([*by_words[: size // 2], *by_meaning, *by_words]))[:size]
        if also is not None and also not in places:
            places.append(also)
        return Shortlist([self._index.entries[place] for place in places], coverage[places])

    def score(self, query: Query, shortlist: Shortlist) -> Routing:
        matches = rerank(self._index, query, *shortlist) if shortlist.entries else []
        return self._routing(matches, has_vector=query.vector is not None)

    def _routing(self, matches: list[Match], *, has_vector: bool) -> Routing:
        mode = "hybrid" if has_vector else "lexical"
        # A threshold is set for the catalogue's usual mode, and the two have different scales.
        is_usual = has_vector or not self._catalogue.embedding_model
        chosen = self._catalogue.threshold if is_usual else None
        return Routing(matches, mode, THRESHOLDS[mode] if chosen is None else chosen)

    def _embed(self, text: str) -> Vectors | None:
        with suppress(EmbeddingUnavailable):
            if model := self._catalogue.embedding_model:
                vector: Vectors = provider.embed(model, [text], hurry=True)[0]
                if len(vector) == self._catalogue.embedding_dimensions:
                    return vector
        return None

    def _nearest(self, vector: Vectors) -> list[int]:
        index = self._index
        if self._in_database:
            places = [] if self._filters == NO_FILTERS else np.flatnonzero(self._allowed).tolist()
            versions = [index.entries[place].indexed_id for place in places] or None
            found = postgres.nearest(
                self._catalogue.embedding_model, vector, NEAREST_TEXTS, versions
            )
            known = index.places_by_version
            cosines = np.array([cosine for cosine, version in found if version in known])
            owners = np.array([known[version] for _, version in found if version in known], int)
        else:
            cosines, owners = index.nearest(vector, self._allowed, NEAREST_TEXTS)
        order = np.lexsort((index.skill_ids[owners], -cosines.astype(float).round(5)))
        return list(owners[order].tolist())


def _distinct(matches: list[Match]) -> list[Match]:
    first: dict[str, Match] = {}
    for match in matches:
        first.setdefault(match.name, match)
    return list(first.values())
