from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelect2Widget

from skills.models import Skill


class _LongSelect(UnfoldAdminSelect2Widget):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        """Django renders two templates for each option, which would be most of the page's time."""
        rows = ((key, " selected" if key == value else "", label) for key, label in self.choices)
        options = format_html_join("", '<option value="{}"{}>{}</option>', rows)
        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, attributes, options)


def skill_picker(**options: Any) -> "forms.ModelChoiceField[Skill]":
    """A skill in use, by its name, or none."""
    return forms.ModelChoiceField(
        Skill.objects.filter(retired_at=None).only("name", "origin"),
        required=False,
        to_field_name="name",
        empty_label=_("No skill"),
        widget=_LongSelect,
        **options,
    )
