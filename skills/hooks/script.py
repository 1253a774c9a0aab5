"""A skill's standard hooks: built from its fields, and written out as a script."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from pprint import pformat
from typing import Any

from access.text import decode
from skills.hooks import standard
from skills.models import Blob, SkillContent, SkillVersion
from skills.replies import templates
from skills.tools import Tool

PATH = "scripts/hook.py"
STAGES = ("on_skill_load", "before_tool", "after_tool", "finalize")

_MARK = "# Generated from the skill's fields. Once edited, it is imported as the skill's own: "


def is_bundled(skill: SkillContent) -> bool:
    """Whether the skill has a hook script of its own."""
    return PATH in skill.files


def source_of(skill: SkillContent) -> str:
    """Its own script, or nothing."""
    return _stored(skill.files[PATH]) if is_bundled(skill) else ""


@lru_cache(maxsize=256)
def _stored(digest: str) -> str:
    return decode(bytes(Blob.objects.get(pk=digest).data))


def _fields(
    skill: SkillVersion, tools: Mapping[str, Tool], others: Iterable[str]
) -> dict[str, Any]:
    """`others` are the tools, besides the skill's own, that its hooks may be asked about."""
    # A tool that we do not know is not known to be read-only.
    unknown = {name for name in skill.required_tools if name not in tools}
    known = [name for name in (*skill.required_tools, *others) if name in tools]
    actions = sorted(unknown | {name for name in known if not tools[name].read_only})
    case_type = skill.metadata.get("case_type", "normal").lower()
    flow = "action" if set(actions) & set(skill.required_tools) else "query"
    if case_type == "fallback":
        flow = "fallback"
    elif skill.metadata.get("domain", "").lower() == "unsupported":
        flow = "guardrail"
    return {
        "skill": skill.name,
        "case_type": case_type,
        "flow": flow,
        "required_tools": skill.required_tools,
        "action_tools": actions,
        "phrases": [list(pair) for pair in templates(skill)],
    }


def standard_hooks(skill: SkillVersion, tools: Mapping[str, Tool], *others: str) -> standard.Hooks:
    return standard.Hooks(**_fields(skill, tools, others))


@cache
def _source() -> str:
    return Path(standard.__file__).read_text("utf-8")


def generate(skill: SkillVersion, tools: Mapping[str, Tool]) -> bytes:
    fields = pformat(_fields(skill, tools, tools), width=100, sort_dicts=False, compact=True)
    stages = "".join(f"{stage} = hooks.{stage}\n" for stage in STAGES)
    code = f"{_source()}\n\nFIELDS = {fields}\n\nhooks = Hooks(**FIELDS)\n{stages}"
    return f"{_MARK}{_digest(code)}\n{code}".encode()


def is_generated(text: str) -> bool:
    """Stored, such a script would go on describing the skill as it was when exported."""
    mark, _newline, code = text.partition("\n")
    return mark == _MARK + _digest(code)


def _digest(code: str) -> str:
    return sha256(code.encode()).hexdigest()[:12]
