from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from access.admin_tools import LinesField
from skills.checks import problems_with
from skills.formats.incoming import tidy_lines
from access.text import plain
from skills.models import Skill
from skills.tools import all_tools


class SkillForm(forms.ModelForm[Skill]):
    examples = LinesField(
        label=_("Examples"), required=False, help_text=_("What customers write, a line each.")
    )
    replies = LinesField(
        label=_("Reply templates"),
        required=False,
        help_text=_("A line each, such as 'success: You have {total} jellies.'"),
    )
    required_tools = LinesField(label=_("Tools"), required=False, help_text=_("A name a line."))
    seen_revision = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen_revision"] = self.instance.revision

    def clean_required_tools(self) -> list[str]:
        names: list[str] = self.cleaned_data["required_tools"]
        known = {*all_tools(), *self.instance.required_tools}
        if unknown := [name for name in names if name not in known]:
            message = _("There is no tool named %(name)s.")
            raise forms.ValidationError(message, params={"name": ", ".join(unknown)})
        return names

    def clean_metadata(self) -> dict[str, str]:
        metadata = self.cleaned_data["metadata"] or {}
        if not isinstance(metadata, dict):
            raise forms.ValidationError(_("Enter a JSON object."))
        return metadata

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for name in {"description", "body"} & data.keys():
            data[name] = plain(data[name])
        for name in {"examples", "replies", "required_tools"} & data.keys():
            data[name] = tidy_lines(data[name])
        content = {name: data.get(name, value) for name, value in self.instance.content().items()}
        for name, problem in problems_with(content, publishing="_draft" not in self.data).items():
            self.add_error(name if name in self.fields else None, problem)
        if self.instance.pk and data.get("seen_revision") != self.instance.revision:
            message = _("Someone else has changed %(name)s meanwhile. Open it again.")
            raise forms.ValidationError(message, params={"name": self.instance.name})
        return data
