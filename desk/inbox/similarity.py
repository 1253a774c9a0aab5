"""Which messages ask the same thing, by the router's own n-grams."""

from collections.abc import Sequence

import numpy as np

from skills.routing.ngrams import ngrams

ALIKE = 0.45  # the cosine from which two messages are grouped
SAME_NEAREST_SKILL = 0.15  # is added to it: the router has also weighed their meaning
_COLUMNS = 2048
# As if this many unrelated messages were there too. Among three that are alike, the words that
# they share would otherwise count for least.
_UNSEEN = 200


def cluster(texts: Sequence[str], nearest_skills: Sequence[str]) -> list[list[int]]:
    """Places in `texts`. The earlier lead, and each of the others joins the leader most like it,
    so that a group cannot drift from one subject to the next."""
    if not texts:
        return []
    skills = np.unique(nearest_skills, return_inverse=True)[1]
    has_skill = np.array([bool(name) for name in nearest_skills])
    likeness = _cosines(texts)
    likeness[(skills[:, None] == skills) & has_skill] += SAME_NEAREST_SKILL
    is_taken, leaders = np.zeros(len(texts), bool), []
    for place in range(len(texts)):
        if not is_taken[place]:
            leaders.append(place)
            is_taken |= likeness[place] >= ALIKE
    joined = likeness[leaders].argmax(0)
    joined[leaders] = range(len(leaders))
    groups: list[list[int]] = [[] for _leader in leaders]
    for place, group in enumerate(joined.tolist()):
        groups[group].append(place)
    return groups


def _cosines(texts: Sequence[str]) -> np.typing.NDArray[np.float32]:
    rows, buckets, _counts = ngrams(texts)
    _used, columns, holders = np.unique(buckets, return_inverse=True, return_counts=True)
    values = np.log((len(texts) + _UNSEEN) / (holders + 1))[columns]
    kinds = 2 * rows + (buckets & 1)
    values /= np.sqrt(2 * np.bincount(kinds, values**2))[kinds]
    # Folded into a dense matrix. With a sign each, n-grams that share a column cancel out.
    shared = holders[columns] > 1
    rows, buckets, values = rows[shared], buckets[shared], values[shared]
    cells = rows * _COLUMNS + (buckets >> 2) % _COLUMNS
    sums = np.bincount(cells, values * ((buckets & 2) - 1), len(texts) * _COLUMNS)
    matrix = sums.astype(np.float32).reshape(len(texts), _COLUMNS)
    return matrix @ matrix.T
