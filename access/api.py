"""Keys, scopes and errors for Django REST framework."""

from typing import IO, Any

import msgspec
from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions, pagination
from rest_framework.authentication import BaseAuthentication
from rest_framework.parsers import JSONParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from access.caller import Caller, acting_user
from access.errors import Refusal
from access.keys import admit, digest_of, identify, secret_in, staff_caller
from access.models import Scope


def _as_api_error(refusal: Refusal) -> exceptions.APIException:
    kind = exceptions.AuthenticationFailed if refusal.status == 401 else exceptions.APIException
    error = kind(refusal.message)
    error.status_code = refusal.status
    return error


class KeyAuthentication(BaseAuthentication):
    """Sets `request.auth` to the Caller."""

    def authenticate(self, request: Request) -> tuple[None, Caller] | None:
        secret = secret_in(request.META.get("HTTP_AUTHORIZATION", ""))
        if not secret:
            return None
        try:
            return None, admit(identify(digest_of(secret)), scopes=Scope.values)
        except Refusal as refusal:
            raise _as_api_error(refusal) from None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class KeyOrStaff(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None or bool(request.user and request.user.is_staff)


def may(request: Request, scope: str, permission: str) -> bool:
    """A key needs the scope; a member of staff, the admin's permission."""
    if isinstance(request.auth, Caller):
        return scope in request.auth.scopes
    return bool(request.user and request.user.has_perm(permission))


def require(request: Request, scope: str, permission: str) -> None:
    if not may(request, scope, permission):
        lacking = _("This key lacks the scope '%(scope)s'.") % {"scope": scope}
        raise exceptions.PermissionDenied(lacking if request.auth else None)


def caller_of(request: Request, permission: str) -> Caller:
    """A key's client and the user that it names, or a member of staff as a user of their own."""
    if isinstance(request.auth, Caller):
        named = acting_user(request.headers, request.query_params.get("user"))
        return request.auth.in_session(None, named)
    if not request.user.has_perm(permission):
        raise exceptions.PermissionDenied
    return staff_caller(request.user)


def author_of(request: Request) -> str:
    return f"{request.auth.client} (API)" if isinstance(request.auth, Caller) else str(request.user)


class Cursor(pagination.CursorPagination):
    """For lists in the order of a number, unless `is_position` is overridden."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def decode_cursor(self, request: Request) -> pagination.Cursor | None:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position is not None and not self.is_position(str(cursor.position)):
            raise exceptions.NotFound(self.invalid_cursor_message)
        return cursor

    def is_position(self, given: str) -> bool:
        return given.isdecimal() and len(given) < 19


class StrictJSONParser(JSONParser):
    """The standard decoder lets lone surrogates in, and turns deep nesting into a 500."""

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return msgspec.json.decode(stream.read().removeprefix(b"\xef\xbb\xbf"))
        except (ValueError, RecursionError) as error:
            raise exceptions.ParseError(str(error)) from None


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # That module imports this one's classes.

    return exception_handler(_as_api_error(error) if isinstance(error, Refusal) else error, context)
