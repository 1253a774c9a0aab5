"""A turn's steps, laid out for reading."""

import json
from typing import Any

from history.models import Step, StepKind
from history.prompts import replay

# What the page has a place for. Anything else that a step holds is shown as JSON.
_DRAWN = {
    StepKind.ROUTE: ("mode", "threshold", "follow_up", "matches"),
    StepKind.MODEL: ("prompt", "skill_versions", "reasoning", "error"),
    StepKind.TOOL: ("arguments", "result", "hooks", "confirmation"),
    StepKind.STAGE: ("text",),
}
_OK, _AWAITS_CONFIRMATION = "0000", "T428"


def for_reading(step: Step, *, longest_ms: int) -> dict[str, Any]:
    data = step.data
    sent = replay(data["prompt"]) if "prompt" in data else {"messages": [], "tools": []}
    code = (data.get("result") or {}).get("code")
    return {
        "row": step,
        "data": data,
        "share": round(100 * step.duration_ms / max(longest_ms, 1)),
        "messages": [
            (message.pop("role"), message.pop("content"), pretty(message) if message else "")
            for message in sent["messages"]
        ],
        "tools": [(tool["function"]["name"], pretty(tool)) for tool in sent["tools"]],
        "arguments": pretty(data.get("arguments")),
        "result": pretty(data["result"]) if "result" in data else "",
        "hooks": [{**hook, "result": pretty(hook["result"])} for hook in data.get("hooks", [])],
        "versions": list(data.get("skill_versions", {}).items()),
        "awaits": "asked" in data,
        "failure": _failure(data, code),
        "rest": pretty(rest)
        if (rest := {k: v for k, v in data.items() if k not in _DRAWN[StepKind(step.kind)]})
        else "",
    }


def _failure(data: dict[str, Any], code: str | None) -> str:
    if "error" in data:
        return str(data["error"]["kind"])
    return "" if code in (None, _OK, _AWAITS_CONFIRMATION) else str(code)


def pretty(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
