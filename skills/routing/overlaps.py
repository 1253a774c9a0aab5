"""TF-IDF cosines between texts, with both kinds of n-gram weighing the same."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skills.routing.ngrams import Integers, ngrams
from skills.routing.postings import Postings

Floats = NDArray[np.floating[Any]]

# An n-gram in under one text in this many is quicker to add pair by pair than to multiply out.
_RARE = 32
_MOST_NGRAMS_KEPT = 2_500_000  # 20 MB: some 2,000 skills


class Counted(NamedTuple):
    lengths: Integers  # how many n-grams each text has
    buckets: NDArray[np.int32]
    weights: NDArray[np.float32]


# For the skills in demand: hashing a shortlist anew would be a third of a search.
_kept: dict[tuple[str, ...], Counted] = {}


def _count(groups: Sequence[Sequence[str]]) -> list[Counted]:
    """Hashing many together is far quicker than one by one."""
    texts = [text for group in groups for text in group]
    rows, buckets, counts = ngrams(texts)
    lengths = np.bincount(rows, minlength=len(texts))
    hashed, weights = buckets.astype(np.int32), (1 + np.log(counts)).astype(np.float32)
    firsts = list(accumulate(map(len, groups), initial=0))
    bounds = zip(pairwise(firsts), pairwise(rows.searchsorted(firsts).tolist()), strict=True)
    return [Counted(lengths[a:b], hashed[c:d], weights[c:d]) for (a, b), (c, d) in bounds]


def _count_once(groups: list[tuple[str, ...]]) -> list[Counted]:
    found = {group: kept for group in groups if (kept := _kept.get(group))}
    if missing := [group for group in groups if group not in found]:
        found.update(zip(missing, _count(missing), strict=True))
        if sum(len(each.buckets) for each in list(_kept.values())) > _MOST_NGRAMS_KEPT:
            _kept.clear()
        _kept.update(found)
    return [found[group] for group in groups]


def grams_of(messages: Sequence[str]) -> list[Counted]:
    return _count([[message] for message in messages])


class Overlaps:
    """Of some skills' texts, numbered in the order given."""

    def __init__(self, groups: Iterable[Sequence[str]], idf: Callable[[Integers], Floats]) -> None:
        counted = _count_once([tuple(texts) for texts in groups])
        lengths, buckets, weights = map(np.concatenate, zip(*counted, strict=True))
        # By bucket. Sorting keys that carry their places is several times quicker than an argsort.
        keys = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(buckets)))
        order, buckets = keys & 0xFFFFFFFF, keys >> 32
        self._postings, self._idf = Postings(buckets), idf
        used, starts, sizes = self._postings.in_use()
        self._rows = np.repeat(np.arange(len(lengths)), lengths)[order]
        self._values = _normalised(
            weights[order] * np.repeat(idf(used), sizes), 2 * self._rows + (buckets & 1)
        )
        self._cosines = self._multiplied(len(lengths), starts, sizes)

    def _multiplied(self, count: int, starts: Integers, sizes: Integers) -> Floats:
        rows, values = self._rows, self._values.astype(np.float32)
        is_common = sizes > max(1, count // _RARE)
        common = _spans(starts[is_common], sizes[is_common])
        matrix = np.zeros((is_common.sum(), count), np.float32)
        matrix[np.repeat(np.arange(len(matrix)), sizes[is_common]), rows[common]] = values[common]

        starts, sizes = starts[~is_common], sizes[~is_common]
        one, ends = _spans(starts, sizes - 1), np.repeat(starts + sizes, sizes - 1)
        half, gap = np.zeros((count, count), np.float32), 1
        # Each holder with the next, then with the next but one: all pairs at once would be many.
        while len(one):
            products = values[one] * values[one + gap]
            np.add.at(half.reshape(-1), rows[one] * count + rows[one + gap], products)
            gap += 1
            has_more = one + gap < ends
            one, ends = one[has_more], ends[has_more]

        cosines: Floats = matrix.T @ matrix
        cosines += half
        cosines += half.T
        np.fill_diagonal(cosines, np.bincount(rows, values**2, count))
        return cosines

    def among(self, rows: Integers) -> Floats:
        return self._cosines.take(rows[:, None] * len(self._cosines) + rows)

    def with_message(self, message: Counted) -> Floats:
        buckets = message.buckets.astype(np.int64)
        values = _normalised(message.weights * self._idf(buckets), buckets & 1)
        starts, sizes = self._postings.of(buckets)
        shared = _spans(starts, sizes)
        products = np.repeat(values, sizes) * self._values[shared]
        return np.bincount(self._rows[shared], products, len(self._cosines)).astype(float)


def _spans(starts: Integers, sizes: Integers) -> Integers:
    """`range(start, start + size)` for each, end to end."""
    offsets: Integers = np.repeat(starts + sizes - sizes.cumsum(), sizes)
    return offsets + np.arange(len(offsets))


def _normalised(values: Floats, groups: Integers) -> Floats:
    """Each group, which is one kind of one text's n-grams, makes half of a unit vector."""
    return np.asarray(values / np.sqrt(2 * np.bincount(groups, values**2))[groups])
