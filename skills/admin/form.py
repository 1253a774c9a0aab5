"""The one form that holds all of a skill."""

from copy import copy
from hashlib import sha256
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from access.admin_tools import LinesField
from access.text import plain
from skills.advice import why_hook_cannot_load
from skills.checks import problems_with
from skills.diffs import Line, differences
from skills.formats.bundles import refuse_bad_paths
from skills.formats.columns import METADATA_COLUMNS
from skills.formats.errors import Unreadable
from skills.formats.incoming import tidy_lines
from skills.hooks import script
from skills.models import Skill
from skills.tools import all_tools


def _area(rows: int, **attrs: str) -> Any:
    return widgets.UnfoldAdminTextareaWidget({"rows": rows, **attrs})


def _facet(label: Any, key: str) -> forms.CharField:
    widget = widgets.UnfoldAdminTextInputWidget({"list": f"known-{key}", "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget)


class _FilesInput(widgets.UnfoldAdminFileFieldWidget):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in data or []]


class SkillForm(forms.ModelForm[Skill]):
    """After validation, `draft` is the skill as edited, but for the fields that are wrong."""

    description = forms.CharField(
        label=_("Description"),
        required=False,
        widget=_area(3),
        help_text=_("What the skill does, and when to use it."),
    )
    examples = LinesField(
        label=_("Examples"), required=False, help_text=_("What customers write, a line each.")
    )
    body = forms.CharField(
        label=_("Instructions"),
        required=False,
        widget=_area(14),
        help_text=_("Markdown that the model follows."),
    )
    required_tools = forms.MultipleChoiceField(
        label=_("Tools"),
        required=False,
        widget=widgets.UnfoldAdminSelect2MultipleWidget,
        error_messages={"invalid_choice": _("There is no tool named %(value)s.")},
    )
    replies = LinesField(
        label=_("Reply templates"),
        required=False,
        widget=_area(4),
        help_text=_("A line each, such as 'success: You have {total} jellies.'"),
    )
    domain = _facet(_("Domain"), "domain")
    sector = _facet(_("Sector"), "sector")
    case_type = _facet(_("Case type"), "case_type")
    target = _facet(_("Target"), "target")
    metadata = LinesField(
        label=_("Other metadata"),
        required=False,
        widget=_area(2),
        help_text=_("'key: value', a line each."),
    )
    removed_files = forms.MultipleChoiceField(required=False)
    uploads = _FilesField(
        label=_("Add files"),
        required=False,
        allow_empty_file=True,
        help_text=_("The model can read text files. One with the same name is replaced."),
    )
    folder = forms.CharField(
        label=_("Into the folder"),
        required=False,
        widget=widgets.UnfoldAdminTextInputWidget({"placeholder": "references"}),
    )
    hook = forms.CharField(
        label=_("Hook script"),
        required=False,
        max_length=settings.MAX_SKILL_BYTES,
        widget=_area(10, spellcheck="false"),
        help_text=_("Python, for rules of this skill's own. Leave it empty for the standard ones."),
    )
    seen_revision = forms.IntegerField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = Skill
        fields = ["name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        skill = self.instance
        self.draft, self.hook_source = copy(skill), script.source_of(skill)
        self.blobs: dict[str, bytes] = {}
        self.conflict: dict[str, list[Line]] | None = None
        # A pair that does not fit on a line comes back whole, if its line is left alone.
        self._pairs = {
            " ".join(f"{key}: {value}".split()): (key, value)
            for key, value in skill.metadata.items()
            if key not in METADATA_COLUMNS
        }
        stored = skill.content() | {key: skill.metadata.get(key, "") for key in METADATA_COLUMNS}
        stored |= {"metadata": list(self._pairs), "hook": self.hook_source}
        self.initial = {**stored, **self.initial, "seen_revision": skill.revision}
        if isinstance(given := self.initial["examples"], str):  # from the add page's address
            self.draft.examples = tidy_lines(given.splitlines())
        # Its own come first: a browser sends them in this order, which is the order they run in.
        tools = dict.fromkeys([*skill.required_tools, *sorted(all_tools())])
        self.bundled = sorted(skill.files.keys() - {script.PATH})
        for name, values in {"required_tools": tools, "removed_files": self.bundled}.items():
            self.fields[name].choices = [(value, value) for value in values]  # type: ignore[attr-defined]

    def clean_metadata(self) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for line in self.cleaned_data["metadata"]:
            key, colon, value = map(str.strip, plain(line).partition(":"))
            if not (line in self._pairs or (key and colon)):
                raise forms.ValidationError(_("Write each line as 'key: value'."))
            pairs.update([self._pairs.get(line, (key, value))])
        return pairs

    def clean_hook(self) -> str:
        source = plain(self.cleaned_data["hook"])
        if source == self.hook_source.strip():
            return self.hook_source
        if not source or script.is_generated(f"{source}\n"):
            return ""
        if reason := why_hook_cannot_load(source):
            raise forms.ValidationError(reason)
        return f"{source}\n"

    def clean(self) -> dict[str, Any]:
        super().clean()  # Or the name is not checked for being taken.
        data, stored = self.cleaned_data, self.instance
        content = stored.content() | {"metadata": self._metadata(), "files": self._files()}
        content |= {name: plain(data[name]) for name in {"description", "body"} & data.keys()}
        for name in {"examples", "replies", "required_tools"} & data.keys():
            content[name] = tidy_lines(data[name])
        for name, problem in problems_with(content, publishing="_publish" in self.data).items():
            if name not in self.errors:
                self.add_error(name if name in self.fields else None, problem)
        self.draft.set_content(content)
        if stored.pk and data.get("seen_revision") != stored.revision:
            self.conflict = differences(stored, self.draft, self.blobs)
            message = _("Someone else has changed %(name)s meanwhile. Open it again.")
            raise forms.ValidationError(message, params={"name": stored.name})
        return data

    def _metadata(self) -> dict[str, str]:
        data, stored = self.cleaned_data, self.instance.metadata
        facets = {key: data.get(key, "") for key in METADATA_COLUMNS}
        # An empty value that an import stored is not an edit.
        kept = {key: plain(text) for key, text in facets.items() if text or stored.get(key) == ""}
        return dict(data.get("metadata", {})) | kept

    def _files(self) -> dict[str, str]:
        data = self.cleaned_data
        folder = data.get("folder", "").strip("/")
        added = {
            plain(f"{folder}/{file.name}".lstrip("/")): file.read()
            for file in data.get("uploads", [])
        }
        if script.PATH in added:
            self.add_error("uploads", _("Paste the hook into its own field, where it is checked."))
        gone = set(data.get("removed_files", []))
        if (source := data.get("hook", self.hook_source)) != self.hook_source:
            gone.add(script.PATH)
            added |= {script.PATH: source.encode()} if source else {}
            self.hook_source = source
        files = {path: digest for path, digest in self.instance.files.items() if path not in gone}
        for path, content in added.items():
            files[path] = sha256(content).hexdigest()
            self.blobs[files[path]] = content
        try:
            refuse_bad_paths(files)
        except Unreadable as error:
            self.add_error("uploads", str(error))
        return files

    def save(self, commit: bool = True) -> Skill:
        stored, edited = self.instance.content(), self.draft.content()
        # Django's own comparison takes a browser's line ends for an edit.
        renamed = ["name"] if "name" in self.changed_data else []
        self.changed_data = renamed + [name for name in edited if edited[name] != stored[name]]
        self.instance.set_content(edited)
        return super().save(commit)
