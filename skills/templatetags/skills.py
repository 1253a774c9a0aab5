from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from skills.models import Skill
from skills.names import DEMO_ORIGIN

register = template.Library()


@register.simple_tag(takes_context=True)
def skill_link(context: Any, name: str) -> str:
    """A skill by name, linked to its page and marked if it is mock. A page makes one query."""
    if not name:
        return format_html('<span class="quiet">{}</span>', _("No skill"))
    kept = vars(context.request)
    if "skills_by_name" not in kept:
        rows = Skill.objects.values_list("name", "pk", "origin")
        kept["skills_by_name"] = {row[0]: row[1:] for row in rows}
    if name not in kept["skills_by_name"]:
        return name
    pk, origin = kept["skills_by_name"][name]
    mark = format_html(' <span class="tag">{}</span>', _("mock")) if origin == DEMO_ORIGIN else ""
    url = reverse("admin:skills_skill_change", args=[pk])
    return format_html('<a class="skill" href="{}">{}</a>{}', url, name, mark)
