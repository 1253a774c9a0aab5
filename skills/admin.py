from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import localize
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from access.admin_tools import ModelAdmin, ReadOnlyAdmin, RefusalsAsMessages
from skills import evaluation, registry
from skills.admin_transfer import TransferAdmin
from skills.changes import changing_catalogue
from skills.formats import skillmd
from skills.forms import SkillForm
from skills.hooks import script
from skills.models import Catalogue, SavedQuestion, Skill, SkillVersion
from skills.routing import router


def may_publish(request: HttpRequest) -> bool:
    return request.user.has_perm("skills.publish_skill")


def _routing_notice() -> object:
    return {
        "downloading": _(
            "The embedding model is downloading. Until then, routing uses words only."
        ),
        "unavailable": _("The embedding model cannot be had, so routing uses words only."),
        "indexing": _("Skills are being embedded. Searches use the earlier index meanwhile."),
    }.get(router.state().embedding)


@admin.register(Skill)
class SkillAdmin(RefusalsAsMessages, TransferAdmin):
    form = SkillForm
    fields = [
        "name",
        "state",
        "description",
        "examples",
        "body",
        "required_tools",
        "replies",
        "metadata",
        "bundled_files",
        "hook_state",
        "version_links",
        "seen_revision",
    ]
    readonly_fields = ["state", "bundled_files", "hook_state", "version_links"]
    list_display = ["name", "summary", "state", "origin"]
    list_filter = [("retired_at", admin.EmptyFieldListFilter), "origin"]
    list_select_related = ["published"]
    search_fields = ["name", "description"]
    actions = ["publish", "retire", "reinstate", "export_xlsx", "export_zip", "export_genos"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"routing_notice": _routing_notice()})

    @admin.display(description=_("description"))
    def summary(self, skill: Skill) -> str:
        return Truncator(skill.description).chars(70)

    @admin.display(description=_("state"))
    def state(self, skill: Skill) -> str:
        if skill.retired_at:
            return str(_("Retired"))
        if skill.published is None:
            return str(_("Draft"))
        states: list[object] = [_("Published, v%(number)s") % {"number": skill.published.number}]
        if skill.indexed_id != skill.published_id:
            states.append(_("being indexed"))
        if skill.has_unpublished_edit:
            states.append(_("with an unpublished edit"))
        return " · ".join(map(str, states))

    @admin.display(description=_("bundled files"))
    def bundled_files(self, skill: Skill) -> str:
        return ", ".join(sorted(skill.files)) or "-"

    @admin.display(description=_("hooks"))
    def hook_state(self, skill: Skill) -> str:
        failures = skill.published.hook_failures.order_by("-at") if skill.published else []
        lines = ((localize(timezone.localtime(each.at)), each) for each in failures)
        usual = _("Its own script") if script.is_bundled(skill) else _("Standard")
        return format_html_join("", '<p class="notice danger">{}, {}</p>', lines) or str(usual)

    @admin.display(description=_("skill versions"))
    def version_links(self, skill: Skill) -> str:
        if not skill.published_id:
            return "-"
        url = reverse("admin:skills_skillversion_changelist", query={"skill__id__exact": skill.pk})
        return format_html('<a href="{}">{}</a>', url, _("See or restore earlier versions"))

    def get_readonly_fields(self, request: HttpRequest, obj: Skill | None = None) -> list[str]:
        # A new name reaches agents at once, so it is a kind of publishing.
        locked = ["name"] if obj and obj.published and not may_publish(request) else []
        return [*self.readonly_fields, *locked]

    def has_delete_permission(self, request: HttpRequest, obj: Skill | None = None) -> bool:
        return False  # Turns refer to its versions. Retire it instead.

    def has_publish_permission(self, request: HttpRequest) -> bool:
        return may_publish(request)

    def save_model(self, request: HttpRequest, obj: Skill, form: Any, change: bool) -> None:
        author = request.user.get_username()
        registry.save_drafts([obj], author=author)
        if "_draft" not in request.POST and may_publish(request):
            registry.publish([obj.pk], author=author)

    def _tell(self, request: HttpRequest, count: int) -> None:
        self.message_user(request, _("Skills changed: %(count)s.") % {"count": count})

    @admin.action(description=_("Publish the selected skills"), permissions=["publish"])
    def publish(self, request: HttpRequest, skills: QuerySet[Skill]) -> None:
        self._tell(request, registry.publish(_ids(skills), author=request.user.get_username()))

    @admin.action(description=_("Retire the selected skills"), permissions=["publish"])
    def retire(self, request: HttpRequest, skills: QuerySet[Skill]) -> None:
        self._tell(request, registry.retire(_ids(skills)))

    @admin.action(description=_("Bring the selected skills back"), permissions=["publish"])
    def reinstate(self, request: HttpRequest, skills: QuerySet[Skill]) -> None:
        self._tell(request, registry.reinstate(_ids(skills)))


def _ids(skills: QuerySet[Skill]) -> Sequence[int]:
    return list(skills.values_list("pk", flat=True))


@admin.register(SkillVersion)
class SkillVersionAdmin(RefusalsAsMessages, ReadOnlyAdmin[SkillVersion]):
    list_display = ["__str__", "author", "created_at"]
    fields = ["skill", ("number", "author", "created_at"), "as_file"]
    search_fields = ["name"]
    ordering = ["-id"]
    actions = ["restore"]

    @admin.display(description="SKILL.md")
    def as_file(self, version: SkillVersion) -> str:
        return format_html('<pre class="text">{}</pre>', skillmd.write(version).decode())

    def has_publish_permission(self, request: HttpRequest) -> bool:
        return may_publish(request)

    @admin.action(description=_("Restore the selected versions"), permissions=["publish"])
    def restore(self, request: HttpRequest, versions: QuerySet[SkillVersion]) -> None:
        for version in versions.order_by("number"):
            registry.restore(version, author=request.user.get_username())
            self.message_user(request, _("%(version)s is published again.") % {"version": version})


@admin.register(SavedQuestion)
class SavedQuestionAdmin(RefusalsAsMessages):
    list_display = ["text", "skill"]
    list_select_related = ["skill"]
    search_fields = ["text", "skill__name"]
    autocomplete_fields = ["skill"]
    actions = ["set_threshold"]

    def has_publish_permission(self, request: HttpRequest) -> bool:
        return may_publish(request)

    @admin.action(description=_("Set the threshold from these questions"), permissions=["publish"])
    def set_threshold(self, request: HttpRequest, questions: QuerySet[SavedQuestion]) -> None:
        threshold = evaluation.set_threshold(evaluation.run(evaluation.cases_in(questions)))
        self.message_user(request, _("The threshold is now %(value)s.") % {"value": threshold})


@admin.register(Catalogue)
class CatalogueAdmin(ModelAdmin[Catalogue]):
    list_display = ["__str__", "embedding_model", "threshold"]
    fields = ["embedding_model", "threshold"]
    readonly_fields = ["embedding_model"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Catalogue | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Catalogue, form: Any, change: bool) -> None:
        with changing_catalogue() as catalogue:
            catalogue.threshold = obj.threshold
            catalogue.save()
