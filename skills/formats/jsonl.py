"""JSON Lines: a skill, or a test question, on each line."""

from typing import Any

import msgspec
from django.utils.translation import gettext as _
from msgspec import UNSET, UnsetType

from access.text import decode, plain
from skills.formats.errors import Unreadable
from skills.formats.incoming import Incoming, IncomingQuestion, Reading, tidy_lines


class _Skill(msgspec.Struct):
    name: str
    description: str | UnsetType = UNSET
    examples: list[str] | UnsetType = UNSET
    body: str | UnsetType = UNSET
    replies: list[str] | UnsetType = UNSET
    required_tools: list[str] | UnsetType = UNSET
    metadata: dict[str, str | int | float] | UnsetType = UNSET


class _Question(msgspec.Struct):
    query: str
    skill: str | None


def read(data: bytes, reading: Reading, *, name: str) -> None:
    for number, line in enumerate(decode(data).split("\n"), start=1):
        source = _("%(file)s, line %(number)s") % {"file": name, "number": number}
        with reading.at(source):
            try:
                if line.strip():
                    _read_line(msgspec.json.decode(line, type=dict[str, Any]), source, reading)
            except (ValueError, RecursionError) as error:
                raise Unreadable(str(error)) from None


def _read_line(values: dict[str, Any], source: str, reading: Reading) -> None:
    values = {key.strip().lower(): value for key, value in values.items()}
    if "query" in values:
        question = msgspec.convert(values, _Question)
        reading.questions.append(IncomingQuestion(source, question.query, question.skill or ""))
        return
    given = {key: value for key, value in values.items() if value is not None}
    content = msgspec.to_builtins(msgspec.convert(given, _Skill))
    name = content.pop("name")
    incoming = Incoming(source, name, {field: _tidy(value) for field, value in content.items()})
    if unknown := sorted(values.keys() - set(_Skill.__struct_fields__)):
        incoming.warnings.append(_("Not read: %(names)s.") % {"names": ", ".join(unknown)})
    reading.skills.append(incoming)


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: str(item) for key, item in value.items()}
    return tidy_lines(value) if isinstance(value, list) else plain(value).strip()
