"""SKILL.md, in and out. docs/skills.md describes the format."""

import json
import re
from typing import Any

import yaml
from django.utils.translation import gettext as _

from access.text import decode
from skills.checks import MAX_DESCRIPTION, size_problem
from skills.formats import frontmatter
from skills.formats.errors import Unreadable
from skills.formats.frontmatter import value_of
from skills.formats.incoming import Content, Incoming, tidy_lines, tool_names
from skills.hooks import script
from skills.models import SkillVersion
from skills.names import skill_name
from skills.replies import instructions, split_instructions

_OUR_KEYS = ("name", "description", "metadata", "examples", "required_tools")
_FLAT_KEYS = (
    "domain",
    "category",
    "sector",
    "target",
    "case_type",
    "seq",
    "dataset_id",
    "hooks",
    "version",
)
_SECTORS = ("finance", "non_finance")


def refuse_if_large(size: int) -> None:
    if problem := size_problem(size):
        raise Unreadable(problem)


def read(data: bytes, *, source: str, folder: str = "") -> Incoming:
    refuse_if_large(len(data))
    nodes, text = frontmatter.split(decode(data))
    nodes = {key.lower() if key.lower() in _OUR_KEYS else key: node for key, node in nodes.items()}
    name = _text(nodes.pop("name", None), "name")
    description = _text(nodes.pop("description", None), "description")
    if not description:
        raise Unreadable(_("A description is needed: skills are found by it."))

    metadata = _metadata(nodes)
    if metadata.get("hooks") == script.PATH:
        del metadata["hooks"]  # Every skill has hooks, and every export says so.
    content: Content = {}
    if "examples" in metadata:
        content["examples"] = _lines(metadata.pop("examples"), "examples")
    if "required_tools" in metadata:
        tools = _lines(metadata.pop("required_tools"), "required_tools")
        content["required_tools"] = tool_names(" ".join(tools))
    # An export that had to alter the description says what it was.
    whole = str(metadata.pop("full_description", ""))
    for_genos = description == whole + _examples_suffix(content.get("examples", []))
    content["description"] = whole if for_genos or description == _shortened(whole) else description
    text = "" if for_genos and text == whole else text
    content["body"], content["replies"] = split_instructions(text)
    content["metadata"] = {
        key: _as_text(value) for key, value in metadata.items() if value is not None
    }
    _normalise_allowed_tools(nodes)
    content["extra_frontmatter"] = frontmatter.serialize(nodes)

    incoming = Incoming(source, name or folder, content)
    if "examples" in nodes and "examples" not in content:
        message = _("'%(key)s' must be a list of texts. Quote any that holds a colon.")
        incoming.warnings.append(message % {"key": "examples"})
    if folder and incoming.name != skill_name(folder):
        message = _("The name differs from the folder's; the skill is called '%(name)s'.")
        incoming.warnings.append(message % {"name": incoming.name})
    return incoming


def _text(node: yaml.Node | None, key: str) -> str:
    value = value_of(node) or ""
    if not isinstance(value, str):
        raise Unreadable(_("'%(key)s' must be text. Put it in quotes.") % {"key": key})
    return value.strip()


def _lines(value: Any, key: str) -> list[str]:
    items = value.split("\n") if isinstance(value, str) else value or []
    if not isinstance(items, list) or not all(isinstance(item, str | None) for item in items):
        message = _("'%(key)s' must be a list of texts. Quote any that holds a colon.")
        raise Unreadable(message % {"key": key})
    return tidy_lines(filter(None, items))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _metadata(nodes: dict[str, yaml.Node]) -> dict[str, Any]:
    """Take the metadata out of `nodes`, from the nested form, the flat one or a mix."""
    metadata = value_of(nodes.pop("metadata", None)) or {}
    if not isinstance(metadata, dict):
        raise Unreadable(_("'metadata' must hold 'key: value' lines."))
    has_filters = nodes.keys() & {"domain", "sector", "case_type"}
    if has_filters or ("required_tools" in nodes and not metadata):
        # Other runtimes have a mapping called `hooks`, which must leave as it came.
        given = {key for key, node in nodes.items() if not isinstance(node, yaml.MappingNode)}
        ours = given - metadata.keys()
        flat = {key: value_of(nodes.pop(key)) for key in _FLAT_KEYS if key in ours}
        # In the flat form `domain` is the sector, and `category` is the domain.
        if flat.get("domain") in _SECTORS:
            flat["sector"] = flat.pop("domain")
        metadata = flat | metadata
        if "category" in flat and "domain" not in metadata:
            metadata["domain"] = metadata.pop("category")
    for key in ("examples", "required_tools"):
        value = value_of(nodes.get(key))
        is_ours = isinstance(value, str | list) and all(
            isinstance(item, str | None) for item in value
        )
        if is_ours and key not in metadata:
            metadata[key] = value
            del nodes[key]
    return metadata


def _normalise_allowed_tools(nodes: dict[str, yaml.Node]) -> None:
    """The standard has spaces between them. They are only passed on, and grant nothing here."""
    value = value_of(nodes.get("allowed-tools"))
    if isinstance(value, str | list):
        text = value if isinstance(value, str) else " ".join(map(str, value))
        names = re.findall(r"(?:[^\s,(]|\([^()]*\)?)+", text)
        nodes["allowed-tools"] = yaml.ScalarNode("tag:yaml.org,2002:str", " ".join(names))


def _shortened(description: str) -> str:
    too_long = len(description) > MAX_DESCRIPTION
    return f"{description[: MAX_DESCRIPTION - 1]}…" if too_long else description


def _examples_suffix(examples: list[str]) -> str:
    return " 예: " + ", ".join(f'"{text}"' for text in examples) if examples else ""


def write(skill: SkillVersion, *, for_genos: bool = False) -> bytes:
    """By the standard, whose metadata is all text, or as GenOS's preprocessor wants it."""
    metadata: dict[str, Any] = dict(sorted({"hooks": script.PATH, **skill.metadata}.items()))
    description, body = _shortened(skill.description), instructions(skill)
    if skill.required_tools:
        metadata["required_tools"] = " ".join(skill.required_tools)
    if skill.examples:
        metadata["examples"] = "\n".join(skill.examples)
    if for_genos:
        # GenOS embeds the description alone, filters on a list, and refuses an empty body.
        description = skill.description + _examples_suffix(skill.examples)
        metadata["required_tools"] = skill.required_tools
        body = body or skill.description
    if for_genos or description != skill.description:
        metadata["full_description"] = skill.description
    head = {
        "name": skill.name,
        "description": description,
        "metadata": metadata,
    }
    return f"---\n{frontmatter.dump(head)}{skill.extra_frontmatter}---\n\n{body}\n".encode()
