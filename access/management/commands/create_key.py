from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from access.commands import DatabaseCommand
from access.keys import create_key
from access.models import Scope


class Command(DatabaseCommand):
    help = "Print a new API key for a client, making the client if it is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("client")
        parser.add_argument(
            "--scopes", nargs="+", default=[Scope.CHAT], help=f"of: {', '.join(Scope.values)}"
        )
        parser.add_argument("--label", default="", help="what the key is for")

    def handle(self, *, client: str, scopes: list[str], label: str, **options: Any) -> None:
        wanted = " ".join(scopes).replace(",", " ").lower().split()
        if not wanted or not set(wanted) <= set(Scope.values):
            raise CommandError(f"Scopes must be among: {', '.join(Scope.values)}.")
        if not 0 < len(client.strip()) <= 100 or len(label) > 100:
            raise CommandError("Give a client name; it and the label hold 100 characters at most.")
        self.stdout.write(create_key(client_name=client.strip(), scopes=wanted, label=label))
