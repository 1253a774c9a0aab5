"""Slows repeated failed logins, in the database so that every process agrees.

A browser that has logged in before carries a signed cookie and is counted by itself, so a stranger
cannot keep its owner out, even when a proxy gives everyone the same address.
"""

import math
import secrets
from datetime import timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from unfold.forms import AuthenticationForm

from access.limits import Handler
from desk.models import FailedLogins

COOKIE = "known_browser"
COOKIE_AGE = timedelta(days=365)
FORGOTTEN_AFTER = timedelta(hours=12)


class Pace(NamedTuple):
    free: int  # failures before the first wait, which is 5 seconds and then doubles
    longest_wait: int


ONE_SOURCE = Pace(free=5, longest_wait=600)
# Far shorter, so that one stranger cannot use up every try that a name gets.
ALL_STRANGERS = Pace(free=30, longest_wait=30)


def _key(*parts: str) -> str:
    return salted_hmac(__name__, repr(parts), algorithm="sha256").hexdigest()


def _paces(request: HttpRequest, username: str) -> dict[str, Pace]:
    browser = request.get_signed_cookie(COOKIE, "", salt=_key(username), max_age=COOKIE_AGE)
    if browser:
        return {_key(username, "browser", browser): ONE_SOURCE}
    address = request.META.get("REMOTE_ADDR", "")
    return {_key(username, "address", address): ONE_SOURCE, _key(username): ALL_STRANGERS}


@transaction.atomic
def _take_a_try(paces: dict[str, Pace]) -> int:
    """The seconds still to wait, or 0. A try counts as failed until it has succeeded, or guesses
    that are sent together would all get through."""
    now, rows, wait = timezone.now(), [], 0.0
    for key, pace in paces.items():
        locked = FailedLogins.objects.select_for_update()
        rows.append(row := locked.get_or_create(key=key, defaults={"last_at": now})[0])
        if row.count >= pace.free:
            pause = min(5 << min(row.count - pace.free, 20), pace.longest_wait)
            wait = max(wait, pause - (now - row.last_at).total_seconds())
    if not wait:
        for row in rows:
            row.count, row.last_at = row.count + 1, now
            row.save()
    return math.ceil(wait)


class SlowedLoginForm(AuthenticationForm):
    def clean(self) -> Any:
        if not (self.cleaned_data.get("username") and self.cleaned_data.get("password")):
            return self.cleaned_data
        username = self.cleaned_data["username"]
        paces = _paces(self.request, username)
        if wait := _take_a_try(paces):
            message = _("Too many failed logins. Try again in %(seconds)s seconds.")
            raise ValidationError(message % {"seconds": wait}, code="slowed")
        cleaned = super().clean()
        FailedLogins.objects.filter(key__in=paces).delete()
        self.request.logged_in_as = username
        return cleaned


def remember_browser(get_response: Handler) -> Handler:
    """Middleware, since a form cannot set a cookie."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if username := getattr(request, "logged_in_as", None):
            response.set_signed_cookie(
                COOKIE,
                secrets.token_urlsafe(12),
                salt=_key(username),
                max_age=COOKIE_AGE,
                path=request.path,
                secure=request.is_secure(),
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware
