"""What differs between two states of a skill, field by field and word by word."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from django.utils.translation import gettext as _

from access.text import decode
from skills.hooks import script
from skills.models import SkillContent

_CONTEXT_LINES = 2
_LONGEST_COMPARED = 2000  # Matching is quadratic, in lines and again in a line's words.


class Line(NamedTuple):
    kind: str  # "same", "removed", "added", or "gap" for lines left out
    pieces: list[tuple[str, bool]]  # text, and whether it is the part that differs


def _sections(skill: SkillContent | None, blobs: Mapping[str, bytes]) -> dict[str, list[str]]:
    if skill is None:
        return {}
    files = {path: digest for path, digest in skill.files.items() if path != script.PATH}
    unstored = blobs.get(skill.files.get(script.PATH, ""))
    hook = script.source_of(skill) if unstored is None else decode(unstored)
    return {
        _("name"): [getattr(skill, "name", "")],
        _("description"): skill.description.splitlines(),
        _("examples"): skill.examples,
        _("instructions"): skill.body.splitlines(),
        _("tools"): skill.required_tools,
        _("reply templates"): skill.replies,
        _("metadata"): [
            *(f"{key}: {value}" for key, value in sorted(skill.metadata.items())),
            *skill.extra_frontmatter.splitlines(),
        ],
        _("bundled files"): [f"{path} #{digest[:8]}" for path, digest in sorted(files.items())],
        _("hooks"): hook.splitlines(),
    }


def differences(
    old: SkillContent | None, new: SkillContent, blobs: Mapping[str, bytes] | None = None
) -> dict[str, list[Line]]:
    """By the label of each field that differs. `blobs` are files of `new` not stored yet."""
    before = _sections(old, {})
    return {
        label: list(_lines(before.get(label, []), lines))
        for label, lines in _sections(new, blobs or {}).items()
        if before.get(label, []) != lines
    }


def _whole(kind: str, lines: list[str]) -> list[Line]:
    return [Line(kind, [(line, False)]) for line in lines]


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    if min(len(old), len(new)) > _LONGEST_COMPARED:
        yield from _whole("removed", old) + _whole("added", new)
        return
    for number, group in enumerate(
        SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
    ):
        if number:
            yield Line("gap", [])
        for tag, old_from, old_to, new_from, new_to in group:
            removed, added = old[old_from:old_to], new[new_from:new_to]
            if tag == "equal":
                yield from _whole("same", added)
            elif len(removed) == len(added) and len("".join(removed + added)) <= _LONGEST_COMPARED:
                for pair in zip(removed, added, strict=True):
                    yield from _words(*pair)
            else:
                yield from _whole("removed", removed) + _whole("added", added)


def _words(old_line: str, new_line: str) -> Iterator[Line]:
    old, new = (re.findall(r"\w+|\W", line) for line in (old_line, new_line))
    codes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    yield Line("removed", [("".join(old[a:b]), tag != "equal") for tag, a, b, _c, _d in codes])
    yield Line("added", [("".join(new[c:d]), tag != "equal") for tag, _a, _b, c, d in codes])
