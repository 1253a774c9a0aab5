import re

from anyascii import anyascii

# The demo app's title, and so the origin of what it ships. Those rows outlast the app.
DEMO_ORIGIN = "Demo · 데모 (mock data)"

MAX_NAME_LENGTH = 64
# The Agent Skills rule, with underscores too.
NAME_PATTERN = r"^[a-z0-9]+([-_]+[a-z0-9]+)*\Z"


def skill_name(text: str) -> str:
    """The valid name nearest to `text`. Hangul is romanised, since MCP takes ASCII names only."""
    words = re.sub(r"[^a-z0-9_-]+", "-", anyascii(text[: MAX_NAME_LENGTH * 4]).lower())
    return words.strip("-_")[:MAX_NAME_LENGTH].rstrip("-_")
