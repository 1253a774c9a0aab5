from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, re_path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from access.admin_lists import LongListAdmin, Page
from access.admin_tools import two_lines
from history import exporting
from history.admin import exports
from history.admin.erasing import ErasableAdmin
from history.admin.filters import TurnFilters
from history.admin.steps import for_reading
from history.erasure import erase_sessions
from history.models import Session, Turn
from history.search import Search
from history.templatetags.conversation import GLIMPSED, glimpse, verdicts

M = TypeVar("M", bound=Model)

TURNS_A_PAGE = 50


class SearchedAdmin(LongListAdmin[M]):
    filters = TurnFilters
    change_list_template = "admin/history/list.html"
    exported: Callable[[Search], Iterator[list[int]]]

    def get_urls(self) -> list[URLPattern]:
        view, name = (
            self.admin_site.admin_view(self.export),
            f"history_{self.opts.model_name}_export",
        )
        return [re_path(r"^export\.(?P<kind>csv|jsonl)$", view, name=name), *super().get_urls()]

    def export(self, request: HttpRequest, kind: str) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return exports.download(request, kind, self.exported)

    def matches(self, form: TurnFilters, cursor: str, *, per_session: bool = False) -> Page:
        size, before = self.list_per_page, int(cursor) if cursor else None
        ids = form.search.newest(size + 1, before=before, per_session=per_session)
        return Page(ids[:size], str(ids[size - 1]) if len(ids) > size else "")


def _in_brief(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    """An answer can be a megabyte long."""
    starts = {f"{name}_start": Left(name, GLIMPSED) for name in ("question", "answer", "error")}
    brief = turns.select_related("rating").defer("question", "answer", "error", "sources")
    return brief.annotate(**starts)


def _time(moment: Any) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}"


@admin.register(Session)
class SessionAdmin(SearchedAdmin[Session], ErasableAdmin[Session]):
    newest_by = "active_at"
    exported = staticmethod(exporting.whole_sessions)
    list_display = ["asked", "outcome", "who", "turn_count", "active"]
    fields = [("client", "user"), ("created_at", "active_at")]
    change_form_template = "admin/history/session.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return super().get_queryset(request).select_related("client", "user")

    def narrowed(self, rows: QuerySet[Session], form: TurnFilters) -> QuerySet[Session]:
        if not form.has_changed():
            return rows
        matching = Q(pk__in=form.search.turns().values("session"))
        return rows.filter(matching | form.sessions_without_turns())

    def page(self, rows: QuerySet[Session], form: TurnFilters, cursor: str) -> Page:
        """Each session has a turn to show for it: its last match, or else its first turn."""
        if not form.has_changed():
            first = Turn.objects.filter(session=OuterRef("pk")).order_by("number").values("pk")[:1]
            page = super().page(rows.annotate(shown_id=Subquery(first)), form, cursor)
            turns = _in_brief(Turn.objects.all()).in_bulk([row.shown_id for row in page.rows])
            for session in page.rows:
                session.shown = turns.get(session.shown_id)
            return page
        matches = self.matches(form, cursor, per_session=True)
        found = _in_brief(Turn.objects.filter(pk__in=matches.rows)).order_by("-pk")
        sessions = []
        for turn in found.select_related("session__client", "session__user"):
            vars(turn.session)["shown"] = turn
            sessions.append(turn.session)
        if not cursor:
            bare = Session.objects.filter(form.sessions_without_turns())
            sessions += bare.select_related("client", "user")[: self.list_per_page]
        return Page(sessions, matches.older)

    @admin.display(description=_("conversation"))
    def asked(self, session: Any) -> str:
        turn = getattr(session, "shown", None)
        return two_lines(
            glimpse(turn.question_start, 60) if turn else "-",
            session.external_id,
        )

    @admin.display(description=_("skill"))
    def outcome(self, session: Any) -> str:
        return verdicts(turn) if (turn := getattr(session, "shown", None)) else ""

    @admin.display(description=_("customer"))
    def who(self, session: Session) -> str:
        return two_lines(session.user or "-", session.client)

    @admin.display(description=_("last question"))
    def active(self, session: Session) -> str:
        return _time(session.active_at)

    def page_context(self, request: HttpRequest, session: Session) -> dict[str, Any]:
        turns = session.turns.select_related("rating").prefetch_related("uploads")
        pages = Paginator(turns, TURNS_A_PAGE)
        return {
            "turns": pages.get_page(request.GET.get("page", pages.num_pages)),
            "waiting_files": session.uploads.filter(turn=None),
        }

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Session]) -> None:
        erase_sessions(queryset)


@admin.register(Turn)
class TurnAdmin(SearchedAdmin[Turn]):
    exported = staticmethod(exporting.matching_turns)
    list_display = ["asked", "outcome", "agent", "first_token_ms", "started"]
    fields = ["session"]
    change_form_template = "admin/history/turn.html"

    def narrowed(self, rows: QuerySet[Turn], form: TurnFilters) -> QuerySet[Turn]:
        return form.search.turns()

    def page(self, rows: QuerySet[Turn], form: TurnFilters, cursor: str) -> Page:
        matches = self.matches(form, cursor)
        turns = _in_brief(Turn.objects.filter(pk__in=matches.rows)).order_by("-pk")
        return Page(list(turns), matches.older)

    @admin.display(description=_("question and answer"))
    def asked(self, turn: Any) -> str:
        return two_lines(
            glimpse(turn.question_start, 60),
            glimpse(turn.error_start or turn.answer_start, 80),
        )

    @admin.display(description=_("skill"))
    def outcome(self, turn: Turn) -> str:
        return verdicts(turn)

    @admin.display(description=_("asked"))
    def started(self, turn: Turn) -> str:
        return _time(turn.started_at)

    def page_context(self, request: HttpRequest, turn: Turn) -> dict[str, Any]:
        steps = list(turn.steps.all())
        longest = max((step.duration_ms for step in steps), default=0)
        others = Turn.objects.filter(session=turn.session_id).values_list("pk", flat=True)
        earlier = others.filter(number__lt=turn.number)
        return {
            "steps": [for_reading(step, longest_ms=longest) for step in steps],
            "total_ms": turn.duration_ms,
            "input_tokens": sum(step.input_tokens or 0 for step in steps),
            "output_tokens": sum(step.output_tokens or 0 for step in steps),
            "previous": earlier.last(),
            "next": others.filter(number__gt=turn.number).first(),
            # Counted, since retention takes a session's oldest turns.
            "session_page": earlier.count() // TURNS_A_PAGE + 1,
        }
