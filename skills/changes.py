from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from skills.models import Catalogue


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
