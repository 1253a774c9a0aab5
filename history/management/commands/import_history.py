from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.management import CommandError

from access.commands import DatabaseCommand
from access.keys import DEFAULT_CLIENT, built_in_caller
from access.models import Client
from history.importing import import_tree


class Command(DatabaseCommand):
    help = "Import the chat_history/ tree of GenOS's history workflow. It can be run again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("--client", default=DEFAULT_CLIENT, help="whose sessions these become")
        parser.add_argument(
            "--time-zone", default=settings.TIME_ZONE, help="that of the workflow's server"
        )

    def handle(self, *, folder: Path, client: str, time_zone: str, **options: Any) -> None:
        if client != DEFAULT_CLIENT and not Client.objects.filter(name=client).exists():
            raise CommandError(f"There is no client named {client}. create_key makes one.")
        try:
            zone = ZoneInfo(time_zone)
        except (KeyError, ValueError, OSError):
            raise CommandError(f"{time_zone} is not a time zone, such as Asia/Seoul.") from None
        report = import_tree(folder.resolve(), built_in_caller(client), zone)
        for fault in report.faults:
            self.stderr.write(fault)
        self.stdout.write(
            f"Imported {report.turns} turns in {report.sessions} sessions;"
            f" {report.known_turns} were here already."
        )
        if report.faults:
            raise CommandError(f"Files that could not be read: {len(report.faults)}.")
