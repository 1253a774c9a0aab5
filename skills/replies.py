"""Reply templates: lines of `label: text with {placeholders}`."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from skills.models import SkillContent

HEADING = "## 유저향 최종 안내 문구"

_LABELLED = re.compile(r"([^\s:{}\"][^:{}\"]{0,39}): +(.+)")
_HOOK_SECTION = re.compile(r"^## Hook \(scripts/hook\.py\)\n.*?(?:^```$|\Z)", re.M | re.S)
_BULLET = re.compile(r"^[-*] +(.+)$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{([^\s{}:]+)(:,)?\}")
_NUMBER = re.compile(r"-?[1-9][0-9]*(\.[0-9]+)?")
_SYNONYMS = {
    "성공": "success",
    "정상": "success",
    "실패": "failure",
    "오류": "failure",
    "없음": "empty",
}
OUTCOMES = ("success", "failure", "empty", "not_found", "region_not_set")


def instructions(skill: SkillContent) -> str:
    """The body as a model or another runtime reads it, with the templates as its last section."""
    return _joined(skill.body, skill.replies)


def for_a_model(skill: SkillContent) -> str:
    """Without the copy of the hook's source that some files carry."""
    return _HOOK_SECTION.sub("", instructions(skill)).strip()


def _joined(body: str, replies: Sequence[str]) -> str:
    if not replies:
        return body
    return "\n\n".join(filter(None, [body, HEADING, "\n".join(f"- {line}" for line in replies)]))


def split_instructions(text: str) -> tuple[str, list[str]]:
    """The reverse of `instructions`. Text that would not come back the same stays in the body."""
    body, _heading, section = text.rpartition(HEADING)
    body, replies = body.rstrip(), _BULLET.findall(section)
    return (body, replies) if replies and _joined(body, replies) == text else (text, [])


def templates(skill: SkillContent) -> list[tuple[str, str]]:
    """Each template's label and text. With none in their field, the body's section is read."""
    section = skill.body.replace("\xa0", " ").partition(HEADING)[2].split("\n#")[0]
    return labelled(skill.replies or _BULLET.findall(section))


def labelled(lines: Sequence[str]) -> list[tuple[str, str]]:
    pairs = []
    for line in map(str.strip, lines):
        match = _LABELLED.fullmatch(line)
        label, text = match.groups() if match else ("success", line)
        quoted = len(text) > 1 and text[0] == text[-1] == '"'
        label = label.strip("* ").lower()
        pairs.append((_SYNONYMS.get(label, label), text[1:-1] if quoted else text))
    return pairs


def placeholders(text: str) -> list[str]:
    return [path for path, _thousands in _PLACEHOLDER.findall(text)]


def reply_for(pairs: list[tuple[str, str]], outcome: str, values: Mapping[str, Any]) -> str | None:
    """The first template for this outcome that `values` can fill completely."""
    texts = [text for label, text in pairs if label == outcome]
    if outcome == "success" and not texts:
        # Under a label of the curator's own, only the first can be taken for the usual reply.
        texts = [text for label, text in pairs[:1] if label not in OUTCOMES]
    for text in texts:
        try:
            filled = _PLACEHOLDER.sub(lambda match: _value(values, *match.groups()), text)
        except LookupError:
            continue
        return filled
    return None


def _value(values: Any, path: str, thousands: str | None) -> str:
    # Only keys and indexes are followed: str.format would let a template read attributes.
    for key in path.split("."):
        if isinstance(values, list) and key.isdecimal():
            values = values[int(key)]
        elif isinstance(values, Mapping):
            values = values[key]
        else:
            raise LookupError(path)
    items = values if isinstance(values, list) else [values]
    if not all(isinstance(item, str | int | float) for item in items):
        raise LookupError(path)
    # A tool's Decimal arrives as text.
    return ", ".join(
        f"{Decimal(text):,}" if thousands and _NUMBER.fullmatch(text) else text
        for text in map(str, items)
    )
