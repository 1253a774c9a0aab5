import json
import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from access.admin_lists import ANY, Filters, LongListAdmin, client_field, users_known_as
from access.admin_tools import LinesField, ModelAdmin, TabularInline
from access.encryption import encrypt
from history.admin.steps import pretty
from mcpbridge.admin_try import try_tool
from mcpbridge.models import AuditEntry, McpServer, RemoteTool, Source
from mcpbridge.remote import catalogue


class AuditFilters(Filters):
    q = forms.CharField(label=_("Tool"), required=False)
    user = forms.CharField(label=_("User id"), required=False)
    client = client_field()
    outcome = forms.ChoiceField(
        label=_("Outcome"), required=False, choices=[*ANY, *AuditEntry.Outcome.choices]
    )
    source = forms.ChoiceField(
        label=_("Confirmed by"), required=False, choices=[*ANY, *Source.choices]
    )
    confirmation = forms.UUIDField(required=False, widget=forms.HiddenInput)
    lookups = {name: name for name in ("client", "outcome", "source", "confirmation")}
    lookups["q"] = "tool__icontains"
    dated_by = "started_at"

    def condition(self) -> Q:
        named = self.cleaned_data["user"]
        theirs = Q(confirmation__user__in=users_known_as(named)) if named else Q()
        return super().condition() & theirs


@admin.register(AuditEntry)
class AuditEntryAdmin(LongListAdmin[AuditEntry]):
    filters = AuditFilters
    list_display = ["started_at", "tool", "client", "source", "result"]
    fields = [("started_at", "tool"), ("client", "source"), "result"]
    change_form_template = "admin/history/action.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return super().get_queryset(request).select_related("client")

    @admin.display(description=_("outcome"))
    def result(self, entry: AuditEntry) -> str:
        tone = {"succeeded": "good", "failed": "danger"}.get(entry.outcome, "warning")
        return format_html('<span class="tag {}">{}</span>', tone, entry.get_outcome_display())

    def page_context(self, request: HttpRequest, entry: AuditEntry) -> dict[str, Any]:
        if (used := entry.confirmation) is None:
            return {}
        return {
            "used": used,
            "arguments": pretty(json.loads(used.arguments)),
            "result": used.result and pretty(json.loads(used.result)),
        }

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(try_tool)
        return [path("try/", view, name="mcpbridge_try_tool"), *super().get_urls()]


class McpServerForm(forms.ModelForm[McpServer]):
    headers = LinesField(
        label=_("Headers"),
        required=False,
        help_text=_(
            "'Name: value', a line each. Never shown again. Leave it empty to keep them; a new URL"
            " needs them anew."
        ),
    )

    def clean_headers(self) -> dict[str, str]:
        lines = [
            re.fullmatch(r"([\w-]+) *: *([ -~]+)", line, re.ASCII)
            for line in self.cleaned_data["headers"]
        ]
        if not all(lines):
            raise forms.ValidationError(_("Write each header as 'Name: value', in ASCII."))
        return {line[1]: line[2] for line in lines if line}

    def save(self, commit: bool = True) -> McpServer:
        # Otherwise anyone who may edit the row could have its secrets sent to a server of theirs.
        if (headers := self.cleaned_data["headers"]) or "url" in self.changed_data:
            self.instance.encrypted_headers = encrypt(json.dumps(headers)) if headers else ""
        return super().save(commit)


class RemoteToolInline(TabularInline[RemoteTool, McpServer]):
    model = RemoteTool
    fields = ["name", "remote_name", "description", "advice", "offered", "read_only"]
    readonly_fields = ["name", "remote_name", "description", "advice", "offered"]
    can_delete = False
    hide_title = True

    @admin.display(description=_("the server's advice"))
    def advice(self, tool: RemoteTool) -> str:
        return (
            ", ".join(f"{key}: {value}" for key, value in sorted(tool.annotations.items())) or "-"
        )

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(McpServer)
class McpServerAdmin(ModelAdmin[McpServer]):
    form = McpServerForm
    fields = ["name", "url", "headers", "genos_id", "enabled", "checked_at", "error"]
    readonly_fields = ["checked_at", "error"]
    list_display = ["name", "url", "genos_id", "enabled", "tool_count", "checked_at", "error"]
    inlines = [RemoteToolInline]
    actions = ["refresh"]
    change_list_template = "admin/mcpbridge/with_try_link.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpServer]:
        return (
            super()
            .get_queryset(request)
            .annotate(offered=Count("tools", filter=Q(tools__offered=True)))
        )

    def get_inlines(self, request: HttpRequest, obj: McpServer | None) -> list[Any]:
        return list(self.inlines) if obj else []

    @admin.display(description=_("tools"))
    def tool_count(self, server: Any) -> int:
        return int(server.offered)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        server = form.instance
        if {"url", "genos_id"} & set(form.changed_data):
            # What was known to be harmless on one server is not on another.
            server.tools.update(read_only=False, offered=False)
        if server.enabled:  # After the commit, since a slow server must not hold the database.
            transaction.on_commit(lambda: self._refresh(request, [server]))

    @admin.action(description=_("Read their tools again"), permissions=["change"])
    def refresh(self, request: HttpRequest, servers: QuerySet[McpServer]) -> None:
        self._refresh(request, list(servers))

    def _refresh(self, request: HttpRequest, servers: list[McpServer]) -> None:
        catalogue.refresh(servers)
        for server in servers:
            if server.error:
                message = _("The tools of %(server)s could not be read: %(error)s")
                details = {"server": server, "error": server.error}
                self.message_user(request, message % details, messages.WARNING)
