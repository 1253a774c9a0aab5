"""Admin building blocks that the apps share."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import BadRequest
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.html import format_html
from django.utils.text import capfirst
from unfold.widgets import UnfoldAdminTextareaWidget

from access.errors import Refusal

M = TypeVar("M", bound=Model)


if TYPE_CHECKING:  # unfold ships no types, so its classes would switch checking off.
    from django.contrib.admin import ModelAdmin as _Unfolded
    from django.contrib.admin import TabularInline as TabularInline
else:
    from unfold.admin import ModelAdmin as _Unfolded
    from unfold.admin import TabularInline as TabularInline


class ModelAdmin(_Unfolded[M]):
    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        # PostgreSQL takes no NUL, not even to compare.
        return "\0" not in str(value) and super().lookup_allowed(lookup, value, request)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if "\0" in search_term:  # The autocomplete view passes its term on unchecked.
            return queryset.none(), False
        return super().get_search_results(request, queryset, search_term)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _check_ids(request, [*self.autocomplete_fields])
        return super().changeform_view(request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        filters = [f"{name}__id__exact" for name in self.autocomplete_fields]
        _check_ids(request, [ACTION_CHECKBOX_NAME, *filters])
        return super().changelist_view(request, *args, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: M | None = None) -> Any:
        """Whoever may only view a row would get its lists as JSON."""
        fieldsets = super().get_fieldsets(request, obj)
        if obj is None or self.has_change_permission(request, obj):
            return fieldsets
        return [
            (title, {**options, "fields": [_in_lines(obj, name) for name in options["fields"]]})
            for title, options in fieldsets
        ]

    def own_page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context = self.admin_site.each_context(request) | context
        return TemplateResponse(request, f"admin/{template}.html", context)


def _check_ids(request: HttpRequest, names: list[str]) -> None:
    """Django's actions and autocomplete widgets query by whatever is sent as an id, and crash."""
    for name in names:
        # A form's empty choice is a value, but a ticked row always has an id.
        pattern = "[0-9]{1,18}" if name == ACTION_CHECKBOX_NAME else "[0-9]{0,18}"
        sent = request.GET.getlist(name) + request.POST.getlist(name)
        if not all(re.fullmatch(pattern, value) for value in sent):
            raise BadRequest(f"{name} is not an id.")


def _in_lines(obj: Model, name: Any) -> Any:
    if not (isinstance(name, str) and isinstance(lines := getattr(obj, name, None), list)):
        return name
    field: Any = obj._meta.get_field(name)
    return admin.display(lambda _obj: "\n".join(lines), description=field.verbose_name)


def two_lines(first: object, second: object) -> str:
    """For a list's cell."""
    return format_html(
        '<span class="glimpse">{}<small class="quiet">{}</small></span>', first, second
    )


class ReadOnlyAdmin(ModelAdmin[M]):
    """For records, which nobody edits."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def page_context(self, request: HttpRequest, obj: M, /) -> dict[str, Any]:
        return {}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context.update(self.page_context(request, context["original"]))
        context["title"] = capfirst(self.opts.verbose_name)
        context["show_history"] = False  # Nobody changes these.
        return super().render_change_form(request, context, *args, **kwargs)


class RefusalsAsMessages(ModelAdmin[Any]):
    """A service has the last word, also on what a form could not know."""

    def _explaining(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            self.message_user(request, refusal.message, messages.ERROR)
            return HttpResponseRedirect(request.get_full_path())

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._explaining(super().changeform_view, request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._explaining(super().changelist_view, request, *args, **kwargs)


class LinesField(forms.CharField):
    """A list of strings, edited a line each."""

    widget = UnfoldAdminTextareaWidget({"rows": 7})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]

    def run_validators(self, value: Any) -> None:
        super().run_validators("\n".join(value))  # They are for text, and miss a NUL in a list.
