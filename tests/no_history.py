import pytest
from django.db import connection

from desk.models import Tally
from history import filing
from history.models import Session


@pytest.fixture
def no_history(db):
    """Without what other tests' servers have stored. It all comes back with the rollback."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # Or a worker could file and count beside the test.
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [filing.ONE_FILER])
    Session.objects.all().delete()
    Tally.objects.all().delete()
