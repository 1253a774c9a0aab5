import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

OPENAI_URL = "https://api.openai.com/v1"
OPENROUTER_URL = "https://openrouter.ai/api/v1"
USUAL_MODELS = {OPENAI_URL: "gpt-4o-mini", OPENROUTER_URL: "openai/gpt-4o-mini"}


@dataclass(frozen=True)
class Endpoint:
    """A chat model behind an OpenAI-compatible API."""

    base_url: str
    model: str
    api_key: str = field(repr=False)
    context_length: int
    max_tokens: int
    max_tokens_field: str
    extra_body: dict[str, Any]
    thinks_first: bool

    @property
    def cap_field(self) -> str:
        """OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else."""
        is_openai = urlsplit(self.base_url).hostname == "api.openai.com"
        return self.max_tokens_field or ("max_completion_tokens" if is_openai else "max_tokens")

    @property
    def label(self) -> str:
        return self.model or urlsplit(self.base_url).hostname or ""


@cache
def default_endpoint() -> Endpoint | None:
    """The model that the environment names, if it names one."""
    url, key = settings.OPENAI_BASE_URL.rstrip("/"), settings.OPENAI_API_KEY
    if url in ("", OPENROUTER_URL) and settings.OPENROUTER_API_KEY:
        url, key = OPENROUTER_URL, settings.OPENROUTER_API_KEY
    if not (url or key):
        return None
    url = url or OPENAI_URL
    if not url.startswith(("http://", "https://")):
        raise ImproperlyConfigured("OPENAI_BASE_URL must start with http:// or https://.")
    try:
        extra_body = dict(json.loads(settings.MODEL_EXTRA_BODY))
    except (TypeError, ValueError):
        raise ImproperlyConfigured("MODEL_EXTRA_BODY must be a JSON object.") from None
    return Endpoint(
        base_url=url,
        model=settings.DEFAULT_MODEL or USUAL_MODELS.get(url, ""),
        api_key=key,
        context_length=settings.MODEL_CONTEXT_LENGTH,
        max_tokens=settings.MODEL_MAX_TOKENS,
        max_tokens_field=settings.MODEL_MAX_TOKENS_FIELD,
        extra_body=extra_body,
        thinks_first=settings.MODEL_THINKS_FIRST,
    )
