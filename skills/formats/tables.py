"""Workbooks and CSV files as rows of text, in and out."""

import csv
import datetime
import io
import re
import warnings
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from django.utils.translation import gettext as _

from access.text import csv_rows, decode, plain
from skills.formats.errors import Unreadable, damaged
from skills.formats.trees import open_zip

MAX_CELL_CHARS = 32_767  # Excel's limit, in UTF-16 units
MAX_COLUMNS = 100
MAX_ROWS = 100_000
EXCEL_ROWS = 1_048_576

_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_XML_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_XML_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

# They are about styles and extensions. `catch_warnings` would not be safe among threads.
warnings.filterwarnings("ignore", module="openpyxl")

Row = list[str]


class BadCell(str):
    """A cell that shows an error, or a formula with no computed value."""


class MergedCell(str):
    """The text of the cell above, which this one is merged with."""


def refuse_bad_cells(cells: dict[str, str]) -> None:
    for column, cell in cells.items():
        if isinstance(cell, BadCell):
            message = _("'%(column)s' holds an error or a formula with no value: %(cell)s")
            raise Unreadable(message % {"column": column, "cell": cell[:50]})


@dataclass(frozen=True)
class Table:
    name: str
    rows: dict[int, Row]  # by row number; empty rows are left out
    is_csv: bool = False


def _filled(rows: Iterable[Row]) -> dict[int, Row]:
    filled = {}
    for number, row in enumerate(rows, start=1):
        if any(row):
            filled[number] = row
        if len(filled) > MAX_ROWS:
            raise Unreadable(_("It has more than %(limit)s rows.") % {"limit": MAX_ROWS})
    return filled


def read_csv(data: bytes, *, understood: Callable[[Table], bool]) -> list[Table]:
    """Split at the separator that gives a table which the caller understands."""
    text = decode(data)
    for separator in ",;\t|":
        opening = csv_rows(text[:100_000], separator)
        if not understood(Table("", _filled(map(_csv_row, opening)))):
            continue
        reader = csv_rows(text, separator, strict=True)
        try:
            return [Table("", _filled(map(_csv_row, reader)), is_csv=True)]
        except csv.Error as error:
            message = _("Line %(line)s is not valid CSV; check its quotes (%(cause)s).")
            raise Unreadable(message % {"line": reader.line_num, "cause": error}) from None
    return []


def _csv_row(cells: Row) -> Row:
    return [(c[1:] if c[:1] == "'" and _FORMULA_START.match(c) else c).strip() for c in cells]


def write_csv(rows: Iterable[Sequence[str]], file: IO[bytes]) -> None:
    text = io.StringIO()
    guarded = ([f"'{cell}" if _FORMULA_START.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text).writerows(guarded)
    file.write(text.getvalue().encode("utf-8-sig"))  # Without the BOM, Excel garbles Korean.


def read_workbook(file: IO[bytes]) -> list[Table]:
    open_zip(file)
    try:
        tables = _read_sheets(file, computed=False)
        if any(isinstance(c, BadCell) for t in tables for row in t.rows.values() for c in row):
            for table, values in zip(tables, _read_sheets(file, computed=True), strict=True):
                _fill_formulas(table, values)
    except Unreadable:
        raise
    except Exception:  # openpyxl has no error class of its own for a bad file.
        raise damaged() from None
    return tables


def _read_sheets(file: IO[bytes], *, computed: bool) -> list[Table]:
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=computed)
    tables = []
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
        cells = sheet.iter_rows(min_row=1, min_col=1, max_col=MAX_COLUMNS)
        tables.append(table := Table(sheet.title, _filled(_sheet_rows(cells))))
        with sheet._get_source() as xml:  # A sheet that is read as a stream has no such list.
            _fill_merged(table, xml.read())
    return tables


def _sheet_rows(rows: Iterable[Sequence[Any]]) -> Iterator[Row]:
    blank = None
    for cells in islice(rows, EXCEL_ROWS):
        # openpyxl gives the same object for every missing row, and there can be a million.
        row = [] if cells is blank else _sheet_row(cells)
        blank = blank if row else cells
        yield row


def _fill_merged(table: Table, xml: bytes) -> None:
    from openpyxl.utils import range_boundaries

    numbers = list(table.rows)
    for area in islice(_MERGED.findall(xml), MAX_ROWS):
        column, top, _right, bottom = range_boundaries(area.decode())
        text = "".join(table.rows.get(top, [])[column - 1 : column])
        for number in numbers[bisect(numbers, top) : bisect(numbers, bottom)] if text else ():
            row = table.rows[number]
            if any(row[column - 1 : column]):
                break
            row += [""] * (column - len(row))
            row[column - 1] = MergedCell(text)


def _sheet_row(cells: Sequence[Any]) -> Row:
    last = max(
        (i for i, cell in enumerate(cells, 1) if cell.data_type != "n" or cell.value is not None),
        default=0,
    )
    return [_cell_text(cell) for cell in cells[:last]]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if cell.data_type in ("e", "f"):
        return BadCell(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = _XML_ESCAPE.sub(
        lambda match: chr(int(match[1], 16)), "" if value is None else str(value)
    )
    return plain(text).strip()


def _fill_formulas(table: Table, computed: Table) -> None:
    for number, row in table.rows.items():
        for column, value in enumerate(computed.rows.get(number, [])[: len(row)]):
            if value:
                row[column] = value


def write_workbook(
    sheets: dict[str, Iterable[Sequence[str]]], widths: Sequence[int], file: IO[bytes]
) -> None:
    """The first row of each sheet is its header."""
    import openpyxl
    from openpyxl.styles import Alignment, Font

    book = openpyxl.Workbook()
    book.remove(book.active)
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        for letter, width in zip("ABCDEFGHIJKLMNOP", widths, strict=False):
            column = sheet.column_dimensions[letter]
            # As text, so that what a curator types later is no formula or date either.
            column.width, column.number_format, column.alignment = width, "@", wrapped
        for number, row in enumerate(rows, start=1):
            for place, text in enumerate(row, start=1):
                cell = sheet.cell(number, place, _escaped(text))
                cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
                if number == 1:
                    cell.font = bold
            if any(text.count("\n") > 6 for text in row):
                sheet.row_dimensions[number].height = 110
    book.save(file)


def _escaped(text: str) -> str:
    return _NEEDS_XML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def fits_a_cell(text: str) -> bool:
    return len(_escaped(text).encode("utf-16-le")) // 2 <= MAX_CELL_CHARS
