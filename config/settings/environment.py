"""Reads the environment, and `.env`."""

from typing import Any

import environ

env = environ.Env()
env.read_env(env.str("SKILLDESK_ENV_FILE", ".env"), encoding="utf-8-sig")


def setting(name: str, default: Any) -> Any:
    """A variable in its default's type. One that is set but blank counts as unset."""
    value = env.ENVIRON.get(name, "").strip()
    if value and isinstance(default, list):
        return [item.strip() for item in value.split(",") if item.strip()]
    return env.parse_value(value, type(default)) if value else default
