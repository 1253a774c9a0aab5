import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from access.commands import DatabaseCommand
from skills import evaluation, registry
from skills.formats.readers import read_path
from skills.models import SavedQuestion, Skill
from skills.tasks import index_now

FIGURES = {
    "top1": "Top-1",
    "top3": "Top-3",
    "top5": "Top-5",
    "rejected_at_90_kept": "Out of scope rejected, with 90% kept",
    "kept_at_threshold": "In scope kept at the threshold",
    "rejected_at_threshold": "Out of scope rejected at the threshold",
}


class Command(DatabaseCommand):
    help = "Score routing on questions whose right skill is known."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "queries", nargs="?", type=Path, help=".jsonl, .xlsx or .csv; else the saved questions"
        )
        parser.add_argument("--json", action="store_true", help="print the figures as fractions")
        parser.add_argument(
            "--set-threshold", action="store_true", help="store the threshold that suits them"
        )

    def handle(self, *, queries: Path | None, set_threshold: bool, **options: Any) -> None:
        cases = self._read(queries) if queries else evaluation.cases_in(SavedQuestion.objects.all())
        if not cases:
            raise CommandError("There are no test questions. Give a file, or import some.")
        if not Skill.objects.live().exists():
            raise CommandError("No skill is published. Run import_skills first.")
        index_now()
        outcomes = evaluation.run(tqdm(cases, "Routing", unit=" queries", disable=None))
        if set_threshold:
            registry.set_threshold(threshold := evaluation.best_threshold(outcomes))
            outcomes = evaluation.at_threshold(outcomes, threshold)
        report = evaluation.report(outcomes)
        self.stdout.write(
            json.dumps(report, ensure_ascii=False) if options["json"] else _table(report)
        )

    def _read(self, path: Path) -> list[tuple[str, str]]:
        reading = read_path(path)
        if reading.errors:
            raise CommandError("\n".join(reading.errors))
        names = Skill.objects.current_names()
        return [(q.text, names.get(q.skill, q.skill)) for q in reading.questions]


def _table(report: dict[str, Any]) -> str:
    head = "{queries} queries and {null_queries} out of scope; {mode}; threshold {threshold:g}"
    lines = [head.format(**report), ""]
    for key, label in FIGURES.items():
        lines.append(f"{label:<40}" + ("     -" if report[key] is None else f"{report[key]:6.1%}"))
    sections = {
        "Most confused (right skill -> chosen):": [
            "{count:>3}  {expected} -> {got}".format(**pair) for pair in report["confused"]
        ],
        "Also examples, so they flatter the figures:": report["also_examples"],
        "Not published, so counted as misses:": report["unknown_skills"],
    }
    for title, items in sections.items():
        lines += ["", title, *(f"  {item}" for item in items)] if items else []
    return "\n".join(lines)
