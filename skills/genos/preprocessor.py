"""GenOS preprocessor for SKILL.md: one file becomes one vector, found by its description.

Paste this file into GenOS as it is. It needs only PyYAML, and runs on Python 3.10.
"""

import json
import re
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import yaml

ONE_CHUNK = {
    "i_page": 1,
    "e_page": 1,
    "n_page": 1,
    "i_chunk_on_page": 0,
    "n_chunk_of_page": 1,
    "i_chunk_on_doc": 0,
    "n_chunk_of_doc": 1,
}
RESERVED_KEYS = {
    *ONE_CHUNK,
    *("text", "n_char", "n_word", "n_line", "reg_date", "skill_name", "body"),
}

FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


class DocumentProcessor:
    async def __call__(self, request: Any, file_path: str, **kwargs: Any) -> list[dict[str, Any]]:
        path = Path(file_path)
        try:
            return [to_vector(*read_skill(path))]
        except (ValueError, yaml.YAMLError) as error:
            raise ValueError(f"{path.name}: {error}") from error


def read_skill(path: Path) -> tuple[dict[str, Any], str]:
    if path.suffix.lower() not in (".md", ".markdown"):
        raise ValueError("only .md and .markdown files are skills")
    text = path.read_text(encoding="utf-8-sig")
    match = FRONTMATTER.match(text)
    # BaseLoader keeps `version: 1.0` and `seq: 007` as they are written.
    head = yaml.load(match[1], Loader=yaml.BaseLoader) if match else None
    if match is None or not isinstance(head, dict):
        raise ValueError("it must start with YAML frontmatter")
    return head, text[match.end() :].strip()


def to_vector(head: dict[str, Any], body: str) -> dict[str, Any]:
    name, description, metadata = head.get("name"), head.get("description"), head.get("metadata")
    for label, value in (("name", name), ("description", description), ("body", body)):
        if not isinstance(value, str) or not value.strip():
            raise ValueError(f"its {label} is missing")
    if not isinstance(metadata, dict):
        raise ValueError("it needs a metadata mapping")
    if reserved := sorted(RESERVED_KEYS & metadata.keys()):
        raise ValueError(f"the metadata key {reserved[0]} is reserved")

    # A filterable property is text, or a list of texts.
    properties = {
        key: json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
        for key, value in metadata.items()
    }
    if isinstance(tools := properties.get("required_tools"), str):
        properties["required_tools"] = tools.replace(",", " ").split()
    text = str(description).strip()
    return {
        **properties,
        **ONE_CHUNK,
        "text": text,
        "n_char": len(text),
        "n_word": len(text.split()),
        "n_line": len(text.splitlines()),
        "reg_date": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "skill_name": str(name).strip(),
        "body": body,
    }
