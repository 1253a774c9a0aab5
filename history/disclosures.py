"""The access log: who exported conversations, or read them unmasked."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import F, Model
from django.dispatch import receiver
from django.http import HttpRequest

from access.admin_masking import VIEW_NUMBERS, shown_unmasked
from history.models import Disclosure


@transaction.atomic
def record(user: Any, kind: str, model: type[Model], keys: Sequence[int] = ()) -> Disclosure:
    disclosure = Disclosure.objects.create(
        staff=user.get_username(),
        kind=kind,
        model=model._meta.label_lower,
        unmasked=user.has_perm(VIEW_NUMBERS),
    )
    add_rows(disclosure, keys)
    return disclosure


@transaction.atomic
def add_rows(disclosure: Disclosure, keys: Sequence[int]) -> None:
    if keys:
        disclosure.batches.create(keys=", ".join(_ranges(keys)))
        Disclosure.objects.filter(pk=disclosure.pk).update(count=F("count") + len(keys))


def _ranges(keys: Iterable[int]) -> Iterable[str]:
    for _offset, pairs in groupby(enumerate(sorted(keys)), lambda pair: pair[1] - pair[0]):
        first, *rest = (key for _place, key in pairs)
        yield f"{first}-{rest[-1]}" if rest else str(first)


@receiver(shown_unmasked)
def _record_view(sender: type[Model], request: HttpRequest, rows: list[Model], **kw: Any) -> None:
    record(request.user, Disclosure.Kind.VIEW, sender, [row.pk for row in rows])
