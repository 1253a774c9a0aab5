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

# Only comrak's own tags can match, since it has escaped every "<" and '"' of the text.
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}, "th": {"align"}, "td": {"align"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer",
    url_schemes={"http", "https", "mailto", "tel"},
)


def to_html(text: str) -> SafeString:
    """Raw HTML shows as text. An image becomes a link, as fetching it could leak what it names."""
    html = comrak.render_markdown(text, extension_options=_EXTENSIONS, render_options=_RENDERING)
    linked = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)
    return SafeString(_CLEANER.clean(linked))
