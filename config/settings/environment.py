"""Reads the environment, and `.env`. Messages name a line or a setting, not its secret."""

import os
from pathlib import Path
from typing import Annotated, Any

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

# A number is more than 0 unless it is given one of these.
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
WebAddress = Annotated[str, Field(pattern="^https?://"), AfterValidator(lambda u: u.rstrip("/"))]

_KINDS: dict[type, Any] = {
    int: Annotated[int, Field(gt=0)],
    float: Annotated[float, Field(gt=0, allow_inf_nan=False)],
}


def _read(file: str) -> None:
    """`load_dotenv` would skip a file or a line that it cannot read, and start on defaults."""
    try:
        with Path(file).open(encoding="utf-8-sig") as stream:
            entries = list(parse_stream(stream))
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read settings from {file}: {error.strerror}") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"Save {file} as UTF-8.") from None
    given = {}
    for name, value, (text, start), is_broken in entries:
        if name and value is not None:
            given[name] = value
        elif name or is_broken:
            line = start + text[: -len(text.lstrip())].count("\n")  # Blank lines come with it.
            raise ImproperlyConfigured(f"Line {line} of {file} is not NAME=value.")
    os.environ.update(given | os.environ.copy())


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
