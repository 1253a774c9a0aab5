from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from access.admin_lists import Filters, LongListAdmin
from access.admin_masking import VIEW_NUMBERS
from access.personal import mask
from history import disclosures
from history.admin.filters import sessions_known_as
from history.downloads import as_download
from history.models import Disclosure, Upload
from history.pages import pages_of


class UploadFilters(Filters):
    q = forms.CharField(label=_("A whole session id or user id"), required=False)
    dated_by = "created_at"

    def condition(self) -> Q:
        named = self.cleaned_data["q"]
        return super().condition() & (Q(session__in=sessions_known_as(named)) if named else Q())


@admin.register(Upload)
class UploadAdmin(LongListAdmin[Upload]):
    filters = UploadFilters
    newest_by = "created_at"
    list_display = ["name", "session", "size", "pages", "created_at"]
    fields = [("session", "turn"), ("size", "length"), "created_at", "digest", "refusal"]
    change_form_template = "admin/history/upload.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Upload]:
        return super().get_queryset(request).select_related("session")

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
        upload = get_object_or_404(Upload, pk=pk)
        disclosures.record(request.user, Disclosure.Kind.FILE, Upload, [pk])
        return as_download(upload)
