from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from desk import usage
from desk.front import charts, state
from desk.inbox import groups
from history import filing

PERIODS = {"7": 7, "30": 30, "90": 90}
TOP_SKILLS = 8
INBOX_COUNTED = 1000


def fill(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    """unfold's dashboard callback."""
    may = request.user.has_perm
    context |= {"title": _("Front page"), "is_behind": filing.file_newest()}
    if not request.user.get_all_permissions():
        return context
    context["parts"] = [
        (
            part,
            reverse(f"admin:{part.page}_changelist") if part.page and may(part.permission) else "",
        )
        for part in state.parts()
    ]
    steps = [step for step in state.set_up_steps() if may(step.permission)]
    context |= {"steps": steps, "next_step": next((s for s in steps if not s.is_done), None)}
    if may("desk.view_inboxitem"):
        waiting = groups.items(is_done=False, reason="")[:INBOX_COUNTED].count()
        context["waiting"] = f"{waiting - 1}+" if waiting == INBOX_COUNTED else waiting
    if may("history.view_turn"):
        days = PERIODS.get(request.GET.get("days", ""), 30)
        top = list(usage.by_skill(days).order_by("-turns", "key")[:TOP_SKILLS])
        context |= {
            "days": days,
            "periods": PERIODS.values(),
            "charts": charts.daily_charts(*usage.by_day(days)),
            "top_skills": [
                (row["key"], charts.count(row["turns"]), 100 * row["turns"] // top[0]["turns"])
                for row in top
            ],
        }
    return context
