import json
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from access.admin_tools import ReadOnlyAdmin
from history.models import Session, Step, Turn
from history.prompts import replay

TURNS_A_PAGE = 50


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin[Session]):
    list_display = ["external_id", "client", "user", "created_at", "active_at"]
    list_filter = ["client"]
    list_select_related = ["client", "user"]
    search_fields = ["external_id__exact", "user__external_id__exact"]
    search_help_text = _("A whole session id or user id.")
    ordering = ["-active_at"]
    fields = [("client", "user"), ("created_at", "active_at")]
    change_form_template = "admin/history/session.html"

    def page_context(self, request: HttpRequest, session: Session) -> dict[str, Any]:
        pages = Paginator(session.turns.all(), TURNS_A_PAGE)
        return {"turns": pages.get_page(request.GET.get("page", pages.num_pages))}


@admin.register(Turn)
class TurnAdmin(ReadOnlyAdmin[Turn]):
    list_display = ["started_at", "asked", "answered", "agent", "skill", "status"]
    list_display_links = ["started_at", "asked"]
    list_filter = ["status"]
    ordering = ["-id"]
    fields = ["session", ("agent", "skill"), ("status", "started_at", "first_token_ms")]
    change_form_template = "admin/history/turn.html"

    @admin.display(description=_("question"))
    def asked(self, turn: Turn) -> str:
        return Truncator(turn.question[:100]).chars(50)

    @admin.display(description=_("answer"))
    def answered(self, turn: Turn) -> str:
        return Truncator((turn.answer or turn.error)[:100]).chars(70)

    def page_context(self, request: HttpRequest, turn: Turn) -> dict[str, Any]:
        return {"steps": [_for_reading(step) for step in turn.steps.all()]}


def _for_reading(step: Step) -> dict[str, Any]:
    data = dict(step.data)
    sent = replay(data.pop("prompt")) if "prompt" in data else {"messages": [], "tools": []}
    messages = [
        (message.pop("role"), message.pop("content"), _pretty(message))
        for message in sent["messages"]
    ]
    return {
        "row": step,
        "messages": messages,
        "tools": _pretty(sent["tools"]),
        "data": _pretty(data),
    }


def _pretty(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) if value else ""
