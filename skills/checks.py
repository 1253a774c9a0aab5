"""What makes a skill's content unfit to store, and what merely deserves a word."""

import re
from collections.abc import Container
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from skills.formats.incoming import tool_names
from skills.models import MAX_QUESTION_LENGTH
from skills.replies import split_instructions

MAX_DESCRIPTION = 1024  # of the Agent Skills standard
MAX_EXAMPLES = 500
MAX_EXAMPLE_LENGTH = 2000
RESERVED_METADATA = ("examples", "required_tools", "full_description")

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return [value] if isinstance(value, str) else list(value)


def tidied(content: dict[str, Any]) -> dict[str, Any]:
    """In the form that an export would come back in."""
    body, replies = split_instructions(content["body"])
    if content["replies"] not in ([], replies):
        body, replies = content["body"], content["replies"]
    tools = tool_names(" ".join(content["required_tools"]))
    return content | {"body": body, "replies": replies, "required_tools": tools}


def problems_with(content: dict[str, Any], *, publishing: bool) -> dict[str, str]:
    """A message for each field that is wrong. A draft may be unfinished."""
    problems, size = {}, 0
    for field, value in content.items():
        texts = _texts(value)
        if not all(isinstance(text, str) for text in texts):
            problems[field] = _("Every value in %(field)s must be text.") % {"field": field}
        elif not is_storable(joined := "".join(texts)):
            message = _("There is a NUL or a broken character in %(field)s.")
            problems[field] = message % {"field": field}
        elif field != "files":
            size += len(joined.encode())
    if problems:
        return problems

    if publishing and not content["description"].strip():
        problems["description"] = _("A description is needed: skills are found by it.")
    if problem := size_problem(size):
        problems["body"] = problem
    examples = content["examples"]
    if len(examples) > MAX_EXAMPLES or any(len(text) > MAX_EXAMPLE_LENGTH for text in examples):
        message = _("A skill takes at most %(count)s examples of %(length)s characters each.")
        problems["examples"] = message % {"count": MAX_EXAMPLES, "length": MAX_EXAMPLE_LENGTH}
    if reserved := [key for key in RESERVED_METADATA if key in content["metadata"]]:
        problems["metadata"] = _("The metadata key %(key)s is reserved.") % {"key": reserved[0]}
    return problems


def size_problem(size: int) -> str:
    if size <= settings.MAX_SKILL_BYTES:
        return ""
    message = _("The skill is over the limit of %(limit)s bytes (MAX_SKILL_BYTES).")
    return message % {"limit": settings.MAX_SKILL_BYTES}


def question_problem(text: str) -> str:
    if 0 < len(text) <= MAX_QUESTION_LENGTH and is_storable(text):
        return ""
    message = _("A test question is text of 1 to %(limit)s characters.")
    return message % {"limit": MAX_QUESTION_LENGTH}


def warnings_about(content: dict[str, Any], tools: Container[str]) -> dict[str, str]:
    warnings = {}
    if len(content["description"]) > MAX_DESCRIPTION:
        message = _("The description is over %(limit)s characters; exports will shorten it.")
        warnings["description"] = message % {"limit": MAX_DESCRIPTION}
    if unknown := [name for name in content["required_tools"] if name not in tools]:
        message = _("These tools are not installed, so the skill runs without them: %(names)s.")
        warnings["required_tools"] = message % {"names": ", ".join(unknown)}
    return warnings
