"""The columns of our own sheet, and the stamp that tells what a row held when it was exported."""

import re
import unicodedata
from dataclasses import dataclass
from hashlib import sha256

from access.text import plain
from skills.formats.incoming import Content, tidy_lines, tool_names
from skills.formats.tables import fits_a_cell

# English header -> Korean header, then what else people call it.
HEADERS = {
    "name": (
        "이름",
        "skill",
        "skill name",
        "스킬",
        "스킬명",
        "스킬 이름",
        "정답 스킬",
        "expected skill",
    ),
    "description": ("설명", "스킬 설명"),
    "examples": ("예시 발화", "example", "utterances", "예시", "예문", "발화", "대표 발화"),
    "body": ("지침", "instructions", "본문"),
    "replies": ("안내 문구", "reply", "reply templates", "응답 문구"),
    "required_tools": ("도구", "tools", "툴", "필요 도구", "사용 툴"),
    "domain": ("도메인",),
    "sector": ("섹터",),
    "case_type": ("유형", "케이스 유형"),
    "target": ("대상",),
    "version": ("버전",),
    "question": ("질문", "query", "message", "test question", "테스트 질문"),
}
METADATA_COLUMNS = ("domain", "sector", "case_type", "target")
CONTENT_COLUMNS = (
    "description",
    "examples",
    "body",
    "replies",
    "required_tools",
    *METADATA_COLUMNS,
)
TOO_LONG = "[too long for a cell, and kept as it is / 셀에 담기에는 길어 그대로 유지됩니다]"

_DIGEST_CHARS = 8
_STAMP = re.compile(rf"v(\d+) (\S+) #([0-9a-f]{{{_DIGEST_CHARS * len(CONTENT_COLUMNS)}}})")


def bare(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header[:100]).casefold())


_BY_HEADER = {bare(name): key for key, names in HEADERS.items() for name in (key, *names)}


def column_for(header: str) -> str | None:
    """Also reads a header in both languages, or with a remark: `이름 (name)`."""
    return _BY_HEADER.get(bare(header)) or _BY_HEADER.get(bare(re.split(r"[(\n]", header)[0]))


def text_in(content: Content, column: str) -> str:
    value = content["metadata"].get(column, "") if column in METADATA_COLUMNS else content[column]
    return str("\n".join(value) if isinstance(value, list) else value)


def cell_for(content: Content, column: str) -> str:
    text = text_in(content, column)
    return text if fits_a_cell(text) else TOO_LONG


def with_cell(content: Content, column: str, cell: str) -> Content:
    if column in METADATA_COLUMNS:
        metadata = {key: value for key, value in content["metadata"].items() if key != column}
        return content | {"metadata": metadata | ({column: cell} if cell else {})}
    if column == "required_tools":
        return content | {column: tool_names(cell)}
    is_list = isinstance(content[column], list)
    return content | {column: tidy_lines(cell.split("\n")) if is_list else cell}


def digest(text: str) -> str:
    return sha256(plain(text).strip().encode(errors="replace")).hexdigest()[:_DIGEST_CHARS]


@dataclass(frozen=True)
class Stamp:
    """Digests rather than the version's number alone, which means nothing on another server."""

    number: int  # 0 for a skill that was never published
    name: str
    digests: dict[str, str]

    @classmethod
    def of(cls, name: str, number: int, content: Content) -> "Stamp":
        return cls(number, name, {c: digest(text_in(content, c)) for c in CONTENT_COLUMNS})

    @classmethod
    def parse(cls, text: str) -> "Stamp | None":
        if not (match := _STAMP.fullmatch(text.lower())):
            return None
        digests = re.findall(f".{{{_DIGEST_CHARS}}}", match[3])
        return cls(int(match[1]), match[2], dict(zip(CONTENT_COLUMNS, digests, strict=True)))

    def __str__(self) -> str:
        return f"v{self.number} {self.name} #{''.join(self.digests.values())}"

    def differs(self, column: str, text: str) -> bool:
        return digest(text) != self.digests[column]
