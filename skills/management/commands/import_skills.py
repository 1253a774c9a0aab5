from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from access.commands import DatabaseCommand
from skills.formats.readers import read_path
from skills.importing import Plan, apply_import, plan_import
from skills.tasks import index_now


class Command(DatabaseCommand):
    help = "Import skills, all or none, and return once they are searchable."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a SKILL.md, folder, .zip, .xlsx, .csv, .jsonl")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")
        parser.add_argument("--draft", action="store_true", help="do not publish")
        parser.add_argument(
            "--overwrite", action="store_true", help="replace unpublished and conflicting edits"
        )

    def handle(self, *, path: Path, dry_run: bool, draft: bool, overwrite: bool, **_: Any) -> None:
        plan = plan_import(read_path(path), draft=draft, overwrite=overwrite)
        if plan.errors:
            raise CommandError("\n".join(["Nothing was imported.", *plan.errors]))
        if not dry_run:
            apply_import(plan, author=f"import of {path.resolve().name}"[:200])
        self._report(plan, dry_run)
        if not dry_run:
            index_now()

    def _report(self, plan: Plan, dry_run: bool) -> None:
        for change in plan.changes:
            if change.action != "unchanged":
                fields = f" ({', '.join(change.fields)})" if change.fields else ""
                as_draft = "" if change.publish else " as a draft"
                self.stdout.write(f"{change.action}{as_draft}: {change.skill.name}{fields}")
            for warning in change.incoming.warnings:
                self.stdout.write(f"  {change.incoming.source}: {warning}", self.style.WARNING)
        for note in plan.notes:
            self.stdout.write(note)
        counts = ", ".join(f"{plan.count(a)} {a}" for a in ("added", "changed", "unchanged"))
        self.stdout.write(
            f"Dry run, nothing written: {counts}." if dry_run else f"Skills: {counts}."
        )
