"""Markdown from people and models, as HTML that runs nothing and loads nothing."""

import re

import comrak
import nh3
from django.utils.safestring import SafeString

_EXTENSIONS = comrak.ExtensionOptions()
_EXTENSIONS.table = _EXTENSIONS.autolink = True
# Lets **강조**는 close before a particle. Strikethrough stays off: 3~5일, 7~9일 are ranges.
_EXTENSIONS.cjk_friendly_emphasis = True
_RENDERING = comrak.RenderOptions()
_RENDERING.escape = _RENDERING.hardbreaks = True

# A masked number, as in ***-****-1234, is not emphasis. It goes through as a noncharacter.
_MASKED = re.compile(r"(?:\*{2,3}[-.)]|\*{3} )?\*{4,}")
_STAND_IN = "\ufdd0"

# Only comrak's own tags can match, since it has escaped every "<" and '"' of the text.
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
# A block of raw HTML comes out escaped but in no tag, where its lines would run together.
_RAW_BLOCK = re.compile(r"(\A|(?:</(?:p|[ou]l|pre|table|blockquote|h\d)>|<hr />)\n)(&lt;[^<]*)")
# A table's cell has no other way to break a line, and models use it.
_CELL = re.compile(r"<td.*</td>")
_CODE_OR_BREAK = re.compile(r"(<code>[^<]*</code>)|&lt;br ?/?&gt;")
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}, "th": {"align"}, "td": {"align"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer",
    url_schemes={"http", "https", "mailto", "tel"},
)


def to_html(text: str) -> SafeString:
    """Raw HTML shows as text. An image becomes a link, as fetching it could leak what it names."""
    text = _MASKED.sub(lambda masked: masked[0].replace("*", _STAND_IN), text)
    html = comrak.render_markdown(text, extension_options=_EXTENSIONS, render_options=_RENDERING)
    html = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)
    html = _RAW_BLOCK.sub(_as_paragraph, html)
    html = _CELL.sub(lambda cell: _CODE_OR_BREAK.sub(lambda m: m[1] or "<br>", cell[0]), html)
    return SafeString(_CLEANER.clean(html.replace(_STAND_IN, "*")))


def _as_paragraph(raw: re.Match[str]) -> str:
    lines = raw[2].rstrip().replace("\n", "<br>")
    return f"{raw[1]}<p>{lines}</p>"
