"""Secrets that we must send on, kept unreadable in the database and in its backups."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac


class UnreadableSecret(Exception):
    """The secret was stored under another SECRET_KEY."""


def _cipher() -> MultiFernet:
    keys = [
        salted_hmac(__name__, "fernet", secret, algorithm="sha256").digest()
        for secret in [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    ]
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in keys])


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token).decode() if token else ""
    except InvalidToken:
        raise UnreadableSecret from None
