from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from django.utils.translation import gettext as _

from access.errors import Refusal

MAX_ID_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Caller:
    """Who is asking, as the server established it. A model's arguments never set this."""

    client_id: int
    client: str
    scopes: frozenset[str] = frozenset()
    mcp_tools: frozenset[str] | None = None  # None for all of them
    user: str | None = None
    session: str | None = None

    def in_session(self, session: str | None, user: str | None) -> "Caller":
        return Caller(self.client_id, self.client, self.scopes, self.mcp_tools, user, session)


def checked_id(given: str) -> str | None:
    """A user's or a session's id as a client gives it: opaque, and None if blank."""
    if len(given) > MAX_ID_LENGTH or "\0" in given:
        message = _("An id takes at most %(limit)s characters, and no NUL.")
        raise Refusal(message % {"limit": MAX_ID_LENGTH})
    return given if given.strip() else None


def id_in(headers: Mapping[str, str], kind: str) -> str | None:
    """The `user` or `session` that a header names: ours, percent-encoded, or GenOS's."""
    ours = unquote(headers.get(f"x-{kind}-id", ""))
    return checked_id(ours or headers.get(f"x-genos-{kind}-id", ""))


def acting_user(headers: Mapping[str, str], in_query: str | None) -> str | None:
    """For where naming no user reaches everyone's: a blank must not pass for that."""
    user = id_in(headers, "user") or checked_id(in_query or "")
    if user is None and ("x-user-id" in headers or in_query is not None):
        raise Refusal(_("The user's id is blank."))
    return user
