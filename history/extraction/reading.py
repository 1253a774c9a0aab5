"""The child's side of extraction: tells what a file is, and calls its reader.

The content decides the type. An extension only tells one kind of plain text from another.
Readers are imported on use, since a new process pays for the imports again.
"""

import re

from access.text import decode, plain
from history.extraction import PAGE_BREAK
from history.extraction.child import check_memory
from history.extraction.problems import Problem, Unreadable

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OTHER_TYPES = (b"{\\rtf", b"%!PS", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"HWP Document File V")
_BINARY_EXTENSIONS = {"pdf", "docx", "xlsx", "pptx", "hwp", "hwpx"}
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body|meta|table)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_TEXT = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\ud800-\udfff\ufeff]")


def read(extension: str, data: bytes, most_bytes: int) -> tuple[Problem | None, str]:
    try:
        pages = [_clean(page) for page in _pages(extension, data, most_bytes)]
    except Unreadable as error:
        return error.problem, ""
    except (MemoryError, ImportError):
        raise
    except Exception:  # Parsers raise all sorts for a bad file.
        check_memory()
        return Problem.BROKEN, ""
    text = PAGE_BREAK.join(pages)
    if not text or text.isspace():
        return Problem.EMPTY, ""
    if len(text.encode()) > most_bytes:
        return Problem.UNPACKS_TOO_LARGE, ""
    return None, text


def _clean(page: str) -> str:
    page = _NOT_TEXT.sub("", page).replace(PAGE_BREAK, "\n").replace("\v", "\n")
    return plain(page).lstrip("\n").rstrip()


def _pages(extension: str, data: bytes, most_bytes: int) -> list[str]:
    if data.startswith(_ZIP):
        return _zipped(extension, data, most_bytes)
    if data.startswith(_OLE):
        from history.extraction.formats import hangul

        return [hangul.read_compound_file(data, most_bytes)]
    start = data[:1024]
    if start.lstrip().startswith(b"%PDF-") or (extension == "pdf" and b"%PDF-" in start):
        from history.extraction.formats import pdf

        return pdf.read(data)
    if data.startswith(_OTHER_TYPES):
        raise Unreadable(Problem.UNKNOWN_TYPE)
    return [_text(extension, data)]


def _zipped(extension: str, data: bytes, most_bytes: int) -> list[str]:
    from history.extraction.formats import hangul, slides, word
    from history.extraction.formats.package import Package

    package = Package(data, most_bytes)
    main = next(package.related("", "officeDocument"), "")
    if "Contents/section0.xml" in package.names:
        pages = [hangul.read(package)]
    elif main.startswith("word/"):
        pages = [word.read(package, main)]
    elif main.startswith("ppt/"):
        pages = slides.read(package, main)
    elif main.startswith("xl/") and main.endswith(".xml"):
        from history.extraction.formats import workbook

        pages = [workbook.read(package, main, data)]
    else:
        raise _not_recognised(extension)
    if not any(map(str.strip, pages)) and package.has_pictures():
        raise Unreadable(Problem.SCAN)
    return pages


def _text(extension: str, data: bytes) -> str:
    text = decode(data)
    start = text[:8192]
    if len(_CONTROL.findall(start)) > max(4, len(start) // 50):
        raise _not_recognised(extension)
    if extension in ("html", "htm", "xhtml") or (
        extension not in ("txt", "md", "markdown") and _HTML.match(start)
    ):
        from history.extraction.formats import html

        return html.read(data)
    if extension in ("csv", "tsv"):
        from history.extraction.formats import delimited

        return delimited.read(text)
    if extension in _BINARY_EXTENSIONS and text.strip():
        raise Unreadable(Problem.BROKEN)
    return text


def _not_recognised(extension: str) -> Unreadable:
    return Unreadable(Problem.BROKEN if extension in _BINARY_EXTENSIONS else Problem.UNKNOWN_TYPE)
