"""Which skills the router mistakes for each other."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from skills.batches import batches
from skills.evaluation import cases_in
from skills.models import SavedQuestion
from skills.routing import router
from skills.routing.comparing import claims_in
from skills.routing.index import Index
from skills.routing.overlaps import grams_of
from skills.routing.rerank import Query
from skills.routing.results import Entry
from skills.routing.searcher import Searcher
from skills.routing.snapshot import Snapshot

# One index for each example would take minutes, so every skill gives up a sixth of its at a time.
FOLDS = 6


class Mistake(NamedTuple):
    text: str
    expected: str
    got: str
    is_example: bool


@dataclass(frozen=True)
class Pair:
    one: str
    other: str
    mistakes: list[Mistake]  # in both directions


_held_out: WeakKeyDictionary[Index, dict[float | None, list[Mistake]]] = WeakKeyDictionary()


def confused_pairs() -> list[Pair]:
    """Worst first, from the saved questions and from each example routed as if it were not one.

    This takes seconds, and is then remembered until something is published.
    """
    snapshot = router.as_published()
    by_pair = defaultdict(list)
    for mistake in [*_in_questions(snapshot), *_in_examples(snapshot)]:
        if mistake.got not in ("", mistake.expected):
            by_pair[tuple(sorted([mistake.expected, mistake.got]))].append(mistake)
    pairs = [
        Pair(one, other, sorted(mistakes, key=attrgetter("expected", "text")))
        for (one, other), mistakes in by_pair.items()
    ]
    return sorted(pairs, key=lambda pair: (-len(pair.mistakes), pair.one, pair.other))


def _in_questions(snapshot: Snapshot) -> Iterator[Mistake]:
    saved = cases_in(SavedQuestion.objects.all())
    cases = [(text, name) for text, name in saved if name in snapshot.index.places]
    for case, got in zip(cases, claims_in(snapshot, [text for text, _name in cases]), strict=True):
        yield Mistake(*case, got, is_example=False)


def _in_examples(snapshot: Snapshot) -> list[Mistake]:
    known, threshold = _held_out.setdefault(snapshot.index, {}), snapshot.catalogue.threshold
    if threshold not in known:
        known[threshold] = [each for fold in range(FOLDS) for each in _in_fold(snapshot, fold)]
    return known[threshold]


def _in_fold(snapshot: Snapshot, fold: int) -> Iterator[Mistake]:
    entries, catalogue = snapshot.index.live, snapshot.catalogue
    held = {e: range(len(e.texts) - len(e.examples) + fold, len(e.texts), FOLDS) for e in entries}
    rest = Index.of([_without(entry, rows) for entry, rows in held.items()])
    searcher = Searcher(Snapshot(catalogue, rest))
    for batch in batches([(entry, row) for entry, rows in held.items() for row in rows]):
        texts = [entry.texts[row] for entry, row in batch]
        vectors = [e.vectors[row] if e.vectors[row].any() else None for e, row in batch]
        queries = [
            Query(*each, catalogue.embedding_floor)
            for each in zip(texts, grams_of(texts), vectors, strict=True)
        ]
        routings = map(searcher.score, queries, searcher.shortlists(queries))
        for (entry, row), routing in zip(batch, routings, strict=True):
            if routing.claimed != entry.name:
                yield Mistake(entry.texts[row], entry.name, routing.claimed, is_example=True)


def _without(entry: Entry, held: range) -> Entry:
    rows = [row for row in range(len(entry.texts)) if row not in held]
    return replace(entry, texts=[entry.texts[row] for row in rows], vectors=entry.vectors[rows])
