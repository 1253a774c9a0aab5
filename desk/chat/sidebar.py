"""A member of staff's own conversations, latest first."""

from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _

from history.models import Session, Turn
from history.sql import storable

AT_FIRST = 50
TITLE_CHARS = 100
SEARCH_CHARS = 200


def listing(sessions: QuerySet[Session], search: str = "", count: int = AT_FIRST) -> dict[str, Any]:
    turns = Turn.objects.filter(session=OuterRef("pk"))
    if search := storable(search).strip()[:SEARCH_CHARS]:
        asked = Exists(turns.filter(question__icontains=search))
        sessions = sessions.filter(Q(title__icontains=search) | asked)
    opening = Subquery(turns.order_by("number").values(start=Left("question", TITLE_CHARS))[:1])
    latest = sessions.annotate(opening=opening).order_by("-active_at", "-pk")
    rows = list(latest.values_list("external_id", "title", "opening", "active_at")[: count + 1])
    return {
        "sessions": [
            {"id": chat, "title": title or opening or _("New chat"), "period": _period(active_at)}
            for chat, title, opening, active_at in rows[:count]
        ],
        "next_count": 2 * count if len(rows) > count else None,
        "search": search,
    }


def _period(moment: datetime) -> str:
    days = (timezone.localdate() - timezone.localdate(moment)).days
    if days < 2:
        return _("Yesterday") if days == 1 else _("Today")
    return _("Past 7 days") if days <= 7 else _("Older")
