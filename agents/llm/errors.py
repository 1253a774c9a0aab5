"""Every way a provider says no, sorted into what we can do about it."""

import json
import re
from typing import Any, Literal

from django.utils.translation import gettext_lazy as _

from access.errors import Refusal

Kind = Literal[
    "key", "credit", "busy", "down", "broken", "slow", "overflow", "refused", "request", "endless"
]

# Customers read these. What the provider wrote may hold keys or prompts, and stays in `detail`.
MESSAGES = {
    "key": _("The model service did not accept our key. Please tell the administrator."),
    "credit": _("The model service's credit is used up. Please tell the administrator."),
    "busy": _("The model is busy. Please try again in a moment."),
    "down": _("The model service is not answering. Please try again in a moment."),
    "broken": _("The model's answer broke off. Please try again."),
    "slow": _("The model took too long to answer. Please try again."),
    "overflow": _("The message is too long for the model's context. Please shorten it."),
    "refused": _("The model service declined to answer this message."),
    "request": _("The model service rejected our request. Please tell the administrator."),
    "endless": _("The answer passed its length limit (MAX_REPLY_CHARS) and was stopped."),
}

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|context length|context window"
    r"|prompt is too long|maximum model length|maximum number of tokens allowed"
)
_CONTEXT_LENGTH = re.compile(r"(?:maximum context length is|\"n_ctx\":) (\d+)")


class ModelError(Refusal):
    def __init__(self, kind: Kind, detail: str = "", *, retry_after: float = 0) -> None:
        super().__init__(str(MESSAGES[kind]), status=502)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after

    @property
    def is_passing(self) -> bool:
        return self.kind in ("busy", "down", "broken")

    @property
    def context_length(self) -> int | None:
        """The model's real window, where the provider names it."""
        match = _CONTEXT_LENGTH.search(self.detail)
        return int(match[1]) if match else None


def provider_error(body: Any, *, status: int | None = None, retry_after: str = "") -> ModelError:
    """`status` is None for an error that arrived inside an HTTP 200."""
    text = json.dumps(body, ensure_ascii=False).encode(errors="replace").decode()[:2000]
    if status is None:
        code = str(body.get("code")) if isinstance(body, dict) else ""
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    kind: Kind
    if status in (400, 413, 422, 500) and _OVERFLOW.search(text):
        kind = "overflow"
    elif status == 402 or "insufficient_quota" in text:
        kind = "credit"
    elif status == 429:
        kind = "busy"
    elif status in (408, 409) or status >= 500:
        kind = "down"
    elif status == 403 and re.search("moderation|flagged", text):
        kind = "refused"
    else:
        kind = "key" if status in (401, 403) else "request"
    seconds = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else 0
    return ModelError(kind, f"HTTP {status}: {text}", retry_after=seconds)
