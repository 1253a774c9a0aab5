from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import Error as DatabaseError
from django.db import connection


class Command(BaseCommand):
    help = "Copy the SQLite database to a new file. The server can keep running."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("Back up PostgreSQL with pg_dump: see docs/operating.md.")
        if not Path(connection.settings_dict["NAME"]).exists():
            raise CommandError("There is no database in SKILLDESK_HOME.")
        try:
            file.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}") from None
        try:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(file)])
        except DatabaseError as error:
            file.unlink()
            raise CommandError(f"Nothing was saved: {error}") from None
        self.stdout.write(f"Saved {file}. Keep the secret key with it.")
