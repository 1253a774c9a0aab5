import secrets
from pathlib import Path

from filelock import FileLock


def stored_secret(home: Path) -> str:
    """The installation's own SECRET_KEY, made on first use."""
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
