"""Scores a shortlist: kernel ridge regression from its texts to their skills, solved per message.

Nothing is trained, so an edit costs only the embeddings of its new texts.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skills.embedding.encoders import Vectors, unit
from skills.routing.index import Index
from skills.routing.messages import is_small_talk
from skills.routing.ngrams import Integers, words_of
from skills.routing.overlaps import Counted, Floats
from skills.routing.results import Entry, Match

RIDGE = 0.3
TEXTS_A_SKILL = 16  # bounds the work when a skill has very many examples
NEAREST_SHOWN = 3

_HANGUL = re.compile("[가-힣]")


class _Mix(NamedTuple):
    dense: float  # the dense kernel's weight beside the lexical one
    coverage: float  # and these are added to the ridge score
    description: float
    centroid: float


# The default encoder is much weaker on Korean than on English, so Korean leans on n-grams.
_KOREAN = _Mix(dense=3.0, coverage=1.0, description=1.0, centroid=0.25)
_OTHER = _Mix(dense=6.0, coverage=0.5, description=0.0, centroid=0.5)


class Shortlist(NamedTuple):
    places: list[int]  # in the index's entries
    coverage: Floats


@dataclass(frozen=True)
class Query:
    text: str
    grams: Counted
    vector: Vectors | None = None
    floor: float = 0  # the cosine that the model gives to unrelated texts

    def similarity(self, cosines: Floats) -> Floats:
        """Near 0 for unrelated texts, whichever model it is."""
        return (cosines - self.floor) / (1 - self.floor)


def rerank(index: Index, query: Query, shortlist: Shortlist) -> list[Match]:
    mix = _KOREAN if _HANGUL.search(query.text) else _OTHER
    entries, coverage = [index.entries[place] for place in shortlist.places], shortlist.coverage
    picked = [_rows_to_use(entry, query) for entry in entries]
    sizes = np.array([len(rows) for rows in picked])
    firsts, owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(entries)), sizes)

    overlaps, rows = index.overlaps(shortlist.places, picked)
    kernel = overlaps.among(rows)
    closeness = target = lexical = overlaps.with_message(query.grams)[rows]
    centroid: Floats = np.zeros(len(entries))
    if query.vector is not None:
        vectors = np.concatenate([e.vectors[r] for e, r in zip(entries, picked, strict=True)])
        dense = query.similarity(vectors @ query.vector)
        kernel += mix.dense * np.exp(query.similarity(vectors @ vectors.T) - 1)
        target = lexical + mix.dense * np.exp(dense - 1)
        closeness = (lexical + dense) / 2
        members = np.eye(len(entries), dtype=np.float32)[owners]
        centroid = query.similarity(unit(members.T @ vectors) @ query.vector)
    ridge = np.bincount(owners, np.linalg.solve(kernel + RIDGE * np.eye(len(rows)), target))

    scores = ridge + mix.coverage * coverage + mix.description * lexical[firsts]
    scores += mix.centroid * centroid
    # The fewer skills there are to share it, the more ridge score each gets by chance.
    confidences = coverage + ridge / 2 if query.vector is None else scores - ridge.mean() / 2
    if is_small_talk(query.text):  # Some example is sure to hold 네 or 안녕하세요 by the way.
        confidences *= [any(map(is_small_talk, entry.examples)) for entry in entries]

    closeness = closeness.round(4)
    order = np.lexsort((-closeness, owners))
    nearest = list(
        zip(np.concatenate(picked)[order].tolist(), closeness[order].tolist(), strict=True)
    )
    shown = [
        nearest[first : first + size][:NEAREST_SHOWN]
        for first, size in zip(firsts, sizes, strict=True)
    ]
    matches = [
        Match(entry, score, confidence, [(entry.texts[row], value) for row, value in texts])
        for entry, score, confidence, texts in zip(
            entries, scores.round(4).tolist(), confidences.round(4).tolist(), shown, strict=True
        )
    ]
    return sorted(matches, key=lambda match: (-match.score, match.name))


def _rows_to_use(entry: Entry, query: Query) -> Integers:
    """The description's first sentence, and the other texts that are nearest the message."""
    if len(entry.texts) <= TEXTS_A_SKILL:
        return np.arange(len(entry.texts))
    stems = {word[:4] for word in words_of(query.text)}
    shared = [sum(stem in text for stem in stems) for text in map(str.casefold, entry.texts[1:])]
    nearness = np.array(shared) / len(stems)
    if query.vector is not None:
        nearness += entry.vectors[1:] @ query.vector
    return np.append(0, 1 + np.argsort(-nearness, kind="stable")[: TEXTS_A_SKILL - 1])
