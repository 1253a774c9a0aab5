"""Admin building blocks that the apps share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from django import forms
from django.contrib import messages
from django.db.models import Model
from django.dispatch import Signal
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import SimpleTemplateResponse
from django.urls import URLPattern
from django.utils.text import capfirst
from unfold.widgets import UnfoldAdminTextareaWidget

from access.errors import Refusal
from access.personal import mask

M = TypeVar("M", bound=Model)


if TYPE_CHECKING:  # unfold ships no types, so its classes would switch checking off.
    from django.contrib.admin import ModelAdmin as ModelAdmin
    from django.contrib.admin import TabularInline as TabularInline
else:
    from unfold.admin import ModelAdmin as ModelAdmin
    from unfold.admin import TabularInline as TabularInline


VIEW_NUMBERS = "history.view_numbers"


# Sent with `request` and `rows`, by their model, when staff are shown them unmasked.
shown_unmasked = Signal()


def masking(view: Callable[..., Any], *, logged: bool = False) -> Callable[..., Any]:
    """Masks a whole page, titles and links included, for staff who may not see personal numbers.

    What is `logged` of the others: a record's own page, and any page that has such a number.
    """

    @wraps(view)
    def masked(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = view(request, *args, **kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        page = response.content.decode()
        context = getattr(response, "context_data", None) or {}
        rows = _rows_in(context) if logged else []
        if not request.user.has_perm(VIEW_NUMBERS):
            response.content = mask(page)
        elif rows and ("original" in context or mask(page) != page):
            shown_unmasked.send(type(rows[0]), request=request, rows=rows)
        return response

    return masked


def _rows_in(context: dict[str, Any]) -> list[Model]:
    """By the names that Django's admin views give them."""
    if row := context.get("original") or context.get("object"):
        return [row]
    return list(context["cl"].result_list if "cl" in context else context.get("queryset", []))


class ReadOnlyAdmin(ModelAdmin[M]):
    """For records of what customers said and did."""

    show_full_result_count = False
    is_personal = True
    logs_views = False

    def get_urls(self) -> list[URLPattern]:
        urls = super().get_urls()
        for url in urls if self.is_personal else []:
            url.callback = masking(url.callback, logged=self.logs_views)
        return urls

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
