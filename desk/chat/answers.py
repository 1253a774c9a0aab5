"""An answer as HTML: safe Markdown, with its citations as chips and its charts."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from access.markdown import to_html
from history.citations import Source, marker, pieces

_TAG = re.compile(r"""(<(?:[^>"]|"[^"]*")*>)""")
_SIZE = re.compile(r'<svg[^>]* viewBox="0 0 (\d+)[.\d]* (\d+)')


def answer_html(
    text: str, sources: Mapping[str, Source], turn_id: int, *, with_charts: bool = True
) -> SafeString:
    """A chart cannot be masked, so a reader who may not see personal numbers gets none."""

    def cited(part: str) -> str:
        return "".join(
            piece
            if isinstance(piece, str)
            else " ".join(_source(source, turn_id, with_charts) for source in piece)
            for piece in pieces(part, sources)
        )

    # The space keeps a citation out of a bare URL just before it.
    spaced = (p if isinstance(p, str) else f" {marker(p)}" for p in pieces(text, sources))
    parts = _TAG.split(to_html("".join(spaced)))
    frames = _frames()
    # Only between tags: a marker can also stand in a link's title.
    parts[::2] = map(cited, parts[::2]) if sources else parts[::2]
    parts[1::2] = [frames.get(tag, tag) for tag in parts[1::2]]
    return SafeString("".join(parts))


def _frames() -> dict[str, str]:
    """What is too wide scrolls, also by keyboard."""
    button = format_html(
        '<button type="button" class="tool" data-action="copy-code" aria-label="{0}" title="{0}">'
        '<svg aria-hidden="true"><use href="#copy"/></svg></button>',
        _("Copy the code"),
    )
    return {
        "<pre>": f'<div class="code">{button}<pre tabindex="0">',
        "</pre>": "</pre></div>",
        "<table>": '<div class="wide" tabindex="0"><table>',
        "</table>": "</table></div>",
    }


def _source(source: Source, turn_id: int, with_charts: bool) -> str:
    if not source.drawing:
        is_page = urlsplit(source.url).scheme in ("http", "https")
        return _chip(source.link(turn_id), source.host, source.title) if is_page else ""
    if not with_charts:
        return format_html('<span class="chip">{}</span>', _("Chart hidden"))
    # From this very site, whatever its public address: no other may give the page an image.
    link = source.link(turn_id).removeprefix(settings.PUBLIC_URL)
    if not source.is_svg:
        return _chip(link, _("Open the chart"), source.title)
    size = _SIZE.match(source.drawing)
    image = '<img class="chart" src="{}" alt="{}" width="{}" height="{}">'
    return format_html(image, link, source.title, *(size.groups() if size else ("", "")))


def _chip(link: str, label: str, title: str) -> str:
    chip = '<a class="chip" href="{}" title="{}" target="_blank" rel="noopener noreferrer">{}</a>'
    return format_html(chip, link, title, label)
