import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import JSONField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminSelect2MultipleWidget

from access.admin_tools import LinesField, ModelAdmin
from access.encryption import encrypt
from agents.models import BUILT_IN_AGENTS, Agent, ChatModel, IntranetHost, Strategy
from agents.research.chart_tools import HOSTED_CHART
from history.sql import storable_json
from skills.tools import all_tools

OFFERED_BESIDES = ("search", "open", "bio", "chart", HOSTED_CHART)
STEP = Path(__file__).with_name("genos_step.py")


class AgentForm(forms.ModelForm[Agent]):
    tools = forms.MultipleChoiceField(
        label=_("Tools on every turn"),
        required=False,
        widget=UnfoldAdminSelect2MultipleWidget,
        help_text=_("A skill brings its own tools; these are offered besides."),
    )
    criteria = LinesField(label=_("Criteria"), required=False, help_text=_("One a line."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Its own too, or a save would drop those whose server is switched off just now.
        names = sorted({*all_tools(), *OFFERED_BESIDES, *self.instance.tools})
        self.fields["tools"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]


@admin.register(Agent)
class AgentAdmin(ModelAdmin[Agent]):
    form = AgentForm
    fieldsets = [
        (None, {"fields": ["name", "strategy", "prompt", "chat_model", "masks_numbers"]}),
        (_("Memory of the conversation"), {"fields": [("window_turns", "window_chars")]}),
        (Strategy.ANSWER.label, {"fields": ["uses_skills", "skills", "tools", "max_rounds"]}),
        (
            Strategy.REFLECTION.label,
            {"fields": ["critic_prompt", "criteria", ("critique_rounds", "length_limit")]},
        ),
    ]
    list_display = ["name", "strategy", "chat_model", "uses_skills", "step_link"]
    list_select_related = ["chat_model"]
    autocomplete_fields = ["skills"]

    @admin.display(description="GenOS")
    def step_link(self, agent: Agent) -> str:
        url = reverse("admin:agents_agent_step", args=[agent.pk])
        return format_html('<a class="text-link" href="{}">{}</a>', url, _("Python step"))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.step)
        return [path("<int:pk>/step/", view, name="agents_agent_step"), *super().get_urls()]

    def step(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        agent = get_object_or_404(Agent, pk=pk)
        site = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
        endpoint = f"ENDPOINT = {json.dumps(f'{site}/agents/{agent.name}/chat/stream')}"
        code = re.sub(r"(?m)^ENDPOINT = .*", lambda _line: endpoint, STEP.read_text("utf-8"))
        if "download" in request.GET:
            headers = {"Content-Disposition": 'attachment; filename="skilldesk_step.py"'}
            return HttpResponse(code, "text/x-python; charset=utf-8", headers=headers)
        title = _("GenOS step for %(name)s") % {"name": agent.name}
        return self.own_page(request, "agents/genos_step", title=title, code=code)

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        fixed = ["name"] if obj and obj.name in BUILT_IN_AGENTS else []
        # These decide where customers' words go, and whether their numbers go with them.
        may_direct = request.user.has_perm("agents.change_chatmodel")
        return fixed if may_direct else [*fixed, "chat_model", "masks_numbers"]

    def has_delete_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        built_in = obj is not None and obj.name in BUILT_IN_AGENTS
        return not built_in and super().has_delete_permission(request, obj)


@admin.register(IntranetHost)
class IntranetHostAdmin(ModelAdmin[IntranetHost]):
    search_fields = ["name"]


class _StorableJSON(json.JSONDecoder):
    """Python's own takes NaN, NUL and half a surrogate pair, which the database does not."""

    def decode(self, s: str, *args: Any) -> Any:
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(s)
            if msgspec.json.decode(storable_json(value)) == value:
                return value
        raise json.JSONDecodeError("It cannot be stored.", s, 0)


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
    formfield_overrides = {JSONField: {"decoder": _StorableJSON}}

    @admin.display(description=_("has a key"), boolean=True)
    def has_key(self, chat_model: ChatModel) -> bool:
        return bool(chat_model.encrypted_key)
