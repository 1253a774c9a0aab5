"""Uploads as GenOS sends them: `<doc file_name="a.pdf">text</doc>`, which only looks like XML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import Any
from xml.sax.saxutils import unescape

import msgspec
from django.conf import settings
from django.utils.translation import gettext as _

from access.errors import Refusal
from history.uploads import File

MARKER = "[입력된 문서]"
MAX_BLOCKS = 1000
LONGEST_TAG = 1500
UNNAMED = "document"
NO_FILE, TOO_LARGE, FILE_ERROR = "NO_FILE_UPLOADED", "FILE_TOO_LARGE", "FILE_ERROR"

_NOTHING = ("", "null", "undefined", "None", "[]", "{}", NO_FILE, TOO_LARGE, FILE_ERROR)
# How a Flowise flow's own functions word a failed call, which they then pass on as the file.
_FLOW_ERRORS = ("워크플로우 서버 응답 실패 (HTTP ", "서버 또는 네트워크 시스템 오류: ")
_START = re.compile(r"<doc\s", re.IGNORECASE)
_OPENING = re.compile(
    r"""<doc\s(?:[^<>]{0,200}\s)?file_name\s*=\s*(["'])(.*?)\1"""
    r"""(?:\s+[\w-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[\w-]+)){0,10}+\s*>""",
    re.IGNORECASE,
)
_CLOSING = "</doc>"
_PACKING = re.compile(r"(?:\W*?</?\w+>)*+\W*")  # between documents, and no words


def as_text(value: Any) -> str:
    """A flow can pass on a node's whole output."""
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()


def _parts(markup: str) -> Iterator[File | str]:
    """The documents, and what is before, between and after them."""
    starts = [match.start() for match in islice(_START.finditer(markup), MAX_BLOCKS + 1)]
    if len(starts) > MAX_BLOCKS:
        message = _("A request holds at most %(limit)s documents.") % {"limit": MAX_BLOCKS}
        raise Refusal(message, status=413)
    ends = [min(start + LONGEST_TAG, end) for start, end in pairwise([*starts, len(markup)])]
    tags = list(filter(None, map(partial(_OPENING.match, markup), starts, ends)))
    bounds = [*(tag.start() for tag in tags), len(markup)]
    yield markup[: bounds[0]]
    for tag, end in zip(tags, bounds[1:], strict=True):
        # The last closing tag before the next document, since a text may quote one.
        closed = markup.rfind(_CLOSING, tag.end(), end)
        closed, closing = (end, "") if closed < 0 else (closed, _CLOSING)
        name = unescape(tag[2], {"&quot;": '"', "&#39;": "'"}) or UNNAMED
        yield File.of_text(name, markup[tag.end() : closed], tag[0], closing)
        yield markup[closed + len(closing) : end]


def files_in(uploaded: Any) -> list[File]:
    """Joined again by `File.markup`, they give the same text. Loose words are a file too."""
    markup = "\n".join(map(as_text, uploaded)) if isinstance(uploaded, list) else as_text(uploaded)
    if markup.strip() in _NOTHING or markup.startswith(_FLOW_ERRORS):
        return []
    files: list[File] = []
    packing = ""
    for part in _parts(markup):
        if isinstance(part, File):
            files.append(replace(part, opening=packing + part.opening))
            packing = ""
        elif part != markup and len(part) < LONGEST_TAG and _PACKING.fullmatch(part):
            packing = part
        else:
            files.append(File.of_text(UNNAMED, part))
    return [*files[:-1], replace(files[-1], closing=files[-1].closing + packing)]


def split_question(question: str) -> tuple[str, list[File]]:
    """Some sites put the documents inside the question, after a marker."""
    if MARKER not in question and _CLOSING not in question:
        return question, []
    parts = list(_parts(question))
    if files := [part for part in parts if isinstance(part, File)]:
        words = [part.replace(MARKER, "").strip() for part in parts if isinstance(part, str)]
        return "\n".join(filter(None, words)), files
    before, marker, after = question.partition(MARKER)
    is_heading = before.endswith("\n") or after.startswith(("\n", "\r")) or not after
    # Otherwise it may be the customer's own words, or they may follow the document.
    if marker and ((is_heading and before.strip()) or len(question) > settings.MAX_QUESTION_CHARS):
        return before.strip(), files_in(after.strip())
    return question, []
