from django import template
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from access.markdown import to_html
from access.personal import mask
from history.models import Rating, Status, Turn

register = template.Library()

GLIMPSED = 300  # characters that are enough for any glimpse
_LONGEST_NUMBER = 50
_TONES = {Status.FAILED: "danger", Status.INTERRUPTED: "danger", Status.STOPPED: "warning"}


@register.filter
def glimpse(text: str, chars: int) -> str:
    """Masked for everyone, and first: half a number would no longer be recognised."""
    return Truncator(mask(text[: chars + _LONGEST_NUMBER])).chars(chars)


@register.filter
def formatted(answer: str) -> str:
    """Markdown could split a personal number, as `02) ` starts a list, and so unmask the rest."""
    if mask(answer) != answer:
        return format_html('<p class="as-typed">{}</p>', answer)
    return to_html(answer)


@register.filter
def verdicts(turn: Turn) -> str:
    """Its skill, its rating, and its status unless all went well."""
    tags: list[tuple[str, object]] = [("", turn.skill)] if turn.skill else []
    if turn.status != Status.ANSWERED:
        tags.append((_TONES.get(Status(turn.status), ""), turn.get_status_display()))
    if rating := getattr(turn, "rating", None):
        is_good = rating.score == Rating.Score.GOOD
        tags.append(("good", _("Rated good")) if is_good else ("danger", _("Rated bad")))
    return format_html_join(" ", '<span class="tag {}">{}</span>', tags)
