"""xlsx."""

import datetime
import io
from functools import cache
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, INLINE_STRING, WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS

from history.extraction.formats.drawing import Drawing
from history.extraction.formats.markup import Element, attribute, tidy
from history.extraction.formats.number_formats import formatted
from history.extraction.formats.package import Package
from history.extraction.formats.tables import Cell, sheet

# Built into East Asian Excel, and so not spelled out in the file. openpyxl takes them for numbers.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59)}
_TEXT_TAG = f"{{{SHEET_MAIN_NS}}}t"


def read(package: Package, main: str, data: bytes) -> str:
    book = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    never_computed = attribute(package.xml(main), "fullCalcOnLoad", "calcPr") in ("1", "true")
    sections = []
    for page in book.worksheets:
        text = sheet(_cells(page, never_computed)) + _notes(package, page._worksheet_path)
        if text.strip():
            hidden = "" if page.sheet_state == "visible" else " (hidden)"
            sections.append(f"## {page.title}{hidden}\n\n{text}")
    return tidy("\n\n".join(sections))


class _Parser(WorkSheetParser):
    """The public interface gives values or formulas, and merged cells only at 1 KB a cell."""

    never_computed = False

    def parse_cell(self, element: Element) -> Any:
        # openpyxl would make a rich-text object of it, at several times the cost of the cell.
        string = element.find(INLINE_STRING)
        if is_plain := string is not None and [e.tag for e in string] == [_TEXT_TAG]:
            element.remove(string)
        cell = super().parse_cell(element)
        if is_plain:
            cell["value"] = string[0].text
        # Programs that cannot compute leave the value out, or write 0 and ask Excel to.
        missing = cell["value"] is None and element.get("t") != "str"
        unknown = missing or (self.never_computed and cell["value"] == 0)
        if unknown and element.find(FORMULA_TAG) is not None:
            formula = self.parse_formula(element)
            cell["value"] = getattr(formula, "text", formula if isinstance(formula, str) else "=")
        return cell


def _cells(page: Any, never_computed: bool) -> list[Cell]:
    book = page.parent
    dates = {i for i, s in enumerate(book._cell_styles) if s.numFmtId in _LOCAL_DATE_FORMATS}
    cells = {}

    @cache
    def pattern(style: int) -> str:
        if style >= len(book._cell_styles):
            return "General"
        return str(ReadOnlyCell(page, 1, 1, None, style_id=style).number_format)

    with page._get_source() as source:
        parser = _Parser(
            source,
            page._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=dates.union(book._date_formats),
            timedelta_formats=book._timedelta_formats,
        )
        parser.never_computed = never_computed
        for _, row in parser.parse():
            for cell in row:
                if (value := cell["value"]) is not None:
                    place = cell["row"], cell["column"]
                    cells[place] = Cell(*place, _shown(value, pattern(cell["style_id"] or 0)))
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        left, top, right, bottom = range_boundaries(area.ref)
        if first := cells.get((top, left)):
            cells[top, left] = first._replace(rows=bottom - top + 1, columns=right - left + 1)
    return list(cells.values())


def _shown(value: Any, pattern: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return formatted(value, pattern)
        case datetime.datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case datetime.timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(unescape(text) if "_x" in (text := str(value)) else text)


def _notes(package: Package, part: str) -> str:
    """Text boxes, charts and comments."""
    notes = [Drawing(package, drawing).whole() for drawing in package.related(part, "drawing")]
    for comments in package.related(part, "comments"):
        for comment in package.xml(comments).iter("{*}comment"):
            text = Drawing(package, comments).inside(comment)
            notes.append(f"[Comment on {comment.get('ref')}] {text}")
    return "\n".join(notes)
