"""Finding turns, and sessions by their turns, without reading the whole table."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from django.db import connection, transaction
from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from history import terms
from history.models import Session, Turn

_DIGIT = re.compile(r"\d")
_NO_LIMIT = 2**63 - 1


@dataclass(frozen=True, kw_only=True)
class Search:
    """All that is given must hold of one turn."""

    words: list[str] = field(default_factory=list)  # each in its question or its answer
    named: list[int] = field(default_factory=list)  # sessions that count as having the words
    within: QuerySet[Session] | None = None  # a few sessions
    client: int | None = None
    agent: str = ""
    skill: str = ""
    status: str = ""
    rating: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    sees_numbers: bool = False

    @property
    def reads_masked_copies(self) -> bool:
        """Which a turn has only once it is filed."""
        return not self.sees_numbers and any(map(_DIGIT.search, self.words))

    def turns(self) -> QuerySet[Turn]:
        wanted = {
            "session__client": self.client,
            "agent": self.agent,
            "skill": self.skill,
            "status": self.status,
            "rating__score": self.rating,
            "started_at__gte": self.since,
            "started_at__lt": self.until,
        }
        turns = Turn.objects.filter(**{lookup: value for lookup, value in wanted.items() if value})
        if self.within is not None:
            turns = turns.filter(session__in=self.within)
        if self.words:
            turns = turns.filter(Q(*map(self._has, self.words)) | Q(session__in=self.named))
        return turns

    def _has(self, word: str) -> Q:
        has = Q(question__icontains=word) | Q(answer__icontains=word)
        if self.sees_numbers or not _DIGIT.search(word):
            return has
        # Or a masked number could be found a few digits at a time.
        return has & Q(filed=True) & (Q(entry__masked="") | Q(entry__masked__icontains=word))

    def newest(
        self, count: int, *, before: int | None = None, per_session: bool = False
    ) -> list[int]:
        """Ids, highest first. With `per_session`, only each session's last match."""
        turns, before = self.turns(), min(before or _NO_LIMIT, _NO_LIMIT)
        if per_session:
            later = turns.filter(session=OuterRef("session"), pk__gt=OuterRef("pk"))
            # In an OR the planner cannot make it a join, for which it would find every match.
            turns = turns.filter(~Exists(later) | Q(pk=0))
        ids = turns.filter(pk__lt=before).order_by("-pk").values_list("pk", flat=True)
        required = self._terms()
        is_narrowed = required or self.since or self.until
        if connection.vendor != "postgresql" or self.within is not None or not is_narrowed:
            return list(ids[:count])
        # The unfiled come first: one that is filed meanwhile is then found twice, and not never.
        found = {*ids.filter(filed=False)[:count], *ids.filter(session__in=self.named)[:count]}
        found.update(self._indexed(turns, required, before, count))
        return sorted(found, reverse=True)[:count]

    def _terms(self) -> set[int]:
        return terms.of_words(self.words) | terms.of_facets(
            client=self.client,
            agent=self.agent,
            skill=self.skill,
            status=self.status,
            rating=self.rating,
        )

    def _indexed(
        self, turns: QuerySet[Turn], required: set[int], before: int, count: int
    ) -> list[int]:
        """The plan is spelled out. Left to itself, the planner walks the whole table for two
        common terms that never meet, and sorts every match of one that it took for rare."""
        ends = Turn.objects.aggregate(
            low=Min("pk"), high=Max("pk"), first=Min("started_at"), last=Max("started_at")
        )
        if ends["low"] is None:
            return []
        period = []
        if self.since or self.until:
            since = max(self.since or ends["first"], ends["first"])
            until = min(self.until or ends["last"], ends["last"])
            period = [terms.as_array(terms.of_period(since, until))]
        one = turns.filter(pk=RawSQL("candidate.turn_id", [])).order_by().values("pk")[:1]
        check, values = one.query.sql_with_params()
        blocks = [min(before, ends["high"]) // terms.BLOCK, ends["low"] // terms.BLOCK]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL jit = off; SET LOCAL enable_seqscan = off")
            cursor.execute(
                "SELECT candidate.turn_id FROM generate_series(%s, %s, -1) AS block,"
                " LATERAL (SELECT turn_id FROM history_searchentry"
                f"  WHERE terms @> (%s::integer[] || {terms.BLOCK_SQL})"
                f"  {'AND terms && %s::integer[]' if period else ''}"
                "  AND turn_id + 0 < %s ORDER BY turn_id + 0 DESC OFFSET 0) AS candidate,"
                f" LATERAL ({check}) AS checked LIMIT %s",
                [*blocks, terms.as_array(required), *period, before, *values, count],
            )
            return [pk for (pk,) in cursor.fetchall()]
