"""Picks the reader for a file."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from django.conf import settings
from django.utils.translation import gettext as _

from skills.formats import bundles, golden, jsonl, sheet, skillmd, tables, trees
from skills.formats.errors import Unreadable
from skills.formats.incoming import Reading
from skills.formats.tables import Table


def read_path(path: Path) -> Reading:
    if path.is_dir():
        reading = Reading()
        with reading.at(str(path)):
            bundles.read(trees.folder_tree(path, reading), reading, root_name=path.resolve().name)
        return reading
    try:
        with path.open("rb") as file:
            return read_file(file, path.name, folder=path.resolve().parent.name)
    except OSError as error:
        return Reading(errors=[f"{path}: {error.strerror}"])


def read_file(
    file: IO[bytes], name: str, *, folder: str = "", mapped: Mapping[str, str] | None = None
) -> Reading:
    """`mapped` says which of our columns a sheet's unknown headers mean, by their bare form."""
    reading, at = Reading(), PurePosixPath(name)
    with reading.at(name):
        match at.suffix.lower():
            case ".md" | ".markdown":
                data = file.read(settings.MAX_SKILL_BYTES + 1)
                folder = folder if at.stem.lower() == "skill" else at.stem
                reading.skills.append(skillmd.read(data, source=name, folder=folder))
            case ".zip" | ".skill":
                bundles.read(trees.zip_tree(file, reading), reading, root_name=at.stem)
            case ".jsonl" | ".ndjson":
                jsonl.read(_whole(file), reading, name=name)
            case ".xlsx" | ".xlsm":
                _read_tables(tables.read_workbook(file), reading, name, mapped or {})
            case ".csv" | ".tsv":
                _read_tables(_read_csv(_whole(file)), reading, name, mapped or {})
            case _:
                raise Unreadable(_("Give a folder, or a .md, .zip, .xlsx, .csv or .jsonl file."))
    return reading


def _understood(table: Table) -> bool:
    return golden.recognises(table) or sheet.find_header(table) is not None


def _read_csv(data: bytes) -> list[Table]:
    return tables.read_csv(data, understood=_understood) or tables.read_csv(
        data, understood=lambda table: sheet.guess_header(table) is not None
    )


def _read_tables(
    found: list[Table], reading: Reading, name: str, mapped: Mapping[str, str]
) -> None:
    for table in found:
        if not golden.recognises(table):
            reading.unknown_columns |= sheet.map_columns(table, mapped)
    if not any(map(_understood, found)):
        message = _("No header row was found. It needs 'name' (이름) and 'description' (설명).")
        raise Unreadable(message)
    for table in found:
        label = f"{name}, {table.name}" if table.name else name
        with reading.at(label):
            if golden.recognises(table):
                golden.read(table, reading, label=label)
            elif (header_at := sheet.find_header(table)) is not None:
                sheet.read(table, header_at, reading, label=label)
            elif table.rows:
                reading.notes.append(_("%(sheet)s: no header that we know.") % {"sheet": label})


def _whole(file: IO[bytes]) -> bytes:
    trees.refuse_past_limits([file.seek(0, 2)])
    file.seek(0)
    return file.read()
