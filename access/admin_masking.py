"""Whole admin pages, masked for staff who may not see personal numbers."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Model
from django.dispatch import Signal
from django.http import HttpRequest
from django.template.response import SimpleTemplateResponse

from access.personal import mask

VIEW_NUMBERS = "history.view_numbers"


# Sent with `request` and `rows`, by their model, when staff are shown them unmasked.
shown_unmasked = Signal()


def masking(view: Callable[..., Any], *, logged: bool = False) -> Callable[..., Any]:
    """Masks titles and links too.

    What is `logged` of those who see numbers: a record's own page, and any page that has one.
    """

    @wraps(view)
    def masked(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = view(request, *args, **kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        page = response.content.decode()
        context = getattr(response, "context_data", None) or {}
        rows = _rows_in(context) if logged else []
        if not request.user.has_perm(VIEW_NUMBERS):
            response.content = mask(page)
        elif rows and ("original" in context or mask(page) != page):
            shown_unmasked.send(type(rows[0]), request=request, rows=rows)
        return response

    return masked


def _rows_in(context: dict[str, Any]) -> list[Model]:
    """By the names that Django's admin views give them."""
    if row := context.get("original") or context.get("object"):
        return [row]
    return list(context["cl"].result_list if "cl" in context else context.get("queryset", []))
