from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminSelect2MultipleWidget

from access.admin_tools import ModelAdmin
from access.encryption import encrypt
from agents.models import BUILT_IN_AGENTS, Agent, ChatModel
from skills.tools import all_tools


class AgentForm(forms.ModelForm[Agent]):
    tools = forms.MultipleChoiceField(
        label=_("Tools on every turn"),
        required=False,
        choices=lambda: [(name, name) for name in sorted(all_tools())],
        widget=UnfoldAdminSelect2MultipleWidget,
        help_text=_("A skill brings its own tools; these are offered besides."),
    )


@admin.register(Agent)
class AgentAdmin(ModelAdmin[Agent]):
    form = AgentForm
    list_display = ["name", "chat_model", "uses_skills", "window_turns", "max_rounds"]
    list_select_related = ["chat_model"]
    autocomplete_fields = ["skills"]

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        return ["name"] if obj and obj.name in BUILT_IN_AGENTS else []

    def has_delete_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        built_in = obj is not None and obj.name in BUILT_IN_AGENTS
        return not built_in and super().has_delete_permission(request, obj)


class ChatModelForm(forms.ModelForm[ChatModel]):
    api_key = forms.RegexField(
        r"^[!-~]+\Z",
        strip=True,
        label=_("API key"),
        required=False,
        widget=UnfoldAdminPasswordWidget({"autocomplete": "new-password"}),
        help_text=_("Never shown again. Leave it empty to keep it; a new URL needs it anew."),
    )

    def clean_extra_body(self) -> dict[str, Any]:
        extra_body = self.cleaned_data["extra_body"] or {}
        if not isinstance(extra_body, dict):
            raise forms.ValidationError(_("Enter a JSON object."))
        return extra_body

    def save(self, commit: bool = True) -> ChatModel:
        # Otherwise anyone who may edit the row could have its key sent to a server of their own.
        if self.cleaned_data["api_key"] or "base_url" in self.changed_data:
            self.instance.encrypted_key = encrypt(self.cleaned_data["api_key"])
        return super().save(commit)


@admin.register(ChatModel)
class ChatModelAdmin(ModelAdmin[ChatModel]):
    form = ChatModelForm
    fields = [
        "name",
        "base_url",
        "model",
        "api_key",
        "context_length",
        "max_tokens",
        "max_tokens_field",
        "extra_body",
        "thinks_first",
    ]
    list_display = ["name", "model", "base_url", "has_key"]

    @admin.display(description=_("has a key"), boolean=True)
    def has_key(self, chat_model: ChatModel) -> bool:
        return bool(chat_model.encrypted_key)
