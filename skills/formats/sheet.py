"""Our own sheets: a skill, or a test question, on each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from django.db.migrations.recorder import MigrationRecorder
from django.utils.translation import gettext as _

from skills.formats.columns import (
    CONTENT_COLUMNS,
    HEADERS,
    METADATA_COLUMNS,
    TOO_LONG,
    Stamp,
    bare,
    cell_for,
    column_for,
    digest,
    text_in,
    with_cell,
)
from skills.formats.errors import Unreadable
from skills.formats.incoming import Content, Incoming, IncomingQuestion, Reading
from skills.formats.tables import Row, Table, refuse_bad_cells
from skills.models import SavedQuestion, Skill

WIDTHS = (34, 48, 40, 60, 48, 30, 14, 14, 12, 12, 16)
_ROWS_ABOVE_HEADER = 50
_MOST_MAPPED = 100
_NOTES = ("description", "version", *METADATA_COLUMNS)  # what questions may have beside them


@dataclass
class SheetRow(Incoming):
    cells: dict[str, str] = field(default_factory=dict)
    stamp: Stamp | None = None
    is_copy: bool = False  # The row that it was copied from is in the sheet too.
    is_added: bool = False  # It has no stamp, in an export whose other rows do.

    def under_another_name(self) -> Skill | None:
        if self.stamp is None or self.is_copy:
            return None
        if self.name == self.stamp.name:  # Renamed on the server since the export.
            return Skill.objects.filter(versions__name=self.name).order_by("-versions").first()
        # A new name in the sheet renames only a draft. Anything else is taken for a new skill.
        draft = Skill.objects.filter(name=self.stamp.name, published=None).first()
        if draft:
            draft.name, self.renames = self.name, draft.name
        return draft

    def applied_to(self, skill: Skill, *, overwrite: bool) -> Content | None:
        current = (skill.published or skill).content()
        cells = {column: cell for column, cell in self.cells.items() if cell != TOO_LONG}
        if not skill.pk and cells != self.cells:
            raise Unreadable(_("The sheet could not hold all of this skill. Import it as a zip."))
        stamp = self.stamp
        if stamp and skill.pk:
            touched = {
                column: cell for column, cell in cells.items() if stamp.differs(column, cell)
            }
            untouched = [column for column in cells if column not in touched]
            if kept := [c for c in untouched if stamp.differs(c, text_in(current, c))]:
                # Or a cell that was put back after an import would seem to have undone it.
                message = _("Changed since the export, and not put back: %(columns)s.")
                self.warnings.append(message % {"columns": ", ".join(kept)})
            if not (touched or self.renames):
                return None
            if not overwrite:
                _refuse_conflict(_contested(stamp, cells, skill), skill, after=stamp.number)
            cells, self.has_seen_draft = touched, skill.published is None
        elif stamp and not stamp.number and not any(map(stamp.differs, cells, cells.values())):
            self.draft_only = True
        elif self.is_added and skill.pk and not overwrite:
            _refuse_conflict(_changed_by(cells, current), skill, after=0)
        for column, cell in cells.items():
            if digest(cell) != digest(text_in(current, column)):
                current = with_cell(current, column, cell)
        return current


def _changed_by(cells: dict[str, str], content: Content) -> list[str]:
    """The columns in which these cells would change it."""
    return [column for column, cell in cells.items() if with_cell(content, column, cell) != content]


def _contested(stamp: Stamp, cells: dict[str, str], skill: Skill) -> list[str]:
    """The columns in which the row disagrees with an edit made since the export."""
    current = (skill.published or skill).content()
    versions = skill.versions.filter(number__gte=stamp.number).order_by("number")
    history = [*(version.content() for version in versions), current]
    moved = {}
    for column, cell in cells.items():
        # An edited cell may still hold what has been published and then rolled back.
        states = history if stamp.differs(column, cell) else [current]
        if any(stamp.differs(column, text_in(state, column)) for state in states):
            moved[column] = cell
    if "examples" in moved and not stamp.differs("examples", text_in(history[0], "examples")):
        # They have no order, so a cell that leaves alone each one that has come or gone since the
        # export undoes nobody's edit, whoever made it.
        held = [set(state["examples"]) for state in history]
        come_or_gone = set.union(*held) - set.intersection(*held)
        wanted = with_cell(current, "examples", moved["examples"])["examples"]
        if come_or_gone.isdisjoint(held[-1].symmetric_difference(wanted)):
            del moved["examples"]
    return _changed_by(moved, current)


def _refuse_conflict(columns: list[str], skill: Skill, *, after: int) -> None:
    if not columns:
        return
    message = _(
        "Conflict: this row was edited, and so was the skill since the export (%(columns)s)."
        " If only by your own import of this file, ask to overwrite it. Otherwise export again,"
        " and make your edit there."
    ) % {"columns": ", ".join(columns)}
    if authors := set(skill.versions.filter(number__gt=after).values_list("author", flat=True)):
        message += " " + _("Published by: %(names)s.") % {"names": ", ".join(sorted(authors))}
    raise Unreadable(message)


def find_header(table: Table) -> int | None:
    for number, row in islice(table.rows.items(), _ROWS_ABOVE_HEADER):
        columns = {column_for(cell) for cell in row} - {None}
        if "name" in columns and len(columns) > 1:
            return number
    return None


def guess_header(table: Table) -> int | None:
    """With no header that we know: the first row that is as full as rows usually are."""
    rows = islice(table.rows.items(), _ROWS_ABOVE_HEADER)
    widths = {number: sum(map(bool, row)) for number, row in rows}
    usual = median_high(widths.values()) if widths else 0
    return next((number for number, width in widths.items() if width >= usual > 1), None)


def map_columns(table: Table, mapped: Mapping[str, str]) -> dict[str, str]:
    """Rewrite the unknown headers that are mapped. Returns them all, each with a sample cell."""
    if (header_at := find_header(table) or guess_header(table)) is None:
        return {}
    header = table.rows[header_at]
    below = list(islice((row for n, row in table.rows.items() if n > header_at), 20))
    unknown = {
        cell: next((row[place] for row in below if any(row[place : place + 1])), "")
        for place, cell in enumerate(header[:_MOST_MAPPED])
        if bare(cell) and not column_for(cell)
    }
    known = [mapped.get(bare(cell)) or cell if cell in unknown else cell for cell in header]
    # A long sheet may repeat its header.
    table.rows.update({number: known for number, row in table.rows.items() if row == header})
    return unknown


def read(table: Table, header_at: int, reading: Reading, *, label: str) -> None:
    header = table.rows[header_at]
    columns = [column_for(cell) for cell in header]
    if twice := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise Unreadable(_("Two columns both mean '%(column)s'.") % {"column": twice[0]})
    has_questions = "question" in columns and {*columns} <= {None, "question", "name", *_NOTES}
    if has_questions and "description" in columns:
        message = _("With both a question and a description, it could be skills or test questions.")
        raise Unreadable(message)
    used = {"question", "name", "version"} if has_questions else {*columns} - {None, "question"}
    if unread := [
        cell for cell, column in zip(header, columns, strict=True) if cell and column not in used
    ]:
        reading.notes.append(
            f"{label}: " + _("Not read: %(names)s.") % {"names": ", ".join(unread)}
        )

    rows = []
    for number, row in table.rows.items():
        if number <= header_at or row == header:
            continue
        source = _("%(sheet)s, row %(number)s") % {"sheet": label, "number": number}
        with reading.at(source):
            cells = _cells(row, columns, is_csv=table.is_csv)
            if has_questions:
                reading.questions.append(_question_row(source, cells))
            elif any(cells.values()):
                rows.append(_skill_row(source, cells))
    names, is_export = {row.name for row in rows}, any(row.stamp for row in rows)
    for each in rows:
        each.is_added = is_export and each.stamp is None
        each.is_copy = bool(each.stamp and each.stamp.name in names - {each.name})
    reading.skills += rows
    reading.is_whole_catalogue |= bool(rows)


def _cells(row: Row, columns: list[str | None], *, is_csv: bool) -> dict[str, str]:
    if is_csv and any(row[len(columns) :]):
        raise Unreadable(
            _("The row has more cells than the header. Quote text that holds a comma.")
        )
    # A CSV row that stops short says nothing of the other columns; in a workbook they are empty.
    padded = row if is_csv else row + [""] * len(columns)
    cells = {column: cell for column, cell in zip(columns, padded, strict=False) if column}
    refuse_bad_cells(cells)
    return cells


def _skill_row(source: str, cells: dict[str, str]) -> SheetRow:
    version = cells.get("version", "")
    stamp = Stamp.parse(version)
    if stamp is None and "#" in version:
        raise Unreadable(_("The version cell has been altered. Export the row again, or empty it."))
    content = {column: cells[column] for column in CONTENT_COLUMNS if column in cells}
    return SheetRow(source, cells.get("name", ""), {}, cells=content, stamp=stamp)


def _question_row(source: str, cells: dict[str, str]) -> IncomingQuestion:
    question = IncomingQuestion(source, cells.get("question", ""), cells.get("name", ""))
    skill, _hash, stamped = cells.get("version", "").partition("#")
    words, _dash, question.exported_from = stamped.partition("-")
    if words == digest(question.text):  # With other words it is a new question.
        question.exported_with = skill.strip()
    return question


def installation() -> str:
    """Tells this database from another, by the moment that it was made."""
    return digest(str(MigrationRecorder.Migration.objects.earliest("id").applied))


def _headers(columns: Iterable[str], *, korean: bool) -> Row:
    return [HEADERS[column][0] if korean else column for column in columns]


def skill_rows(skills: Iterable[Skill], *, korean: bool) -> Iterator[Row]:
    """What is published, or the draft of a skill that never was."""
    yield _headers(["name", *CONTENT_COLUMNS, "version"], korean=korean)
    for skill in skills:
        content = (skill.published or skill).content()
        stamp = Stamp.of(skill.name, skill.published.number if skill.published else 0, content)
        yield [skill.name, *(cell_for(content, column) for column in CONTENT_COLUMNS), str(stamp)]


def question_rows(questions: Iterable[SavedQuestion], *, korean: bool) -> Iterator[Row]:
    yield ["스킬", "질문", "버전"] if korean else ["skill", "question", "version"]
    here = installation()
    for question in questions:
        skill = question.skill.name if question.skill else ""
        yield [skill, question.text, f"{skill} #{digest(question.text)}-{here}".lstrip()]
