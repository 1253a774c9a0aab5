"""Finding n-grams in a list that is sorted by bucket."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skills.routing.ngrams import BUCKETS, Integers


class Postings:
    def __init__(self, buckets: NDArray[np.integer[Any]]) -> None:
        firsts = np.flatnonzero(np.r_[len(buckets) > 0, buckets[1:] != buckets[:-1]])
        # One entry past the end, where a search for an unknown bucket may land.
        self._buckets = np.r_[buckets[firsts], BUCKETS].astype(np.int64)
        self._starts = np.r_[firsts, len(buckets), len(buckets)]

    def in_use(self) -> tuple[Integers, Integers, Integers]:
        """The distinct buckets, where each starts in the list, and how often it is there."""
        return self._buckets[:-1], self._starts[:-2], np.diff(self._starts[:-1])

    def of(self, buckets: Integers) -> tuple[Integers, Integers]:
        """Where each of these starts in the list, and how often it is there."""
        found = self._buckets.searchsorted(buckets)
        starts = self._starts[found]
        sizes = np.where(self._buckets[found] == buckets, self._starts[found + 1] - starts, 0)
        return starts, sizes
