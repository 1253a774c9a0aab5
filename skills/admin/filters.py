from typing import Any

from django.contrib import admin
from django.db.models.fields.json import KT
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.contrib.filters.admin import DropdownFilter

from skills.models import Skill, SkillQuerySet


def metadata_values(key: str) -> list[str]:
    rows = Skill.objects.filter(retired_at=None).order_by().values_list(KT(f"metadata__{key}"))
    return sorted({str(value) for (value,) in rows.distinct() if value})


def _matching(skills: SkillQuerySet, lookup: str, value: str | None) -> SkillQuerySet:
    return skills.filter(**{lookup: value}) if value else skills


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("published", _("Published")),
            ("edited", _("Waiting to be published")),
            ("indexing", _("Being indexed")),
            ("retired", _("Retired")),
        ]

    def choices(self, changelist: Any) -> Any:
        first, *others = super().choices(changelist)
        return [{**first, "display": _("All but retired")}, *others]

    def queryset(self, request: HttpRequest, skills: Any) -> Any:
        match self.value():
            case "published":
                return skills.live()
            case "edited":
                return skills.filter(pk__in=[skill.pk for skill in Skill.objects.edited()])
            case "indexing":
                return skills.awaiting_index()
        return skills.filter(retired_at__isnull=self.value() != "retired")


class _MetadataFilter(DropdownFilter):
    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(value, value) for value in metadata_values(self.parameter_name)]

    def queryset(self, request: HttpRequest, skills: SkillQuerySet) -> SkillQuerySet:
        return _matching(skills, f"metadata__{self.parameter_name}__iexact", self.value())


class DomainFilter(_MetadataFilter):
    title, parameter_name = _("Domain"), "domain"


class SectorFilter(_MetadataFilter):
    title, parameter_name = _("Sector"), "sector"


class CaseTypeFilter(_MetadataFilter):
    title, parameter_name = _("Case type"), "case_type"


class TargetFilter(_MetadataFilter):
    title, parameter_name = _("Target"), "target"


class ToolFilter(DropdownFilter):
    title, parameter_name = _("Tool"), "tool"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        lists = Skill.objects.order_by().values_list("required_tools", flat=True).distinct()
        return [(name, name) for name in sorted({name for names in lists for name in names})]

    def queryset(self, request: HttpRequest, skills: SkillQuerySet) -> SkillQuerySet:
        # SQLite has no JSON containment.
        return _matching(skills, "required_tools__icontains", self.value() and f'"{self.value()}"')
