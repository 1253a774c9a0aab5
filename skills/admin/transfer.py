"""The admin's import page and export actions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget, UnfoldBooleanWidget

from access.errors import Refusal
from skills import exporting, proposals
from skills.admin.base import require
from skills.admin.review import ReviewAdmin, edits_in
from skills.formats.columns import HEADERS, bare
from skills.formats.readers import read_file
from skills.importing import plan_import
from skills.models import Skill
from skills.publish_check import check

_MAPPED = "column:"


class ImportForm(forms.Form):
    """The browser sends the file with each step, so the server keeps nothing in between."""

    file = forms.FileField(
        label=_("File"),
        help_text="SKILL.md, .zip, .xlsx, .csv, .jsonl",
        widget=UnfoldAdminFileFieldWidget,
    )
    draft = forms.BooleanField(
        label=_("Save as drafts, without publishing"), required=False, widget=UnfoldBooleanWidget
    )
    overwrite = forms.BooleanField(
        label=_("Overwrite unpublished and conflicting edits"),
        required=False,
        widget=UnfoldBooleanWidget,
    )

    def mapped_columns(self) -> dict[str, str]:
        return {
            name.removeprefix(_MAPPED): column
            for name, column in self.data.items()
            if name.startswith(_MAPPED) and column in HEADERS
        }


def _download(kind: str, skills: QuerySet[Skill]) -> HttpResponse:
    return exporting.download(kind, skills, korean=get_language() == "ko")


def _column_choices() -> list[tuple[str, str]]:
    korean = get_language() == "ko"
    return [
        (key, names[0] if korean else key) for key, names in HEADERS.items() if key != "version"
    ]


class TransferAdmin(ReviewAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("import/", self.import_view, "import"),
            self.route("template/", self.template_view, "template"),
            *super().get_urls(),
        ]

    def template_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_view_permission(request))
        return _download("template", Skill.objects.none())

    def import_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_add_permission(request) and self.has_change_permission(request))
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        if not self.has_publish_permission(request):
            form.fields["draft"].initial = form.fields["draft"].disabled = True
        context = self._import(request, form) if form.is_valid() else {}
        return self.own_page(
            request, "skills/import", title=_("Import skills"), form=form, **context
        )

    def _import(self, request: HttpRequest, form: ImportForm) -> dict[str, Any]:
        given, mapped = form.cleaned_data, form.mapped_columns()
        reading = read_file(given["file"], given["file"].name, mapped=mapped)
        plan = plan_import(reading, draft=given["draft"], overwrite=given["overwrite"])
        needed = ["skills.add_savedquestion", "skills.change_savedquestion"]
        if plan.questions and not request.user.has_perms(needed):
            plan.errors.append(str(_("You may not change test questions, and the file has some.")))
        context: dict[str, Any] = {
            "report": plan.summary(),
            "choices": _column_choices(),
            "columns": [
                (header, sample, _MAPPED + bare(header), mapped.get(bare(header)))
                for header, sample in reading.unknown_columns.items()
            ],
        }
        proposal = proposals.importing(plan)
        if plan.errors or proposal.is_empty:
            return context
        checked = check(proposal)
        if seen := request.POST.get("seen"):
            try:
                self.make_change(request, checked, seen=seen, note="Import.")
                return {"report": context["report"], "is_done": True}
            except Refusal as refusal:
                context["refusal"] = refusal.message
        return context | {"check": checked, "edits": edits_in(proposal)}

    @admin.action(description=_("Export to Excel"), permissions=["view"])
    def export_xlsx(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("xlsx", skills)

    @admin.action(description=_("Export as SKILL.md folders (zip)"), permissions=["view"])
    def export_zip(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("zip", skills)

    @admin.action(description=_("Export for GenOS (zip)"), permissions=["view"])
    def export_genos(self, request: HttpRequest, skills: QuerySet[Skill]) -> HttpResponse:
        return _download("genos", skills)
