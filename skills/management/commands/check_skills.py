from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from access.commands import DatabaseCommand
from skills import proposals
from skills.formats.readers import read_path
from skills.importing import plan_import
from skills.models import Skill
from skills.publish_check import Check, check
from skills.tasks import index_now


class Command(DatabaseCommand):
    help = "Fail if publishing would send a test question or an example to the wrong skill."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, help="what import_skills takes; else every draft"
        )

    def handle(self, *, path: Path | None, **_: Any) -> None:
        if not Skill.objects.live().exists():
            raise CommandError("No skill is published to compare with. Run import_skills first.")
        index_now()
        checked = check(
            self._import_of(path)
            if path
            else proposals.publishing(Skill.objects.exclude(description=""))
        )
        self._report(checked)
        if checked.lacked_vectors:
            raise CommandError("The embedding model is unavailable, so this proves nothing.")
        if checked.broken:
            raise CommandError(" ".join(checked.losses))

    def _import_of(self, path: Path) -> proposals.Proposal:
        plan = plan_import(read_path(path), overwrite=True)
        if plan.errors:
            raise CommandError("\n".join(plan.errors))
        return proposals.importing(plan)

    def _report(self, checked: Check) -> None:
        if not checked.changes_routing:
            return self.stdout.write(
                "No description or example changes, so routing stays the same."
            )
        for label, cases in {"fixed": checked.fixed, "BROKEN": checked.broken}.items():
            for case in cases:
                kind = "example" if case.is_example else "question"
                route = f"{case.before or 'no skill'} -> {case.after or 'no skill'}"
                self.stdout.write(f"{label} {kind}: {case.text} ({route})")
        summary = "Test questions routed right: {before} of {total} now, {after} with the change."
        return self.stdout.write(summary.format(**checked.score))
