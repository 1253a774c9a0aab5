import secrets
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from access.keys import DEFAULT_CLIENT, create_key
from access.models import Scope

ADMIN_NAME = "admin"


@dataclass(frozen=True)
class Credentials:
    password: str
    key: str


def make_first_credentials() -> Credentials | None:
    """An admin account and a key, if nobody can log in yet. Only their hashes are kept."""
    if User.objects.exists():
        return None
    password = secrets.token_urlsafe(12)
    try:
        with transaction.atomic():
            User.objects.create_superuser(ADMIN_NAME, password=password)
            key = create_key(client_name=DEFAULT_CLIENT, scopes=Scope.values, label="first start")
    except IntegrityError:  # Another web process got there first.
        return None
    return Credentials(password, key)
