import json
from typing import Any, TypeVar

from django.contrib import admin
from django.contrib.admin.models import DELETION, LogEntry
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from access.admin_tools import VIEW_NUMBERS, ReadOnlyAdmin
from access.models import EndUser
from access.personal import mask
from history.downloads import as_download
from history.erasure import erase_sessions, erase_users
from history.models import Note, Session, Step, Turn, Upload
from history.pages import pages_of
from history.prompts import replay

M = TypeVar("M", bound=Model)

TURNS_A_PAGE = 50


def _glimpse(text: str, chars: int) -> str:
    """Masked for everyone, and first: half a number would no longer be recognised."""
    return Truncator(mask(text[: chars + 50])).chars(chars)


class ErasableAdmin(ReadOnlyAdmin[M]):
    """Django's own delete pages, without their list of every row or a log that names the person."""

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.delete_{self.opts.model_name}")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        shown = [_("%(name)s, and all that belongs to it") % {"name": obj} for obj in objs[:100]]
        count = objs.count() if isinstance(objs, QuerySet) else len(objs)
        return shown, {self.opts.verbose_name_plural: count}, set(), []

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        nameless = [self.model(pk=obj.pk) for obj in queryset]
        return LogEntry.objects.log_actions(request.user.pk, nameless, DELETION)  # type: ignore[arg-type]

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        self.delete_queryset(request, self.get_queryset(request).filter(pk=obj.pk))


@admin.register(EndUser)
class EndUserAdmin(ErasableAdmin[EndUser]):
    list_display = ["external_id", "client"]
    list_filter = ["client"]
    list_select_related = ["client"]
    search_fields = ["external_id__exact"]
    search_help_text = _("A whole user id.")
    ordering = ["-id"]
    fields = [("external_id", "client")]
    change_form_template = "admin/history/user.html"

    def page_context(self, request: HttpRequest, user: EndUser) -> dict[str, Any]:
        return {"notes": user.notes.all() if request.user.has_perm("history.view_note") else []}

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[EndUser]) -> None:
        erase_users(queryset)


@admin.register(Note)
class NoteAdmin(ErasableAdmin[Note]):
    list_display = ["text", "user", "created_at"]
    list_select_related = ["user"]
    search_fields = ["user__external_id__exact"]
    search_help_text = _("A whole user id.")
    ordering = ["-id"]


@admin.register(Session)
class SessionAdmin(ErasableAdmin[Session]):
    list_display = ["external_id", "client", "user", "turn_count", "created_at", "active_at"]
    list_filter = ["client"]
    list_select_related = ["client", "user"]
    search_fields = ["external_id__exact", "user__external_id__exact"]
    search_help_text = _("A whole session id or user id.")
    ordering = ["-active_at"]
    fields = [("client", "user"), ("created_at", "active_at")]
    change_form_template = "admin/history/session.html"

    def page_context(self, request: HttpRequest, session: Session) -> dict[str, Any]:
        turns = session.turns.select_related("rating").prefetch_related("uploads")
        pages = Paginator(turns, TURNS_A_PAGE)
        return {"turns": pages.get_page(request.GET.get("page", pages.num_pages))}

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Session]) -> None:
        erase_sessions(queryset)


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
        return _glimpse(turn.question, 50)

    @admin.display(description=_("answer"))
    def answered(self, turn: Turn) -> str:
        return _glimpse(turn.answer or turn.error, 70)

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


@admin.register(Upload)
class UploadAdmin(ReadOnlyAdmin[Upload]):
    list_display = ["name", "session", "size", "pages", "created_at"]
    list_select_related = ["session"]
    ordering = ["-id"]
    fields = [("session", "turn"), ("size", "length", "created_at"), "digest", "refusal"]
    change_form_template = "admin/history/upload.html"

    def page_context(self, request: HttpRequest, upload: Upload) -> dict[str, Any]:
        text = upload.text if request.user.has_perm(VIEW_NUMBERS) else mask(upload.text)
        return {"page": Paginator(pages_of(text), 1).get_page(request.GET.get("page"))}

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.download)
        return [path("<int:pk>/file/", view, name="history_upload_file"), *super().get_urls()]

    def download(self, request: HttpRequest, pk: int) -> FileResponse:
        """A file cannot be masked."""
        if not (self.has_view_permission(request) and request.user.has_perm(VIEW_NUMBERS)):
            raise PermissionDenied
        return as_download(get_object_or_404(Upload, pk=pk))
