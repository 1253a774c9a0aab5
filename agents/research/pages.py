"""A URL as lines of text, whether it is a web page or a document."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from django.utils import translation

from access.errors import Refusal
from agents.research.fetch import Download, fetch
from history.extraction import PAGE_BREAK, extract_text
from history.extraction.isolation import isolated
from skills.tools import ToolError

logger = logging.getLogger(__name__)

READER = "agents.research.page_text"
# Download scripts often call whatever they send HTML.
DOCUMENT_STARTS = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)", re.IGNORECASE)

NO_TEXT = "The page has no text. It may need JavaScript, which is not run. Try another source."
UNREADABLE = "The page could not be read."


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    title: str
    lines: list[str]
    links: list[str]  # `links[n - 1]` is where the mark `【:n†label†host】` leads


async def read_page(url: str, *, allowed_hosts: Collection[str]) -> Page:
    download = await fetch(url, allowed_hosts=allowed_hosts)
    try:
        with translation.override("en"):  # A model reads the refusals.
            text = await _read(download)
    except Refusal as refusal:
        raise ToolError(f"T{refusal.status}", f"{UNREADABLE} {refusal.message}") from None
    except RuntimeError:
        logger.exception("A page could not be parsed.")
        raise ToolError("T422", UNREADABLE) from None
    if not text["lines"]:
        raise ToolError("T422", NO_TEXT)
    return Page(download.url, text["title"], text["lines"], text["links"])


async def _read(download: Download) -> Any:
    body, kind, charset = download.body, download.media_type, download.charset
    name = unquote(download.filename.encode(errors="replace"))
    if not body.startswith(DOCUMENT_STARTS):
        if "html" in kind or (kind != "text/plain" and HTML_START.match(body)):
            return await isolated(f"{READER}.from_html", body, charset, download.url, name)
        if charset and kind.startswith("text/"):
            return await isolated(f"{READER}.from_plain", body, charset, name)
    # Refusals quote the name, so the site chooses no more of it than the extension.
    extension = re.search(r"\.[A-Za-z]{2,4}\Z", name)
    text = await extract_text(f"File{extension[0] if extension else ''}", body)
    return await isolated(f"{READER}.from_pages", text.split(PAGE_BREAK), name)
