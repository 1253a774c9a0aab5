"""Who gets a page or a part of one, and what a browser may do with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from access.errors import Refusal

View = Callable[..., HttpResponse]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _for_staff(permissions: tuple[str, ...], refuse: View) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not (request.user.is_staff and any(map(request.user.has_perm, permissions))):
                return refuse(request)
            try:
                response = view(request, **kwargs)
            except Refusal as refusal:
                response = JsonResponse({"detail": refusal.message}, status=refusal.status)
            response["Content-Security-Policy"] = POLICY
            return response

        return never_cache(require_safe(guarded))

    return decorate


def _lead_away(request: HttpRequest) -> HttpResponse:
    if request.user.is_staff:
        return redirect("admin:index")
    return redirect_to_login(request.get_full_path())


def _forbid(request: HttpRequest) -> HttpResponse:
    if request.user.is_staff:
        return JsonResponse({"detail": _("You do not have permission to do this.")}, status=403)
    return JsonResponse({"detail": _("Please log in again.")}, status=401)


def page(permission: str) -> Callable[[View], View]:
    return _for_staff((permission,), _lead_away)


def part(*any_of: str) -> Callable[[View], View]:
    """For what a script fetches, which would take the login page for its answer."""
    return _for_staff(any_of, _forbid)
