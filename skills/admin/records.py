"""Versions, test questions and the routing settings."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.contrib.filters.admin import AutocompleteSelectFilter

from access.admin_tools import ReadOnlyAdmin
from skills import evaluation
from skills.admin.base import SkillsAdmin
from skills.admin.review import review_threshold
from skills.diffs import differences
from skills.formats import skillmd
from skills.formats.incoming import one_line
from skills.models import Catalogue, SavedQuestion, SkillVersion


@admin.register(SkillVersion)
class SkillVersionAdmin(SkillsAdmin, ReadOnlyAdmin[SkillVersion]):
    list_display = ["skill", "number", "author", "created_at", "is_published"]
    list_select_related = ["skill"]
    fields = ["skill", "number", "author", "created_at"]
    search_fields = ["name"]
    ordering = ["-id"]

    @admin.display(description=_("in use"))
    def is_published(self, version: SkillVersion) -> str:
        return (
            "✓" if version.skill.published_id == version.pk and not version.skill.retired_at else ""
        )

    def page_context(self, request: HttpRequest, version: SkillVersion) -> dict[str, Any]:
        skill = version.skill
        earlier = skill.versions.filter(number=version.number - 1).first()
        return {
            "changed": differences(earlier, version),
            "if_restored": {} if skill.retired_at else differences(skill.published, version),
            "as_file": skillmd.write(version).decode(),
        }


class SavedQuestionForm(forms.ModelForm[SavedQuestion]):
    def clean_text(self) -> str:
        return one_line(self.cleaned_data["text"])


@admin.register(SavedQuestion)
class SavedQuestionAdmin(SkillsAdmin):
    form = SavedQuestionForm
    list_display = ["text", "right_skill", "origin"]
    list_filter = [
        ("skill", AutocompleteSelectFilter),
        ("skill", admin.EmptyFieldListFilter),
        "origin",
    ]
    list_filter_submit = True
    list_select_related = ["skill"]
    search_fields = ["text", "skill__name"]
    autocomplete_fields = ["skill"]
    actions = ["set_threshold"]

    @admin.display(description=_("right skill"), ordering="skill__name")
    def right_skill(self, question: SavedQuestion) -> str:
        return str(question.skill or _("No skill"))

    @admin.action(description=_("Set the threshold from these questions"), permissions=["publish"])
    def set_threshold(
        self, request: HttpRequest, questions: QuerySet[SavedQuestion]
    ) -> HttpResponse:
        outcomes = evaluation.run(evaluation.cases_in(questions))
        return review_threshold(evaluation.best_threshold(outcomes))


@admin.register(Catalogue)
class CatalogueAdmin(SkillsAdmin):
    list_display = ["__str__", "embedding_model", "threshold_in_use"]
    fields = ["embedding_model", "threshold"]
    readonly_fields = ["embedding_model"]

    @admin.display(description=_("confidence threshold"))
    def threshold_in_use(self, catalogue: Catalogue) -> str:
        return str(_("the default") if catalogue.threshold is None else catalogue.threshold)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Catalogue | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Catalogue | None = None) -> bool:
        return super().has_change_permission(request) and self.has_publish_permission(request)

    def save_model(self, request: HttpRequest, obj: Catalogue, form: Any, change: bool) -> None:
        """It reaches every customer at once, so it is saved and logged only after the check."""

    def log_change(self, request: HttpRequest, obj: Catalogue, message: Any) -> Any:
        return None

    def response_change(self, request: HttpRequest, obj: Catalogue) -> HttpResponse:
        return review_threshold(obj.threshold)
