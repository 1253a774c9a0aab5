"""What the XML and HTML readers share."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from lxml import etree

Element: TypeAlias = Any  # lxml has no types of its own.

_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){2,}")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
# Not a mark or a power. A personal number in it must keep the digits that masking looks for.
_SMALL_PRINT = re.compile(r".{8}|[0-9]{4}")


def parse(source: str | bytes, parser: Any = None) -> Element:
    parser = parser or etree.XMLParser(resolve_entities=False, huge_tree=True)
    try:
        root = etree.fromstring(source, parser)
    finally:
        if any(error.type == etree.ErrorTypes.ERR_NO_MEMORY for error in parser.error_log):
            raise MemoryError
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise ValueError("The HTML parser gave up part way.")
    return root


def local(name: object) -> str:
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def attribute(element: Element, name: str, path: str = "") -> str:
    """Of the element, or of the one at `path`, in any namespace: they vary with the version."""
    if path and element is not None:
        element = element.find("/".join(f"{{*}}{step}" for step in path.split("/")))
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if local(key) == name), "")


def tidy(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", text).strip()


def raised(text: str) -> str:
    """A superscript. In plain digits, 500 with a footnote's 2 would read as 5002."""
    return text if _SMALL_PRINT.search(text) else text.translate(_RAISED)


class Reader:
    """Reads an element with the method `on_<tag>`. Without one, it reads the children, so text
    inside a wrapper that we never heard of is kept."""

    skipped: frozenset[str] = frozenset()

    def read(self, element: Element) -> str:
        tag = local(element.tag)
        if not tag or tag in self.skipped:
            return ""
        return str(getattr(self, f"on_{tag}", self.inside)(element))

    def inside(self, element: Iterable[Element]) -> str:
        return "".join([self.read(child) for child in element])
