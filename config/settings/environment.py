"""Reads the environment, and `.env`. Messages name a line or a setting, not its secret."""

import io
import os
import re
from pathlib import Path
from typing import Annotated, Any

import environ
from django.core.exceptions import ImproperlyConfigured
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

# A number is more than 0 unless it is given one of these.
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
WebAddress = Annotated[str, Field(pattern="^https?://"), AfterValidator(lambda u: u.rstrip("/"))]

_KINDS: dict[type, Any] = {
    int: Annotated[int, Field(gt=0)],
    float: Annotated[float, Field(gt=0, allow_inf_nan=False)],
}
_ASSIGNMENT = re.compile(r"""(?:export )?(\w+)\s*=(\s*'.*?'|\s*".*?"|.*?)(?:\s+#.*)?""", re.ASCII)


def _read(file: str) -> None:
    """django-environ skips a file that it cannot open, and prints a line that it cannot parse.
    It also takes spaces and comments for part of the value."""
    try:
        lines = Path(file).read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read settings from {file}: {error.strerror}") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"Save {file} as UTF-8.") from None
    tidy = []
    for number, line in enumerate(map(str.strip, lines), start=1):
        if match := _ASSIGNMENT.fullmatch(line):
            tidy.append(f"{match[1]}={match[2].strip()}")
        elif line and not line.startswith("#"):
            raise ImproperlyConfigured(f"Line {number} of {file} is not NAME=value.")
    environ.Env.read_env(io.StringIO("\n".join(tidy)))


def setting(name: str, default: Any, kind: Any = None) -> Any:
    """A variable as `kind`, or else in its default's type. A blank one counts as unset."""
    value: Any = os.environ.get(name, "").strip()
    if not value:
        return default
    if isinstance(default, list):
        value = [item.strip() for item in value.split(",") if item.strip()]
    kind = kind or _KINDS.get(type(default), type(default))
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise ImproperlyConfigured(f"{name}: {error.errors()[0]['msg']}.") from None


# Path.is_file raises in a working folder that is closed to us.
if file := setting("SKILLDESK_ENV_FILE", ".env" if os.path.isfile(".env") else ""):  # noqa: PTH113
    _read(file)
