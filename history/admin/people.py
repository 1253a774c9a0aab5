from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from access.admin_lists import Filters, by_external_id, client_field, users_known_as
from access.models import EndUser
from history.admin.erasing import ErasableAdmin
from history.erasure import erase_users
from history.models import Note
from history.templatetags.conversation import glimpse


class UserFilters(Filters):
    q = forms.CharField(label=_("A whole user id"), required=False)
    client = client_field()
    lookups = {"client": "client"}

    def condition(self) -> Q:
        named = self.cleaned_data["q"]
        return super().condition() & (by_external_id(named) if named else Q())


@admin.register(EndUser)
class EndUserAdmin(ErasableAdmin[EndUser]):
    filters = UserFilters
    list_display = ["external_id", "client"]
    fields = [("external_id", "client")]
    change_form_template = "admin/history/user.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[EndUser]:
        return super().get_queryset(request).select_related("client")

    def page_context(self, request: HttpRequest, user: EndUser) -> dict[str, Any]:
        return {"notes": user.notes.all() if request.user.has_perm("history.view_note") else []}

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[EndUser]) -> None:
        erase_users(queryset)


class NoteFilters(Filters):
    q = forms.CharField(label=_("A whole user id"), required=False)

    def condition(self) -> Q:
        named = self.cleaned_data["q"]
        return Q(user__in=users_known_as(named)) if named else Q()


@admin.register(Note)
class NoteAdmin(ErasableAdmin[Note]):
    filters = NoteFilters
    list_display = ["start", "user", "created_at"]

    @admin.display(description=_("text"))
    def start(self, note: Note) -> str:
        return glimpse(note.text, 80)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Note]:
        return super().get_queryset(request).select_related("user")
