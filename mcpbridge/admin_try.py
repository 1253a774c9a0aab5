"""The admin page that lists every tool and runs one, through the gate like any other caller."""

import json
from dataclasses import replace
from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextareaWidget

from access.keys import STAFF_CLIENT, built_in_caller
from mcpbridge import confirmations, gate
from mcpbridge.confirmations import Approval, Proposal
from mcpbridge.models import Source
from skills.tools import all_tools


class TryForm(forms.Form):
    tool = forms.ChoiceField(
        label=_("Tool"),
        choices=lambda: [(n, n) for n in sorted(all_tools())],
        widget=UnfoldAdminSelectWidget,
    )
    arguments = forms.JSONField(
        label=_("Arguments"),
        required=False,
        widget=UnfoldAdminTextareaWidget({"rows": 3}),
        initial={},
    )
    confirmation = forms.UUIDField(required=False)

    def clean_arguments(self) -> dict[str, Any]:
        arguments = self.cleaned_data["arguments"] or {}
        if not isinstance(arguments, dict):
            raise forms.ValidationError(_("Enter a JSON object."))
        return arguments


@permission_required("mcpbridge.try_tools", raise_exception=True)
def try_tool(request: HttpRequest) -> HttpResponse:
    form = (
        TryForm(request.POST) if request.method == "POST" else TryForm(initial=request.GET.dict())
    )
    tools = all_tools()
    context: dict[str, Any] = {
        "title": _("Try a tool"),
        "form": form,
        "tools": sorted(tools.items()),
    }
    if form.is_valid():
        given = form.cleaned_data
        caller = replace(built_in_caller(STAFF_CLIENT, []), user=request.user.get_username())
        approval = Approval(Source.ADMIN, given["confirmation"])
        result = async_to_sync(gate.call_tool)(
            given["tool"], given["arguments"], caller, tools=tools, approval=approval
        )
        if isinstance(result, Proposal):
            context["asked"] = confirmations.store(result, caller, Source.ADMIN)
        elif result is None:
            context["result"] = _("That confirmation is used, out of date, or for another call.")
        else:
            context["result"] = json.dumps(result, ensure_ascii=False, indent=2)
    return TemplateResponse(
        request, "admin/mcpbridge/try.html", admin.site.each_context(request) | context
    )
