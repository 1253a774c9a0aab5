"""Uploads as GenOS sends them: `<doc file_name="a.pdf">text</doc>`, which only looks like XML."""

import re
from itertools import islice
from xml.sax.saxutils import unescape

from django.utils.translation import gettext as _

from access.errors import Refusal
from history.uploads import File

MARKER = "[입력된 문서]"
MAX_BLOCKS = 1000
UNNAMED = "document"

_INSIDE_TAG = r"(?:[^<]|<(?!doc))"
_OPENING = re.compile(
    rf"""<doc\s(?:[^<>]{{0,200}}\s)?file_name\s*=\s*(["'])({_INSIDE_TAG}{{0,1000}}?)\1"""
    r"""(?:\s+[\w-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[\w-]+))*\s*>""",
    re.IGNORECASE,
)
_CLOSING = "</doc>"


def files_in(markup: str) -> list[File]:
    """Joined again by `File.markup`, they give the very same text. With no tags it is one file."""
    tags = list(islice(_OPENING.finditer(markup), MAX_BLOCKS + 1))
    if len(tags) > MAX_BLOCKS:
        message = _("A request holds at most %(limit)s documents.") % {"limit": MAX_BLOCKS}
        raise Refusal(message, status=413)
    if not tags:
        return [File.of_text(UNNAMED, markup)] if markup.strip() else []
    files, start = [], 0
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(markup)], strict=True):
        # The last closing tag before the next document, since a text may quote one.
        closed = markup.rfind(_CLOSING, tag.end(), end)
        closed = end if closed < 0 else closed
        name = unescape(tag[2], {"&quot;": '"', "&#39;": "'"}) or UNNAMED
        around = markup[start : tag.end()], markup[closed:end]
        files.append(File.of_text(name, markup[tag.end() : closed], *around))
        start = end
    return files


def split_question(question: str) -> tuple[str, list[File]]:
    """Some sites put the documents inside the question, after a marker."""
    if first := _OPENING.search(question):
        files = files_in(question[first.start() :])
        before = question[: first.start()].replace(MARKER, "")
        words = [before, *(file.closing.removeprefix(_CLOSING) for file in files)]
        return "\n".join(filter(None, map(str.strip, words))), files
    before, marker, after = question.partition(MARKER)
    # In mid-sentence, it is the customer's own words.
    if marker and (before.endswith("\n") or after.startswith(("\n", "\r")) or not after):
        return before.strip(), files_in(after.strip())
    return question, []
