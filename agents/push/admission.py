"""Who is at the other end of a socket: a key's client, or a member of staff."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.http import HttpRequest, QueryDict, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils.translation import get_language_from_request
from django.utils.translation import gettext as _

from access.admin_masking import VIEW_NUMBERS
from access.caller import Caller, acting_user
from access.db import in_database
from access.errors import Refusal
from access.keys import authenticate, secret_in, staff_caller
from access.limits import count_request
from access.models import Scope

CHAT, WATCH, DRAFTS = "history.chat", "history.watch", "skills.change_skill"
KEY_PROTOCOL = "bearer"  # A browser cannot set a header, but can offer ["bearer", KEY].


@dataclass(frozen=True)
class Visitor:
    caller: Caller
    staff: AbstractBaseUser | AnonymousUser | None = None
    permissions: frozenset[str] = field(default_factory=frozenset)

    @property
    def sees_numbers(self) -> bool:
        return VIEW_NUMBERS in self.permissions

    def require(self, permission: str) -> None:
        """What staff need a permission for, a key has either by its scope or not at all."""
        if permission not in self.permissions:
            raise Refusal(_("You do not have permission to do this."), status=403)


class Handshake:
    def __init__(self, scope: Any) -> None:
        self._headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        self._query = QueryDict(scope["query_string"])
        offered = scope.get("subprotocols") or []
        self.protocol = KEY_PROTOCOL if offered[:1] == [KEY_PROTOCOL] else None
        self._secret = secret_in(self._headers.get("authorization", ""))
        self._secret = self._secret or ("".join(offered[1:2]) if self.protocol else "")

    def _as_request(self) -> HttpRequest:
        request = HttpRequest()
        request.COOKIES = parse_cookie(self._headers.get("cookie", ""))
        request.META["HTTP_ACCEPT_LANGUAGE"] = self._headers.get("accept-language", "")
        return request

    @property
    def language(self) -> str:
        return get_language_from_request(self._as_request())

    async def visitor(self) -> Visitor:
        """Asked again while the socket is open, so that a logout or a revoked key ends it."""
        if not self._secret:
            self._check_origin()
            visitor = await in_database(self._staff)
            count_request(visitor.caller.client_id)
            return visitor
        caller = await authenticate(self._secret, Scope.CHAT, Scope.HISTORY)
        user = acting_user(self._headers, self._query.get("user"))
        return Visitor(caller.in_session(None, user))

    def _check_origin(self) -> None:
        """A browser sends its cookies along from any site's page."""
        origin, host = self._headers.get("origin", ""), self._headers.get("host", "")
        try:
            is_ours = urlsplit(origin).netloc == host
        except ValueError:
            is_ours = False
        is_ours = is_ours and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        if not (is_ours or origin in settings.CSRF_TRUSTED_ORIGINS):
            raise Refusal("This Origin is not in CSRF_TRUSTED_ORIGINS.", status=403)

    def _staff(self) -> Visitor:
        request = self._as_request()
        store = import_module(settings.SESSION_ENGINE).SessionStore
        request.session = store(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
        user = auth.get_user(request)
        if not user.is_staff:
            raise Refusal(_("Please log in again."), status=401)
        return Visitor(staff_caller(user), user, frozenset(user.get_all_permissions()))
