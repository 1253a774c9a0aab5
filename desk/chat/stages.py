"""Reflection's drafts and critiques, as cards."""

from collections.abc import Iterable, Iterator
from typing import Any

from agents.events import Stage
from agents.wires.genos_frames import stage_label
from desk.chat.answers import answer_html
from desk.chat.diff import changes

COMFORTABLE, OF = 250, 280  # X's figures. Another limit keeps the proportion.


def _band(stage: Stage) -> str:
    if not stage.limit:
        return ""
    if stage.is_over:
        return "over"
    return "within" if (stage.length or 0) * OF <= stage.limit * COMFORTABLE else "near"


def card(stage: Stage, previous: str = "") -> dict[str, Any]:
    """`previous` is the draft before it."""
    shown: dict[str, Any] = {"stage": stage, "label": stage_label(stage)}
    if stage.kind == "critique":
        return shown | {"html": answer_html(stage.text, {}, 0)}
    runs = changes(previous, stage.text) if previous else None
    return shown | {"band": _band(stage), "changes": runs}


def cards(stages: Iterable[Stage], answer: str) -> Iterator[dict[str, Any]]:
    stages = list(stages)
    drafts = [stage for stage in stages if stage.kind != "critique"]
    final = next((draft for draft in reversed(drafts) if draft.text == answer.strip()), None)
    previous = ""
    for stage in stages:
        yield card(stage, previous) | {"is_final": stage is final}
        previous = previous if stage.kind == "critique" else stage.text
