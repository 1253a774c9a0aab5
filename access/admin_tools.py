"""Admin building blocks that the apps share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from django import forms
from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import capfirst
from unfold.widgets import UnfoldAdminTextareaWidget

from access.admin_masking import VIEW_NUMBERS as VIEW_NUMBERS
from access.admin_masking import shown_unmasked as shown_unmasked
from access.errors import Refusal

M = TypeVar("M", bound=Model)


if TYPE_CHECKING:  # unfold ships no types, so its classes would switch checking off.
    from django.contrib.admin import ModelAdmin as ModelAdmin
    from django.contrib.admin import TabularInline as TabularInline
else:
    from unfold.admin import ModelAdmin as ModelAdmin
    from unfold.admin import TabularInline as TabularInline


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
