"""Scores the router on questions whose right skill is known."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from access.errors import Refusal
from skills.models import Catalogue, SavedQuestion, Skill, SkillVersion
from skills.routing import router
from skills.routing.ngrams import words_of
from skills.routing.results import Routing
from skills.routing.searcher import THRESHOLDS

FEWEST_FOR_THRESHOLD = 20
SHARE_KEPT_WITHOUT_NULLS = 0.95
_STEP = 0.0001  # Confidences have four decimals.


@dataclass(frozen=True)
class Outcome:
    query: str
    expected: str  # empty when no skill should take it
    routing: Routing

    @property
    def names(self) -> list[str]:
        return [match.name for match in self.routing.matches]

    @property
    def confidence(self) -> float:
        return self.routing.matches[0].confidence if self.routing.matches else -1


def cases_in(questions: QuerySet[SavedQuestion]) -> list[tuple[str, str]]:
    rows = questions.filter(skill__retired_at=None).values_list("text", "skill__name")
    return [(text, name or "") for text, name in rows]


def run(cases: Iterable[tuple[str, str]]) -> list[Outcome]:
    return [Outcome(query, expected, router.search(query)) for query, expected in cases]


def at_threshold(outcomes: Sequence[Outcome], threshold: float) -> list[Outcome]:
    return [replace(o, routing=replace(o.routing, threshold=threshold)) for o in outcomes]


def _share(hits: Sequence[Any]) -> float | None:
    return round(float(np.mean(hits)), 4) if len(hits) else None


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Top-k ignores the threshold and the questions that no skill should take."""
    scoped = [outcome for outcome in outcomes if outcome.expected]
    nulls = [outcome for outcome in outcomes if not outcome.expected]
    cut = np.quantile([outcome.confidence for outcome in scoped], 0.1) if scoped else None
    confused = Counter(
        (o.expected, o.names[0]) for o in scoped if o.names and o.names[0] != o.expected
    )
    live = SkillVersion.objects.filter(pk__in=Skill.objects.live().values("published"))
    skills = list(live.values_list("name", "description", "examples"))
    return {
        **{f"top{k}": _share([o.expected in o.names[:k] for o in scoped]) for k in (1, 3, 5)},
        "rejected_at_90_kept": _share([o.confidence < cut for o in nulls if cut is not None]),
        "threshold": max(outcome.routing.threshold for outcome in outcomes),
        "kept_at_threshold": _share([bool(o.routing.claimed) for o in scoped]),
        "rejected_at_threshold": _share([not o.routing.claimed for o in nulls]),
        "queries": len(scoped),
        "null_queries": len(nulls),
        "mode": "/".join(sorted({outcome.routing.mode for outcome in outcomes})),
        "confused": [
            {"expected": expected, "got": got, "count": count}
            for (expected, got), count in confused.most_common(10)
        ],
        "also_examples": _leaked([outcome.query for outcome in outcomes], skills),
        "unknown_skills": sorted({o.expected for o in scoped} - {name for name, *_ in skills}),
    }


def _leaked(queries: list[str], skills: list[tuple[str, str, list[str]]]) -> list[str]:
    """Queries that the index holds, as an example or quoted in a description, prove nothing."""
    indexed = {
        "".join(words_of(text))
        for _name, description, examples in skills
        for text in [description, *description.split('"')[1::2], *examples]
    }
    return [query for query in queries if "".join(words_of(query)) in indexed]


def best_threshold(outcomes: Sequence[Outcome]) -> float:
    """The one that best parts the questions in scope from those that are not.

    Test questions are easier than customers' messages, so it leaves the default only as far as
    they give a reason to: a higher threshold is of use only for what it is seen to reject.
    """
    scoped = np.sort([outcome.confidence for outcome in outcomes if outcome.expected])
    nulls = np.sort([outcome.confidence for outcome in outcomes if not outcome.expected])
    if len(scoped) < FEWEST_FOR_THRESHOLD:
        message = _("Setting the threshold takes at least %(count)s test questions with a skill.")
        raise Refusal(message % {"count": FEWEST_FOR_THRESHOLD})
    mode = "hybrid" if Catalogue.load().embedding_model else "lexical"
    if any(outcome.routing.mode != mode for outcome in outcomes):
        raise Refusal(_("The embedding model is unavailable, so the threshold cannot be set now."))
    default = THRESHOLDS[mode]
    if not len(nulls):
        return min(
            default, float(np.quantile(scoped, 1 - SHARE_KEPT_WITHOUT_NULLS, method="lower"))
        )
    # Each question is kept at its own confidence, and rejected one step above it.
    cuts = np.r_[default, scoped, nulls + _STEP].round(4)
    lost = scoped.searchsorted(cuts) / len(scoped)
    # One or two questions cannot speak for everything that is out of scope.
    rejected = nulls.searchsorted(cuts) / max(len(nulls), FEWEST_FOR_THRESHOLD)
    # Turning a customer away counts double: a wrong claim can still be put right by the model.
    gains = (rejected - 2 * lost).round(9)
    return float(cuts[np.lexsort((abs(cuts - default), -gains))[0]])
