"""The list of skills, and the admin that joins its pages."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from access.admin_tools import two_lines
from skills.admin import filters
from skills.admin.editor import EditorAdmin
from skills.admin.transfer import TransferAdmin
from skills.admin.trial import TrialAdmin
from skills.models import Catalogue, Example, Skill
from skills.routing import router
from skills.shipped import demo_in_use

_WORDS_SEARCHED = 10


def _routing_notice() -> object:
    return {
        "downloading": _(
            "The embedding model is downloading. Until then, routing uses words only."
        ),
        "unavailable": _("The embedding model cannot be had, so routing uses words only."),
        "indexing": _("Skills are being embedded. Searches use the earlier index meanwhile."),
    }.get(router.state().embedding)


def _mentions(word: str) -> Q:
    # SQLite keeps JSON as text, with Hangul escaped.
    spellings = {word, json.dumps(word)[1:-1]}
    fields = ("name", "description", "examples", "required_tools", "metadata")
    return Q(*((f"{name}__icontains", s) for name in fields for s in spellings), _connector=Q.OR)


@admin.register(Skill)
class SkillAdmin(EditorAdmin, TransferAdmin, TrialAdmin):
    """For a further column, an app that knows more registers a subclass in its place."""

    list_display = ["summary", "domain", "example_count", "state", "index_state"]
    list_filter = [
        filters.StateFilter,
        filters.DomainFilter,
        filters.SectorFilter,
        filters.CaseTypeFilter,
        filters.TargetFilter,
        filters.ToolFilter,
        "origin",
    ]
    list_filter_submit = True
    list_select_related = ["published"]
    show_facets = admin.ShowFacets.NEVER
    search_fields = ["name"]
    search_help_text = _("Name, description, example or tool")
    actions = ["publish", "retire", "reinstate", "export_xlsx", "export_zip", "export_genos"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Skill]:
        model = Subquery(Catalogue.objects.values("embedding_model")[:1])
        vectors = Example.objects.filter(version=OuterRef("indexed"), model=model)
        skills: QuerySet[Skill] = super().get_queryset(request)
        return skills.annotate(has_vectors=Exists(vectors))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Skill], search_term: str
    ) -> tuple[QuerySet[Skill], bool]:
        words = search_term.replace("\0", "").split()[:_WORDS_SEARCHED]
        return queryset.filter(*map(_mentions, words)), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        notices = {"routing_notice": _routing_notice(), "has_demo": any(demo_in_use())}
        return super().changelist_view(request, notices | (extra_context or {}))

    @admin.display(description=_("name"), ordering="name")
    def summary(self, skill: Skill) -> str:
        return two_lines(skill.name, Truncator(skill.description[:100]).chars(60))

    @admin.display(description=_("Domain"), ordering="metadata__domain")
    def domain(self, skill: Skill) -> str:
        return str(skill.metadata.get("domain", ""))

    @admin.display(description=_("examples"))
    def example_count(self, skill: Skill) -> int:
        return len(skill.examples)

    @admin.display(description=_("state"), ordering="-revision")
    def state(self, skill: Skill) -> str:
        return render_to_string("admin/skills/skill/state.html", {"skill": skill})

    @admin.display(description=_("search index"))
    def index_state(self, skill: Any) -> str:
        if skill.retired_at or not skill.published_id:
            return ""
        if skill.indexed_id != skill.published_id:
            return format_html('<span class="tag warning">{}</span>', _("Being indexed"))
        return str(_("Up to date") if skill.has_vectors else _("By words only"))
