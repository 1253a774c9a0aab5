"""PDF: the words and ruled lines of each page, placed as a reader sees them."""

import ctypes
import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from history.extraction.formats.markup import raised, tidy
from history.extraction.formats.pdf_grids import Grid, find_grids
from history.extraction.formats.pdf_layout import Box, Word, lay_out
from history.extraction.problems import Problem, Unreadable

SCANNED = "[This page is a scan or a picture. The text in the picture could not be read.]"
LONGEST_STAMP = 40  # characters that a scanner adds to a page, such as its name
THICKEST_RULE = 3.0
MOST_SEGMENTS = 20_000  # on a page; more is a map or a drawing

_WORD = re.compile(r"([^\s\x02]+\x02?)\s*")
_SCRIPT_CHANGE = re.compile(r"[가-힣] [!-~]|[!-~] [가-힣]")
_DIGITS = re.compile(r"[0-9]{2,}")
_SYMBOL_BULLET = re.compile(r"[\uf06c\uf06e\uf0a7\uf0b7\uf0d8]")
_UNMAPPED = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ufffd]")
# By the page's rotation, to coordinates that grow rightwards and downwards.
_UPRIGHT = {0: (1, 0, 0, -1), 90: (0, 1, 1, 0), 180: (-1, 0, 0, 1), 270: (0, -1, -1, 0)}


def read(data: bytes) -> list[str]:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable(Problem.ENCRYPTED if locked else Problem.BROKEN) from None
    pages = [_page(document, number) for number in range(len(document))]
    if set(pages) - {""} == {SCANNED}:
        raise Unreadable(Problem.SCAN)
    return pages


def _page(document: Any, number: int) -> str:
    page = document[number]
    if document.get_formtype():  # Makes what was typed into a form part of the page.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        page = document[number]
    upright = pdfium.PdfMatrix(*_UPRIGHT[page.get_rotation()])
    objects = list(_objects(page, None, upright))
    grids = find_grids(_rules(objects))
    words = list(_words(page.get_textpage(), upright, grids))
    for grid in grids:
        words = grid.absorb(words)
    text = _SYMBOL_BULLET.sub("•", tidy(lay_out(words)))
    if len(_UNMAPPED.findall(text)) > len(text) / 5:  # Its font does not say what it spells.
        text = SCANNED
    elif len(text) <= LONGEST_STAMP and _is_picture(page, objects, has_text=bool(text)):
        text = f"{SCANNED}\n{text}".strip()
    page.close()
    return text


def _objects(page: Any, form: Any, outer: Any) -> Iterator[tuple[int, Any, Any]]:
    """Each path and image, with its kind and the matrix that places it."""
    count = raw.FPDFFormObj_CountObjects(form) if form else raw.FPDFPage_CountObjects(page)
    for index in range(count):
        item = (
            raw.FPDFFormObj_GetObject(form, index) if form else raw.FPDFPage_GetObject(page, index)
        )
        if (kind := raw.FPDFPageObj_GetType(item)) != raw.FPDF_PAGEOBJ_TEXT:
            raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
            matrix = pdfium.PdfMatrix.from_raw(own).multiply(outer)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                yield from _objects(page, item, matrix)
            else:
                yield kind, item, matrix


def _is_picture(page: Any, objects: list[tuple[int, Any, Any]], *, has_text: bool) -> bool:
    covered = sum(
        abs(m.a * m.d - m.b * m.c) for kind, _, m in objects if kind == raw.FPDF_PAGEOBJ_IMAGE
    )
    if has_text:
        return bool(covered > page.get_width() * page.get_height() / 2)
    # Letters that were turned into outlines are paths.
    return covered > 0 or sum(raw.FPDFPath_CountSegments(item) for _, item, _ in objects) > 100


def _rules(objects: list[tuple[int, Any, Any]]) -> list[Box]:
    """Lines are drawn as strokes, or as thin filled shapes."""
    paths = [(item, matrix) for kind, item, matrix in objects if kind == raw.FPDF_PAGEOBJ_PATH]
    if sum(raw.FPDFPath_CountSegments(path) for path, _ in paths) > MOST_SEGMENTS:
        return []
    boxes = []
    x, y, fill, stroked = ctypes.c_float(), ctypes.c_float(), ctypes.c_int(), ctypes.c_int()
    for path, matrix in paths:
        raw.FPDFPath_GetDrawMode(path, fill, stroked)
        shapes: list[list[tuple[float, float]]] = []
        for index in range(raw.FPDFPath_CountSegments(path)):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            point = matrix.on_point(x.value, y.value)
            if not shapes or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
                shapes.append([point])
            elif stroked.value:
                shapes += [[shapes[-1][-1], point]]
            else:
                shapes[-1].append(point)
        boxes += [Box.around(shape) for shape in shapes if len(shape) > 1]
    return [box for box in boxes if min(box.width, box.height) <= THICKEST_RULE]


def _words(page: Any, upright: Any, grids: list[Grid]) -> Iterator[Word]:
    handle, first, last = page.raw, raw.FS_RECTF(), raw.FS_RECTF()

    def box(start: int, end: int) -> Box:
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        xs = sorted((first.left, first.right, last.left, last.right))
        ys = sorted((first.top, first.bottom, last.top, last.bottom))
        # Turned by right angles only, so opposite corners stay opposite.
        (x1, y1), (x2, y2) = upright.on_point(xs[0], ys[0]), upright.on_point(xs[3], ys[3])
        return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))

    def word(start: int, end: int, after: int) -> Word:
        # PDFium marks a hyphen that ends a line, and counts in UTF-16.
        spelled = text[start:after].replace("\x02", "-").encode("utf-16", "surrogatepass")
        return Word(spelled.decode("utf-16", "replace"), box(start, end))

    def with_superscript(digits: re.Match[str]) -> str:
        """Smaller and higher as drawn: a font's stated size leaves out how its text is scaled."""
        start, end = digits.span()
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        if first.top == last.top and first.bottom == last.bottom:  # nearly every number
            return digits[0]
        base = box(start, start + 1)
        while box(end - 1, end).is_superscript_of(base):
            end -= 1
        return digits[0][: end - start] + raised(digits[0][end - start :])

    codes = map(raw.FPDFText_GetUnicode, repeat(handle), range(page.count_chars()))
    text = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
    text = _DIGITS.sub(with_superscript, text)
    spaces = (index for index, character in enumerate(text) if character == " ")
    draws_spaces = not all(raw.FPDFText_IsGenerated(handle, index) for index in spaces)
    for match in _WORD.finditer(text):
        (start, end), after = match.span(1), match.end()
        # Word processors leave a sliver between Hangul and digits, which PDFium takes for a space.
        is_script_change = draws_spaces and _SCRIPT_CHANGE.match(text, end - 1)
        if is_script_change and raw.FPDFText_IsGenerated(handle, end) == 1:
            left, right = box(end - 1, end), box(after, after + 1)
            is_sliver = right.left - left.right < max(left.height, right.height) / 4
            after -= is_sliver or text[after : after + 2] in (". ", ", ", ".\r", ",\r")
        whole = word(start, end, after)
        if grids and any(grid.divides(whole.box) for grid in grids):  # tight cells, with no space
            yield from (word(index, index + 1, index + 1) for index in range(start, end - 1))
            yield word(end - 1, end, after)
        else:
            yield whole
