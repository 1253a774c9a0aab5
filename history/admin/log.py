from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from access.admin_lists import ANY, Filters, LongListAdmin
from history.models import Disclosure


class DisclosureFilters(Filters):
    q = forms.CharField(label=_("Member of staff"), required=False)
    kind = forms.ChoiceField(
        label=_("What was done"), required=False, choices=[*ANY, *Disclosure.Kind.choices]
    )
    lookups = {"q": "staff", "kind": "kind"}
    dated_by = "at"


@admin.register(Disclosure)
class DisclosureAdmin(LongListAdmin[Disclosure]):
    logs_views = False
    filters = DisclosureFilters
    newest_by = "at"
    list_display = ["at", "staff", "kind", "records", "count", "unmasked"]
    fields = [("at", "staff"), ("kind", "unmasked"), ("records", "count")]
    change_form_template = "admin/history/disclosure.html"

    @admin.display(description=_("kind of record"))
    def records(self, disclosure: Disclosure) -> str:
        return str(apps.get_model(disclosure.model)._meta.verbose_name)

    def page_context(self, request: HttpRequest, disclosure: Disclosure) -> dict[str, Any]:
        batches = Paginator(disclosure.batches.order_by("pk"), 20)
        return {"batches": batches.get_page(request.GET.get("page"))}
