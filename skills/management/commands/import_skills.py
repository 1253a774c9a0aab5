from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from access.commands import DatabaseCommand
from skills.formats.readers import read_path
from skills.importing import apply_import, plan_import
from skills.tasks import index_now


class Command(DatabaseCommand):
    help = "Import skills or test questions, all or none, and return once they are searchable."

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
        self._report(plan.summary(), dry_run)
        if not dry_run:
            index_now()

    def _report(self, summary: dict[str, Any], dry_run: bool) -> None:
        for skill in summary["skills"]:
            fields = f" ({', '.join(skill['fields'])})" if skill["fields"] else ""
            as_draft = "" if skill["published"] or skill["action"] == "unchanged" else " as a draft"
            self.stdout.write(f"{skill['action']}{as_draft}: {skill['name']}{fields}")
            for warning in skill["warnings"]:
                self.stdout.write(f"  {skill['source']}: {warning}", self.style.WARNING)
        for note in summary["notes"]:
            self.stdout.write(note)
        if summary["missing"]:
            self.stdout.write(f"Not in the sheet, and kept: {', '.join(summary['missing'])}")
        counts = "Skills: {added} added, {changed} changed, {unchanged} unchanged."
        if summary["test_questions"]:
            counts += " Test questions: {test_questions} added or changed."
        self.stdout.write(("Dry run. " if dry_run else "") + counts.format(**summary))
