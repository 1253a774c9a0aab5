"""One search over one snapshot: shortlist by n-grams and by nearest vectors, then rerank."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from skills.batches import batches
from skills.embedding import provider
from skills.embedding.encoders import EmbeddingUnavailable, Vectors
from skills.routing import postgres
from skills.routing.index import Nearest, highest
from skills.routing.messages import gist, halves, subject_if_brief
from skills.routing.ngrams import words_of
from skills.routing.overlaps import grams_of
from skills.routing.rerank import Query, Shortlist, rerank
from skills.routing.results import NO_FILTERS, Filters, Match, Routing
from skills.routing.snapshot import Snapshot

SHORTLIST = 16  # skills reranked: half by n-grams, the rest by nearest text
NEAREST_TEXTS = 100
THRESHOLDS = {"hybrid": 0.5, "lexical": 0.25}

_NONE: Nearest = np.zeros(0), np.zeros(0, int)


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
        parts, subject = halves(message), None if last is None else subject_if_brief(message)
        found = self._search([message, *parts, subject or ""], count, also=last)
        whole, *of_parts, of_subject = found
        matches = _with_both_requests(whole, of_parts)
        kept = [match for match in whole.matches if match.name == previous]
        is_follow_up = bool(kept) and subject is not None and _stays_with(previous, of_subject)
        ranked = _distinct(kept + matches if is_follow_up else matches)[:count]
        return Routing(_distinct(ranked + kept), whole.mode, whole.threshold, is_follow_up)

    def _search(self, texts: list[str], count: int, *, also: int | None) -> list[Routing]:
        """A message, which `count` and `also` are for, and then pieces of it."""
        nothing = self._routing([], has_vector=bool(self._catalogue.embedding_model))
        worded = list(dict.fromkeys(filter(words_of, texts)))
        if not (worded and self._allowed.any()):
            return [nothing] * len(texts)
        queries = [
            Query(*each, self._catalogue.embedding_floor)
            for each in zip(worded, grams_of(worded), self._embed(worded), strict=True)
        ]
        shortlists = [*self.shortlists(queries[:1], count, also), *self.shortlists(queries[1:])]
        found = dict(zip(worded, map(self.score, queries, shortlists), strict=True))
        return [found.get(text, nothing) for text in texts]

    def shortlists(
        self, queries: Sequence[Query], count: int = 0, also: int | None = None
    ) -> Iterator[Shortlist]:
        """One for each query. Many together share each pass over the index's vectors."""
        size, ids = max(SHORTLIST, count), self._index.skill_ids
        allowed = np.flatnonzero(self._allowed)
        for batch in batches(queries, 64):
            vectors = [query.vector for query in batch if query.vector is not None]
            nearest = self._nearest(np.array(vectors)) if vectors and len(allowed) else iter(())
            for query in batch:
                cosines, owners = _NONE if query.vector is None else next(nearest, _NONE)
                if not (words_of(query.text) and len(allowed)):
                    yield Shortlist([], np.zeros(0))
                    continue
                coverage = self._index.coverage(query.grams.buckets.astype(np.int64)).round(9)
                best = allowed[highest(coverage[allowed], size)]
                # Ties go by id, since places differ between processes.
                by_words = best[np.lexsort((ids[best], -coverage[best]))[:size]].tolist()
                order = np.lexsort((ids[owners], -cosines.astype(float).round(5)))
                by_meaning = owners[order[:NEAREST_TEXTS]].tolist()
                places = list(dict.fromkeys([*by_words[: size // 2], *by_meaning, *by_words]))[
                    :size
                ]
                if also is not None and also not in places:
                    places.append(also)
                yield Shortlist(places, coverage[places])

    def score(self, query: Query, shortlist: Shortlist) -> Routing:
        matches = rerank(self._index, query, shortlist) if shortlist.places else []
        return self._routing(matches, has_vector=query.vector is not None)

    def threshold(self, *, has_vector: bool) -> float:
        # A threshold is set for the catalogue's usual mode, and the two have different scales.
        is_usual = has_vector or not self._catalogue.embedding_model
        chosen = self._catalogue.threshold if is_usual else None
        return THRESHOLDS["hybrid" if has_vector else "lexical"] if chosen is None else chosen

    def _routing(self, matches: list[Match], *, has_vector: bool) -> Routing:
        mode = "hybrid" if has_vector else "lexical"
        return Routing(matches, mode, self.threshold(has_vector=has_vector))

    def _embed(self, texts: list[str]) -> Sequence[Vectors | None]:
        with suppress(EmbeddingUnavailable):
            if model := self._catalogue.embedding_model:
                dimensions = self._catalogue.embedding_dimensions
                return list(provider.embed(model, texts, dimensions, hurry=True, padded=True))
        return [None] * len(texts)

    def _nearest(self, vectors: Vectors) -> Iterator[Nearest]:
        if self._in_database:
            return map(self._nearest_in_database, vectors)
        return self._index.nearest(vectors, self._allowed, NEAREST_TEXTS)

    def _nearest_in_database(self, vector: Vectors) -> Nearest:
        index = self._index
        places = [] if self._filters == NO_FILTERS else np.flatnonzero(self._allowed).tolist()
        versions = [index.entries[place].indexed_id for place in places] or None
        found = postgres.nearest(self._catalogue.embedding_model, vector, NEAREST_TEXTS, versions)
        known = index.places_by_version
        cosines = np.array([cosine for cosine, version in found if version in known])
        return cosines, np.array([known[version] for _, version in found if version in known], int)


def _with_both_requests(whole: Routing, parts: list[Routing]) -> list[Match]:
    """Each half of a message that asks for two things gets two places after the first."""
    best = [
        match for place in (0, 1) for part in parts for match in part.matches[place : place + 1]
    ]
    sure = [match for match in best if match.confidence >= whole.threshold]
    return [*whole.matches[:1], *sure, *whole.matches]


def _stays_with(previous: str, of_subject: Routing) -> bool:
    best = of_subject.matches[0] if of_subject.matches else None
    return (
        best is None or best.name == previous or best.confidence < 2 * THRESHOLDS[of_subject.mode]
    )


def _distinct(matches: list[Match]) -> list[Match]:
    first: dict[str, Match] = {}
    for match in matches:
        first.setdefault(match.name, match)
    return list(first.values())
