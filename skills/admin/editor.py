"""A skill's page."""

from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from django.contrib import messages
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, reverse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from access.errors import Refusal
from access.markdown import to_html
from skills import publish_check, registry, tool_fields
from skills.admin.base import SkillsAdmin, require
from skills.admin.filters import metadata_values
from skills.admin.form import SkillForm
from skills.advice import advice_on, known_results
from skills.diffs import differences
from skills.formats.columns import METADATA_COLUMNS
from skills.models import Blob, Skill
from skills.tools import all_tools

VERSIONS_SHOWN = 8
CHECKED_WHILE_TYPING = ("description", "examples", "body", "required_tools", "replies", "hook")


def _feedback(form: SkillForm) -> dict[str, str]:
    """The parts of the page that follow the text, as HTML by their names."""
    draft, tools = form.draft, all_tools()
    advice = advice_on(draft, hook=form.hook_source)
    about: dict[str, dict[str, Any]] = {
        "required_tools": {"tools": [tools[n] for n in draft.required_tools if n in tools]},
        "replies": {"fields": tool_fields.offered(known_results(draft))},
    }
    notes = {
        name: render_to_string(
            "admin/skills/skill/notes.html",
            {"errors": form.errors.get(name), "advice": advice.get(name), **about.get(name, {})},
        )
        for name in CHECKED_WHILE_TYPING
    }
    return {**notes, "preview": to_html(draft.body)}


class EditorAdmin(SkillsAdmin):
    form = SkillForm
    fields = ["name"]  # The form declares the others, and the template lays them out.

    class Media:
        js = ["skills/editor.js"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("feedback/", self.feedback_view, "feedback"),
            self.route("prepare/", self.prepare_view, "prepare"),
            self.route("<int:pk>/feedback/", self.feedback_view, "feedback"),
            self.route("<int:pk>/file/", self.file_view, "file"),
            self.route("<int:pk>/discard/", self.discard_view, "discard"),
            *super().get_urls(),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Skill | None = None) -> list[str]:
        # A new name reaches agents at once, so it is a kind of publishing.
        return (
            ["name"] if obj and obj.published and not self.has_publish_permission(request) else []
        )

    def has_delete_permission(self, request: HttpRequest, obj: Skill | None = None) -> bool:
        return False  # Turns refer to its versions. Retire it instead.

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        form, skill = context["adminform"].form, context["original"]
        context |= {
            "form": form,
            "feedback": _feedback(form),
            "can_edit": skill is None or self.has_change_permission(request, skill),
            "facets": [(form[key], metadata_values(key)) for key in METADATA_COLUMNS],
        }
        if skill:
            context["versions"] = skill.versions.order_by("-number")[:VERSIONS_SHOWN]
            context["question_count"] = skill.savedquestion_set.count()
        if skill and skill.published:
            context["unpublished"] = differences(skill.published, skill)
            context["hook_failures"] = skill.published.hook_failures.order_by("-at")
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Skill, form: Any, change: bool) -> None:
        if not form.changed_data:
            return  # A new revision would only get in the way of someone who is editing.
        registry.store_files(form.blobs)
        registry.save_drafts([obj], author=request.user.get_username())

    def response_add(self, request: HttpRequest, obj: Skill, *args: Any, **kw: Any) -> HttpResponse:
        is_popup = "_popup" in request.POST
        return super().response_add(request, obj) if is_popup else self._saved(request, obj)

    def response_change(self, request: HttpRequest, obj: Skill) -> HttpResponse:
        is_popup = "_popup" in request.POST
        return super().response_change(request, obj) if is_popup else self._saved(request, obj)

    def _saved(self, request: HttpRequest, skill: Skill) -> HttpResponse:
        # `published` is still the version from before the save.
        renamed = skill.published and skill.published.name != skill.name
        if renamed:
            message = _("Renamed to %(name)s. Agents use the new name at once.")
            messages.success(request, message % {"name": skill.name})
        only_renamed = renamed and not skill.has_unpublished_edit
        if "_publish" in request.POST and not only_renamed:
            url = reverse("admin:skills_skill_review", args=["publish"], query={"ids": skill.pk})
            return redirect(url)
        if not only_renamed:
            messages.success(request, _("The draft is saved. Customers do not see it yet."))
        filters: Any = {"preserved_filters": self.get_preserved_filters(request), "opts": self.opts}
        url = reverse("admin:skills_skill_change", args=[skill.pk])
        return redirect(add_preserved_filters(filters, url))

    @method_decorator(require_POST)
    def feedback_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        require(self.has_change_permission(request) if pk else self.has_add_permission(request))
        form = SkillForm(request.POST, instance=get_object_or_404(Skill, pk=pk) if pk else None)
        form.full_clean()
        return JsonResponse(_feedback(form))

    @method_decorator(require_POST)
    def prepare_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_change_permission(request) or self.has_add_permission(request))
        publish_check.prepare()
        return HttpResponse(status=204)

    def file_view(self, request: HttpRequest, pk: int) -> FileResponse:
        require(self.has_view_permission(request))
        path = request.GET.get("path", "")
        if not (digest := get_object_or_404(Skill, pk=pk).files.get(path)):
            raise Http404
        data, name = BytesIO(Blob.objects.get(pk=digest).data), PurePosixPath(path).name
        return FileResponse(data, as_attachment=True, filename=name)

    @method_decorator(require_POST)
    def discard_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(self.has_change_permission(request))
        skill, seen = get_object_or_404(Skill, pk=pk), request.POST.get("seen_revision", "")
        skill.revision = int(seen[:18]) if seen.isdecimal() else -1
        try:
            registry.discard_draft(skill, author=request.user.get_username())
            self.log_change(request, skill, "Discarded the draft.")
        except Refusal as refusal:
            messages.error(request, refusal.message)
        return redirect("admin:skills_skill_change", pk)
