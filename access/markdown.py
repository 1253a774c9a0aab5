"""Markdown from people and models, as HTML that runs nothing and loads nothing."""

import re
from itertools import accumulate
from urllib.parse import quote

import comrak
import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString

LONGEST_LINKED_LINE = 5000
DEEPEST = 100

_RENDERING = comrak.RenderOptions()
_RENDERING.escape = _RENDERING.hardbreaks = True

# What only looks like Markdown. Its marks go through as noncharacters.
_LITERAL = re.compile(
    r"""(?:\*{2,3}[-.)]|\*{3}[ ])?\*{4,}              # a masked number: ***-****-1234
    | (?<=[\w)%])\*(?=\d) | (?<=[\d)])\*(?=\()        # a product: 3*12
    | \[(?=\^[^\]\s]{1,50}\]:)                        # a footnote, which would define a link
    | \\[(\[] (?:(?!\\[(\[]|\n\n)[\s\S])*? \\[)\]]    # a formula: \(a_1\)
    """,
    re.VERBOSE,
)
_STAND_INS = {"*": "\ufdd0", "_": "\ufdd1", "[": "\ufdd2", "]": "\ufdd3", "\\": "\ufdd4"}
_HIDE = str.maketrans(_STAND_INS)

# A space that only the parser sees: between a bare URL and its particle, or two bold runs.
_GAP = " \ufdd5 "
_BARE_URL = re.compile(
    r"(\]\(|\]: |<)?(?:https?://|www\.)(?:(?!(?<=[A-Za-z0-9)*])[가-힣])[^\s<>\[\]])*(?=([가-힣])?)"
)
_BOLD_BEFORE_BOLD = re.compile(
    r"(?<!\*)\*\*(?!\s)[^*\n]*[^*\sA-Za-z0-9-]\*\*(?=\*\*[^*\s\d@-][^*\n]*\*\*)"
)

# Only comrak's own tags can match these, since it has escaped every "<" and '"' of the text.
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r"<a .*?</a>", re.DOTALL)
_NESTING = re.compile(r"<(/?)(?:blockquote|li|em|strong)>")
# A block of raw HTML comes out escaped but in no tag, where its lines would run together.
_RAW_BLOCK = re.compile(r"(\A|(?:</(?:p|[ou]l|pre|table|blockquote|h\d)>|<hr />)\n)(&lt;[^<]*)")
# A table's cell has no other way to break a line than <br>, and models use it.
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
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    html = comrak.render_markdown(
        _disguised(text), extension_options=_extensions_for(text), render_options=_RENDERING
    )
    # Cleaning takes time by the square of the depth.
    depths = accumulate(-1 if closes else 1 for closes in _NESTING.findall(html))
    if max(depths, default=0) > DEEPEST:
        return SafeString(_paragraph(escape(text)))
    html = _LINK.sub(lambda link: _IMAGE.sub(lambda m: m[2] or m[1], link[0]), html)
    html = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)
    html = _RAW_BLOCK.sub(lambda raw: raw[1] + _paragraph(raw[2]), html)
    html = _CELL.sub(lambda cell: _CODE_OR_BREAK.sub(lambda m: m[1] or "<br>", cell[0]), html)
    return SafeString(_CLEANER.clean(_restored(html)))


def _disguised(text: str) -> str:
    text = _BARE_URL.sub(lambda url: url[0] + _GAP if url[2] and not url[1] else url[0], text)
    text = _BOLD_BEFORE_BOLD.sub(lambda bold: bold[0] + _GAP, text)
    return _LITERAL.sub(lambda literal: literal[0].translate(_HIDE), text)


def _restored(html: str) -> str:
    for mark, stand_in in _STAND_INS.items():
        html = html.replace(stand_in, mark).replace(quote(stand_in), quote(mark, safe="*"))
    return html.replace(_GAP, "")


def _extensions_for(text: str) -> comrak.ExtensionOptions:
    """Without those that would take the whole process down on this text."""
    blocks = [block.split("\n") for block in text.split("\n\n")]
    cells = sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)
    options = comrak.ExtensionOptions()
    # Short rows are filled up, so 20 kB under one wide header can make gigabytes.
    options.table = cells <= len(text) + 10_000
    # comrak recurses once for each e-mail address in a line, until the stack overflows.
    options.autolink = all(len(line) <= LONGEST_LINKED_LINE for lines in blocks for line in lines)
    # Lets **강조**는 close before a particle. Strikethrough stays off: 3~5일, 7~9일 are ranges.
    options.cjk_friendly_emphasis = True
    return options


def _paragraph(escaped: str) -> str:
    lines = escaped.rstrip().replace("\n", "<br>")
    return f"<p>{lines}</p>"
