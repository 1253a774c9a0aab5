from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from django.db import transaction

from skills.models import Catalogue

T = TypeVar("T")


@contextmanager
def changing_catalogue() -> Iterator[Catalogue]:
    """A transaction with a new generation number.

    Changes take turns on one lock, so they commit in the order of their numbers, and a process
    that has seen one generation can ask for exactly what came after it.
    """
    with transaction.atomic():
        catalogue = Catalogue.load(lock=True)
        catalogue.generation += 1
        catalogue.save()
        yield catalogue


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
