from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import PROTECT, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from access import admin_staff  # noqa: F401 (it registers its admins)
from access.admin_tools import LinesField, ModelAdmin
from access.keys import issue_key
from access.models import ApiKey, Client, Scope


class ClientForm(forms.ModelForm[Client]):
    mcp_tools = LinesField(
        label=_("Tools over MCP"),
        required=False,
        help_text=_("A name a line. Leave it empty for every tool."),
    )


@admin.register(Client)
class ClientAdmin(ModelAdmin[Client]):
    form = ClientForm
    list_display = ["name", "created_at"]
    search_fields = ["name"]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        """Django would load and list the client's whole history, only to refuse."""
        links: list[Any] = list(self.opts.related_objects)
        protected = [
            link.related_model._meta.verbose_name_plural
            for link in links
            if link.on_delete is PROTECT
            and link.related_model.objects.filter(**{f"{link.field.name}__in": objs}).exists()
        ]
        if protected:
            return [], {}, set(), protected
        return super().get_deleted_objects(objs, request)


class ApiKeyForm(forms.ModelForm[ApiKey]):
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"), choices=Scope.choices, widget=UnfoldAdminCheckboxSelectMultipleWidget
    )


@admin.register(ApiKey)
class ApiKeyAdmin(ModelAdmin[ApiKey]):
    form = ApiKeyForm
    fields = ["client", "label", "scopes"]
    list_display = ["__str__", "client", "label", "scope_list", "created_at", "revoked_at"]
    list_filter = ["client"]
    list_select_related = ["client"]
    actions = ["revoke"]

    @admin.display(description=_("scopes"))
    def scope_list(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.action(description=_("Revoke the selected keys"), permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        for key in keys:
            self.log_change(request, key, "Revoked.")
        count = keys.filter(revoked_at=None).update(revoked_at=timezone.now())
        self.message_user(request, _("Keys revoked: %(count)s.") % {"count": count})

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"scopes": [Scope.CHAT]}

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[str]:
        return ["client"] if obj else []

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if change:
            obj.save()
        else:
            vars(obj)["secret"] = issue_key(obj)

    def response_add(
        self, request: HttpRequest, obj: ApiKey, *args: Any, **kw: Any
    ) -> HttpResponse:
        # A page of its own: a flash message would put the key in a cookie.
        return self.own_page(request, "access/new_key", title=_("New API key"), key=obj)
