"""Which skills the router mistakes for each other."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from skills.evaluation import cases_in
from skills.models import SavedQuestion
from skills.routing import router
from skills.routing.comparing import queries, verdict
from skills.routing.index import Index
from skills.routing.rerank import Query, grams_of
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
    for (text, name), query in zip(cases, queries(snapshot, [c[0] for c in cases]), strict=True):
        yield Mistake(text, name, verdict(snapshot, query).claimed, is_example=False)


def _in_examples(snapshot: Snapshot) -> list[Mistake]:
    known, threshold = _held_out.setdefault(snapshot.index, {}), snapshot.catalogue.threshold
    if threshold not in known:
        known[threshold] = [each for fold in range(FOLDS) for each in _in_fold(snapshot, fold)]
    return known[threshold]


def _in_fold(snapshot: Snapshot, fold: int) -> Iterator[Mistake]:
    entries, catalogue = snapshot.index.live, snapshot.catalogue
    held = {entry: entry.examples[fold::FOLDS] for entry in entries}
    rest = Index.of([_without(entry, texts) for entry, texts in held.items()])
    searcher = Searcher(Snapshot(catalogue, rest))
    for entry, texts in held.items():
        for text, grams in zip(texts, grams_of(texts), strict=True):
            vector = entry.vectors[entry.texts.index(text)]
            query = Query(text, grams, vector if vector.any() else None, catalogue.embedding_floor)
            got = searcher.score(query, searcher.shortlist(query)).claimed
            if got != entry.name:
                yield Mistake(text, entry.name, got, is_example=True)


def _without(entry: Entry, texts: list[str]) -> Entry:
    rows = [row for row, text in enumerate(entry.texts) if text not in texts]
    return replace(entry, texts=[entry.texts[row] for row in rows], vectors=entry.vectors[rows])
