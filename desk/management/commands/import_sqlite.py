from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from access.commands import DatabaseCommand
from history.models import Session
from skills.models import Skill

SOURCE = "source"


class Command(DatabaseCommand):
    help = "Move an embedded installation's data into the new PostgreSQL that DATABASE_URL names."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="skilldesk.sqlite3, or a backup of it")

    def handle(self, *, file: Path, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to move into.")
        if not file.is_file():
            raise CommandError(f"There is no file {file}.")
        if any(model.objects.exists() for model in (User, Session, Skill)):
            raise CommandError("The PostgreSQL database is in use. Move into a new one.")
        source = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
        connections.settings[SOURCE] = connections.configure_settings({"default": source})[
            "default"
        ]
        try:
            applied = [MigrationRecorder(connections[n]).applied_migrations() for n in connections]
            if applied[0].keys() != applied[1].keys():
                raise CommandError("That file is of another version. Run migrate on it first.")
            # One snapshot is read, and all of it or none is written.
            with transaction.atomic(), transaction.atomic(SOURCE):
                count = _replace_every_table()
        except DatabaseError as error:
            raise CommandError(f"Nothing was moved: {error}") from None
        self.stdout.write(f"Moved {count} rows. Set SECRET_KEY to the old installation's.")


def _replace_every_table() -> int:
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    tables = [model._meta.db_table for model in models]
    with connection.cursor() as cursor, connections[SOURCE].cursor() as source:
        cursor.execute(f"TRUNCATE {', '.join(map(connection.ops.quote_name, tables))}")
        count = sum(_copy(model, cursor) for model in models)
        # From the counters, not the rows: an erased turn's id must not be given out again.
        source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
        for table, last in source.fetchall():
            if table in tables:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
    return count


def _copy(model: type[Model], cursor: Any) -> int:
    fields, quote = model._meta.local_concrete_fields, connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    rows = model._base_manager.using(SOURCE).order_by().values_list(*(f.attname for f in fields))
    count = 0
    with (
        connection.wrap_database_errors,
        cursor.copy(f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows.iterator(20):  # A row can hold a file.
            values = [f.get_db_prep_save(v, connection) for f, v in zip(fields, row, strict=True)]
            copy.write_row(values)
            count += 1
    return count
