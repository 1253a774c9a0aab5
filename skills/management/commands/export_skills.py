import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from access.commands import DatabaseCommand
from skills import exporting
from skills.formats import bundles
from skills.models import Skill


class Command(DatabaseCommand):
    help = "Export the published skills."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a folder, or a .zip, .xlsx or .csv file")
        kinds = parser.add_mutually_exclusive_group()
        kinds.add_argument("--genos", action="store_true", help="the flat zip that GenOS takes")
        kinds.add_argument("--template", action="store_true", help="a blank .xlsx to fill in")
        parser.add_argument("--korean", action="store_true", help="Korean headers in a sheet")

    def handle(self, *, path: Path, genos: bool, template: bool, korean: bool, **_: Any) -> None:
        suffix = path.suffix.lower().removeprefix(".")
        suffix = suffix if suffix.isalpha() and not path.is_dir() else ""  # skills-v1.2 is a folder
        kind = "genos" if genos else "template" if template else suffix
        if not exporting.FILE_NAMES.get(kind, "?").endswith(f".{suffix}") and (kind or suffix):
            raise CommandError(
                "Give a folder, or a .zip, .xlsx or .csv file: a .zip for --genos, and an .xlsx"
                " for --template."
            )
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Written beside the target and then moved, so that a failure leaves it as it was.
            with tempfile.TemporaryDirectory(dir=path if path.is_dir() else path.parent) as scratch:
                if kind:
                    with Path(scratch, path.name).open("wb") as file:
                        exporting.export(kind, Skill.objects.all(), file, korean=korean)
                    Path(scratch, path.name).replace(path)
                else:
                    self._write_folder(Path(scratch), path)
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror or error}") from None
        self.stdout.write(f"Wrote {path}.")

    def _write_folder(self, scratch: Path, folder: Path) -> None:
        written = set()
        for name, data in bundles.write(exporting.published(Skill.objects.all())):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
            written.add(folder / name)
        folder.mkdir(exist_ok=True)
        for skill in scratch.iterdir():
            shutil.copytree(skill, folder / skill.name, dirs_exist_ok=True)
        for manifest in sorted(folder.glob("*/SKILL.md")):
            for path in sorted(manifest.parent.rglob("*")):
                if path.is_file() and path not in written:
                    self.stdout.write(f"Left in place, though not published: {path}")
