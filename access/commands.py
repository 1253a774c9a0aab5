import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from access.errors import Refusal


@contextmanager
def _alone() -> Iterator[None]:
    """Replicas start together, on one machine or on many."""
    if connection.vendor != "postgresql":
        with FileLock(settings.SKILLDESK_HOME / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        # Asked for again and again: to wait for it would hold up CREATE INDEX CONCURRENTLY.
        while not cursor.execute("SELECT pg_try_advisory_lock(hashtext('migrate'))").fetchone()[0]:
            time.sleep(0.2)
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('migrate'))")


class DatabaseCommand(BaseCommand):
    """A command that works on a new installation too, and reports refusals without a traceback."""

    requires_system_checks: list[str] = []
    # Upgrading a database that other processes share is not a side effect to have by surprise.
    migrates = not settings.DATABASE_URL

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self._prepare_database()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None

    def _prepare_database(self) -> None:
        try:
            connection.ensure_connection()
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from None
        with _alone():
            executor = MigrationExecutor(connection)
            if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
                return
            if executor.loader.applied_migrations and not self.migrates:
                raise CommandError("The database is out of date. Run the migrate command first.")
            self.stderr.write("Preparing the database…", style_func=str)
            call_command("migrate", verbosity=0, skip_checks=True)
