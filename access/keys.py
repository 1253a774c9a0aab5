import hashlib
import hmac
import secrets
from base64 import b64decode
from collections.abc import Iterable

from async_lru import alru_cache
from django.conf import settings
from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.utils.translation import gettext as _

from access.caller import Caller
from access.db import in_database
from access.errors import Refusal
from access.limits import count_request
from access.models import ApiKey, Client, Scope

DEFAULT_CLIENT = "default"
STAFF_CLIENT = "staff"


def digest_of(secret: str) -> str:
    # Keys are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def issue_key(key: ApiKey) -> str:
    """Save `key` with a new secret, and return that secret: it cannot be read again."""
    secret = f"sd_{secrets.token_urlsafe(32)}"
    key.prefix, key.digest = secret[:9], digest_of(secret)
    key.save()
    return secret


def create_key(*, client_name: str, scopes: Iterable[str], label: str = "") -> str:
    client, _created = Client.objects.get_or_create(name=client_name)
    return issue_key(ApiKey(client=client, scopes=list(scopes), label=label))


def secret_in(authorization: str, *, allow_basic: bool = False) -> str:
    """The key in an Authorization header. Basic is how `http://key:KEY@host/` arrives."""
    scheme, _space, value = authorization.strip().partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if allow_basic and scheme.lower() == "basic":
        try:
            return b64decode(value).decode().partition(":")[2]
        except ValueError:
            pass
    return ""


def caller_for(client: Client, scopes: Iterable[str]) -> Caller:
    return Caller(client.pk, client.name, frozenset(scopes), frozenset(client.mcp_tools) or None)


def built_in_caller(client_name: str, scopes: Iterable[str] = Scope.values) -> Caller:
    return caller_for(Client.objects.get_or_create(name=client_name)[0], scopes)


def identify(digest: str) -> Caller | None:
    configured = settings.SKILLDESK_API_KEY
    if configured and hmac.compare_digest(digest, digest_of(configured)):
        return built_in_caller(DEFAULT_CLIENT)
    key = ApiKey.objects.usable().select_related("client").filter(digest=digest).first()
    return caller_for(key.client, key.scopes) if key else None


# Spares each turn a trip to the database; a change to a key shows within a second.
@alru_cache(maxsize=1024, ttl=1)
async def _identify_cached(digest: str) -> Caller | None:
    return await in_database(identify, digest)


def admit(caller: Caller | None, *, scopes: Iterable[str]) -> Caller:
    """Let `caller` in if it has one of `scopes` and is within its rate."""
    if caller is None:
        message = _("The API key is missing or not valid. Send it as 'Authorization: Bearer KEY'.")
        raise Refusal(message, status=401)
    require_scope(caller, *scopes)
    count_request(caller.client_id)
    return caller


def require_scope(caller: Caller, *scopes: str) -> None:
    if caller.scopes.isdisjoint(scopes):
        message = _("This key lacks the scope '%(scope)s'.") % {"scope": "' / '".join(scopes)}
        raise Refusal(message, status=403)


async def authenticate(secret: str, *scopes: str) -> Caller:
    return admit(await _identify_cached(digest_of(secret)) if secret else None, scopes=scopes)


@alru_cache(maxsize=1, ttl=1)
async def _gateway_caller() -> Caller:
    return await in_database(built_in_caller, settings.GENOS_GATEWAY_CLIENT, [Scope.CHAT])


async def admit_gateway() -> Caller:
    """Inside GenOS's code serving, its gateway has authenticated whoever gets this far."""
    return admit(await _gateway_caller(), scopes=[Scope.CHAT])


def staff_caller(user: AbstractBaseUser | AnonymousUser) -> Caller:
    """Staff are the users of a client of their own."""
    caller = built_in_caller(STAFF_CLIENT, [Scope.CHAT, Scope.HISTORY])
    return caller.in_session(None, user.get_username())
