"""Where skills meet history, which do not know each other."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from desk import usage
from history import filing
from skills.admin.base import require
from skills.admin.skill import SkillAdmin
from skills.models import Skill, SkillVersion

RECENT_DAYS = 7

admin.site.unregister(Skill)


@admin.register(Skill)
class SkillWithUseAdmin(SkillAdmin):
    list_display = [*SkillAdmin.list_display, "recent_use"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Skill]:
        turns = usage.by_skill(RECENT_DAYS).filter(key=OuterRef("name")).values("turns")
        return super().get_queryset(request).annotate(turns=Coalesce(Subquery(turns), 0))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        filing.file_newest()
        return super().changelist_view(request, extra_context)

    @admin.display(description=_("turns in 7 days"), ordering="turns")
    def recent_use(self, skill: Any) -> str:
        return f"{skill.turns:,}"

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("named/<slug:name>/", self.named, "named"),
            self.route("named/<slug:name>/<int:number>/", self.named, "named"),
            *super().get_urls(),
        ]

    def named(self, request: HttpRequest, name: str, number: int | None = None) -> HttpResponse:
        """History has a skill's name of that time, and no key."""
        require(self.has_view_permission(request))
        versions = SkillVersion.objects.filter(name=name).order_by("-pk")
        if number:
            version = get_object_or_404(versions.filter(number=number)[:1])
            return redirect("admin:skills_skillversion_change", version.pk)
        current = Skill.objects.filter(name=name).first()
        pk = current.pk if current else get_object_or_404(versions[:1]).skill_id
        return redirect("admin:skills_skill_change", pk)
