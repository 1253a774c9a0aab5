"""The admin's import page and export actions."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget, UnfoldBooleanWidget

from access.admin_tools import ModelAdmin
from access.errors import Refusal
from skills import exporting
from skills.formats.readers import read_file
from skills.importing import apply_import, plan_import
from skills.models import Skill


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text="SKILL.md, .zip, .xlsx, .csv, .jsonl",
        widget=UnfoldAdminFileFieldWidget,
    )
    dry_run = forms.BooleanField(
        label=_("Only show what would change"), required=False, widget=UnfoldBooleanWidget
    )
    draft = forms.BooleanField(
        label=_("Save as drafts, without publishing"), required=False, widget=UnfoldBooleanWidget
    )
    overwrite = forms.BooleanField(
        label=_("Overwrite unpublished and conflicting edits"),
        required=False,
        widget=UnfoldBooleanWidget,
    )


def _download(kind: str, skills: QuerySet[Skill]) -> HttpResponse:
    return exporting.download(kind, skills, korean=get_language() == "ko")


class TransferAdmin(ModelAdmin[Skill]):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("import/", view(self.import_view), name="skills_skill_import"),
            path("template/", view(self.template_view), name="skills_skill_template"),
            *super().get_urls(),
        ]

    def template_view(self, request: HttpRequest) -> HttpResponse:
        return _download("template", Skill.objects.none())

    def import_view(self, request: HttpRequest) -> HttpResponse:
        if not (self.has_add_permission(request) and self.has_change_permission(request)):
            raise PermissionDenied
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        context: dict[str, Any] = {"title": _("Import skills"), "form": form, "opts": self.opts}
        if form.is_valid():
            given = form.cleaned_data
            draft = given["draft"] or not request.user.has_perm("skills.publish_skill")
            reading = read_file(given["file"], given["file"].name)
            plan = plan_import(reading, draft=draft, overwrite=given["overwrite"])
            try:
                if not (plan.errors or given["dry_run"]):
                    apply_import(plan, author=request.user.get_username())
                context |= {"report": plan.summary(), "dry_run": given["dry_run"]}
            except Refusal as refusal:
                self.message_user(request, refusal.message, messages.ERROR)
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/skills/import.html", context)

    @admin.action(description=_("Export to Excel"), permissions=["view"])
    def export_xlsx(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("xlsx", skills)

    @admin.action(description=_("Export as SKILL.md folders (zip)"), permissions=["view"])
    def export_zip(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("zip", skills)

    @admin.action(description=_("Export for GenOS (zip)"), permissions=["view"])
    def export_genos(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("genos", skills)
