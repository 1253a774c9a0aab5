"""Scores a shortlist: kernel ridge regression from its texts to their skills, solved per message.

Nothing is trained, so an edit costs only the embeddings of its new texts.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skills.embedding.encoders import Vectors, unit
from skills.routing.index import Floats, Index
from skills.routing.ngrams import Integers, ngrams, words_of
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


class _Counted(NamedTuple):
    lengths: Integers  # how many n-grams each text has
    buckets: NDArray[np.int32]
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class Query:
    text: str
    grams: _Counted  # from `grams_of`
    vector: Vectors | None = None
    floor: float = 0  # the cosine that the model gives to unrelated texts

    def similarity(self, cosines: Floats) -> Floats:
        """Near 0 for unrelated texts, whichever model it is."""
        return (cosines - self.floor) / (1 - self.floor)


def rerank(index: Index, query: Query, entries: Sequence[Entry], coverage: Floats) -> list[Match]:
    mix = _KOREAN if _HANGUL.search(query.text) else _OTHER
    picked = [(entry, _rows_to_use(entry, query)) for entry in entries]
    groups = [tuple(entry.texts[row] for row in rows.tolist()) for entry, rows in picked]
    texts = [text for group in groups for text in group]
    sizes = np.array([len(rows) for _entry, rows in picked])
    firsts = sizes.cumsum() - sizes

    # In each matrix the message is the last row.
    kernel = lexical = _overlap(index, [*map(_counted, groups), query.grams])
    closeness = lexical[-1, :-1]
    centroid: Floats = np.zeros(len(entries))
    if query.vector is not None:
        vectors = np.vstack([*(entry.vectors[rows] for entry, rows in picked), query.vector])
        dense = query.similarity(vectors @ vectors.T)
        kernel = lexical + mix.dense * np.exp(dense - 1)
        closeness = (closeness + dense[-1, :-1]) / 2
        centroid = query.similarity(unit(np.add.reduceat(vectors[:-1], firsts)) @ query.vector)
    weights = np.linalg.solve(kernel[:-1, :-1] + RIDGE * np.eye(len(texts)), kernel[-1, :-1])
    ridge = np.add.reduceat(weights, firsts)

    scores = ridge + mix.coverage * coverage + mix.description * lexical[-1, firsts]
    scores += mix.centroid * centroid
    # The fewer skills there are to share it, the more ridge score each gets by chance.
    confidences = coverage + ridge / 2 if query.vector is None else scores - ridge.mean() / 2

    explained = list(zip(texts, closeness.astype(float).round(4).tolist(), strict=True))
    matches = [
        Match(
            entry,
            round(float(scores[place]), 4),
            round(float(confidences[place]), 4),
            sorted(explained[first : first + size], key=itemgetter(1), reverse=True)[
                :NEAREST_SHOWN
            ],
        )
        for place, (entry, first, size) in enumerate(zip(entries, firsts, sizes, strict=True))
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


@lru_cache(maxsize=2000)
def _counted(texts: tuple[str, ...]) -> _Counted:
    """Kept for the skills in demand: hashing a shortlist anew would be a third of a search."""
    rows, buckets, counts = ngrams(texts)
    lengths = np.bincount(rows, minlength=len(texts))
    return _Counted(lengths, buckets.astype(np.int32), (1 + np.log(counts)).astype(np.float32))


def grams_of(messages: Sequence[str]) -> list[_Counted]:
    """Each one's own. Hashing many together is far quicker than one by one."""
    if not messages:
        return []
    lengths, buckets, weights = _counted.__wrapped__(tuple(messages))
    return [
        _Counted(lengths[row : row + 1], buckets[end - size : end], weights[end - size : end])
        for row, (size, end) in enumerate(zip(lengths, lengths.cumsum(), strict=True))
    ]


def _overlap(index: Index, counted: list[_Counted]) -> Floats:
    """TF-IDF cosines between all the texts, with both kinds of n-gram weighing the same."""
    lengths, buckets, weights = map(np.concatenate, zip(*counted, strict=True))
    # By bucket. Sorting keys that carry their places is several times quicker than an argsort.
    keys = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(buckets)))
    order, buckets = keys & 0xFFFFFFFF, keys >> 32
    rows = np.repeat(np.arange(len(lengths)), lengths)[order]
    values = weights[order] * index.idf(buckets)
    groups = 2 * rows + (buckets & 1)
    values /= np.sqrt(2 * np.bincount(groups, values**2))[groups]
    # Most n-grams are in one text only. Without them the matrix is small enough to be dense.
    repeats = np.r_[False, buckets[1:] == buckets[:-1], False]
    kept = np.flatnonzero(repeats[:-1] | repeats[1:])
    columns = np.cumsum(~repeats[kept]) - 1
    matrix = np.zeros((len(lengths), columns.max(initial=-1) + 1), np.float32)
    matrix[rows[kept], columns] = values[kept]
    cosines = matrix @ matrix.T
    np.fill_diagonal(cosines, np.bincount(rows, values**2, len(lengths)))
    return cosines
