"""hwpx, and hwp by converting it to hwpx's XML."""

import contextlib
import re
import zlib
from collections.abc import Callable, Iterable

from history.extraction.formats.markup import Element, Reader, attribute, parse, tidy
from history.extraction.formats.package import Package
from history.extraction.formats.tables import Cell, markdown
from history.extraction.problems import Problem, Unreadable

_MANIFEST = "META-INF/manifest.xml"
_SECTION = re.compile(r"Contents/section(\d+)\.xml")
_PROTECTED = ("hwp5-password", "hwp5-distribution", "hwp5-drm")


def read(package: Package) -> str:
    if _MANIFEST in package.names and b"encryption-data" in package.read(_MANIFEST):
        raise Unreadable(Problem.ENCRYPTED)
    return _sections(package.names, package.read)


def read_compound_file(data: bytes, most_bytes: int) -> str:
    """The container of hwp is also that of encrypted Office files, and of doc, xls and ppt."""
    from hwpx.errors import Hwp5Error
    from hwpx.hwp5.cfb import CompoundFile
    from hwpx.hwp5.package import convert

    container = CompoundFile(data)
    if container.has_stream("EncryptedPackage"):
        raise Unreadable(Problem.ENCRYPTED)
    if not container.has_stream("FileHeader"):
        raise Unreadable(Problem.UNKNOWN_TYPE)
    for path in container.stream_paths():
        with contextlib.suppress(zlib.error):  # Not every stream is compressed.
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            most_bytes -= len(inflater.decompress(container.read(path), most_bytes + 1))
        if most_bytes < 0:
            raise Unreadable(Problem.UNPACKS_TOO_LARGE)
    try:
        parts = convert(data).files
    except Hwp5Error as error:
        raise Unreadable(
            Problem.ENCRYPTED if error.code in _PROTECTED else Problem.BROKEN
        ) from None
    text = _sections(parts, parts.__getitem__)
    if not text and any(name.startswith("BinData/") for name in parts):
        raise Unreadable(Problem.SCAN)
    return text


def _sections(names: Iterable[str], read_part: Callable[[str], bytes]) -> str:
    sections = sorted((int(m[1]), name) for name in names if (m := _SECTION.fullmatch(name)))
    reader = _Section()
    return tidy("\n".join(reader.read(parse(read_part(name))) for _, name in sections))


class _Section(Reader):
    skipped = frozenset({"linesegarray", "secPr", "hiddenComment"})

    def __init__(self) -> None:
        self._deleted = False  # A tracked deletion lies between two marks.

    def on_p(self, element: Element) -> str:
        return self.inside(element) + "\n"

    def on_t(self, element: Element) -> str:
        text = self._kept(element.text)
        return text + "".join(self.read(child) + self._kept(child.tail) for child in element)

    def _kept(self, text: str | None) -> str:
        return "" if self._deleted else text or ""

    def on_deleteBegin(self, element: Element) -> str:
        self._deleted = True
        return ""

    def on_deleteEnd(self, element: Element) -> str:
        self._deleted = False
        return ""

    def on_tab(self, element: Element) -> str:
        return "\t"

    def on_lineBreak(self, element: Element) -> str:
        return "\n"

    def on_nbSpace(self, element: Element) -> str:
        return " "

    def on_hyphen(self, element: Element) -> str:
        return "-"

    def on_compose(self, element: Element) -> str:
        return attribute(element, "composeText")

    def on_autoNum(self, element: Element) -> str:
        numbered = element.get("numType") in ("TABLE", "PICTURE", "EQUATION")
        return attribute(element, "num") if numbered else ""

    def on_switch(self, element: Element) -> str:
        """The same thing twice, for newer and older programs."""
        return next(filter(str.strip, map(self.read, element)), "")

    def on_subList(self, element: Element) -> str:
        return "\n" + self.inside(element)

    def on_footNote(self, element: Element) -> str:
        return f" [Note: {self.inside(element).strip()}]"

    def on_tbl(self, element: Element) -> str:
        return self.inside(element.iterfind("{*}caption")) + markdown(
            Cell(
                int(attribute(cell, "rowAddr", "cellAddr") or r),
                int(attribute(cell, "colAddr", "cellAddr") or c),
                self.inside(cell),
                int(attribute(cell, "rowSpan", "cellSpan") or 1),
                int(attribute(cell, "colSpan", "cellSpan") or 1),
            )
            for r, row in enumerate(element.iterfind("{*}tr"))
            for c, cell in enumerate(row.iterfind("{*}tc"))
        )

    on_fwSpace = on_nbSpace
    on_endNote = on_footNote
    on_mainText = on_script = on_t  # text with a gloss; an equation
