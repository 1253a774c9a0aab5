from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, path

from access.admin_tools import RefusalsAsMessages


def require(allowed: bool) -> None:
    if not allowed:
        raise PermissionDenied


class SkillsAdmin(RefusalsAsMessages):
    """What this app's admins share."""

    list_per_page = 50

    class Media:
        css = {"all": ["skills/admin.css"]}

    def has_publish_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("skills.publish_skill")

    def route(self, pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=name)
