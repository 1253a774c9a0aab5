"""What is folded under an answer: why that skill, the reasoning, each call, and the cost."""

import json
from typing import Any

from desk.chat.turns import Reader
from history.models import Step, StepKind, Turn
from mcpbridge.envelope import OK

MATCHES_SHOWN = 3
LONGEST_VALUE = 20_000


def of(turn: Turn, reader: Reader) -> dict[str, Any]:
    steps = list(turn.steps.exclude(kind=StepKind.STAGE))
    route = next((step for step in steps if step.kind == StepKind.ROUTE), None)
    counted = [step for step in steps if step.input_tokens is not None]
    return {
        "turn": turn,
        "route": route,
        "matches": [
            match
            for place, match in enumerate(route.data.get("matches", []) if route else [])
            if place < MATCHES_SHOWN or match["name"] == turn.skill
        ],
        "calls": [_call(step, reader) for step in steps if step is not route],
        "tokens": counted
        and {
            "sent": sum(step.input_tokens or 0 for step in counted),
            "written": sum(step.output_tokens or 0 for step in counted),
        },
        "seconds": turn.duration_ms / 1000,
    }


def _call(step: Step, reader: Reader) -> dict[str, Any]:
    def readable(key: str) -> str:
        text = reader.sees(json.dumps(step.data[key], ensure_ascii=False, indent=2))
        return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"

    code = step.data.get("result", {}).get("code", OK)
    return {
        "step": step,
        **{key: readable(key) for key in ("arguments", "result") if key in step.data},
        "awaits": "asked" in step.data,
        "failure": step.data.get("error", {}).get("kind") if code == OK else code,
    }
