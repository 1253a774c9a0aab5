import re
from collections.abc import Callable
from typing import Any

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path

from access.admin_tools import M, ModelAdmin, RefusalsAsMessages


def require(allowed: bool) -> None:
    if not allowed:
        raise PermissionDenied


class ChecksIds(ModelAdmin[M]):
    """Django's actions and autocomplete widgets query by whatever is sent as an id, and crash."""

    def _check_ids(self, request: HttpRequest, names: list[str]) -> None:
        for name in names:
            # A form's empty choice is a value, but a ticked row always has an id.
            pattern = "[0-9]{1,18}" if name == ACTION_CHECKBOX_NAME else "[0-9]{0,18}"
            sent = request.GET.getlist(name) + request.POST.getlist(name)
            if not all(re.fullmatch(pattern, value) for value in sent):
                raise BadRequest(f"{name} is not an id.")

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self._check_ids(request, [*self.autocomplete_fields])
        return super().changeform_view(request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        filters = [f"{name}__id__exact" for name in self.autocomplete_fields]
        self._check_ids(request, [ACTION_CHECKBOX_NAME, *filters])
        return super().changelist_view(request, *args, **kwargs)


class SkillsAdmin(ChecksIds[Any], RefusalsAsMessages):
    """What this app's admins share."""

    list_per_page = 50

    class Media:
        css = {"all": ["skills/admin.css"]}

    def has_publish_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("skills.publish_skill")

    def route(self, pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=name)
