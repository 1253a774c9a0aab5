"""docx."""

import re
from collections.abc import Iterator

from history.extraction.formats.drawing import Drawing
from history.extraction.formats.markup import Element, attribute, local, tidy
from history.extraction.formats.numbering import Numbering
from history.extraction.formats.package import Package
from history.extraction.formats.tables import Cell, markdown


def read(package: Package, main: str) -> str:
    styles = {
        attribute(style, "styleId"): style
        for part in package.related(main, "styles")
        for style in package.xml(part).iterfind("{*}style")
    }
    numbering = Numbering([package.xml(part) for part in package.related(main, "numbering")])
    parts = [
        *package.related(main, "header"),
        main,
        *package.related(main, "footnotes", "endnotes", "comments"),
        *package.related(main, "footer"),
    ]
    texts = (_Document(package, part, styles, numbering).whole().strip() for part in parts)
    return tidy("\n\n".join(dict.fromkeys(texts)))


class _Document(Drawing):
    skipped = frozenset({"pPr", "rPr", "del", "moveFrom"})

    def __init__(
        self, package: Package, part: str, styles: dict[str, Element], numbering: Numbering
    ) -> None:
        super().__init__(package, part)
        self._styles, self._numbering = styles, numbering
        self._inherited: dict[str, tuple[str, str, str]] = {}

    def on_p(self, element: Element) -> str:
        properties = element.find("{*}pPr")
        if properties is None:
            return self.inside(element) + "\n"
        heading, list_id, depth = self._style(attribute(properties, "val", "pStyle"))
        if attribute(properties, "id", "rPr/del"):
            return self.inside(element)
        label = self._numbering.next_label(
            attribute(properties, "val", "numPr/numId") or list_id,
            int(attribute(properties, "val", "numPr/ilvl") or depth or 0),
        )
        text = self.inside(element)
        return f"{heading}{label}{text}\n" if text.strip() else "\n"

    def _style(self, name: str) -> tuple[str, str, str]:
        """The heading mark, list and depth that a style gives its paragraphs."""
        if name not in self._inherited:
            style = self._styles.get(name)
            self._inherited[name] = ("", "", "")  # Styles may be based on each other.
            _, list_id, depth = self._style(attribute(style, "val", "basedOn"))
            heading = re.fullmatch(r"heading ([1-6])", attribute(style, "val", "name").lower())
            self._inherited[name] = (
                f"\n{'#' * int(heading[1])} " if heading else "",
                attribute(style, "val", "pPr/numPr/numId") or list_id,
                attribute(style, "val", "pPr/numPr/ilvl") or depth,
            )
        return self._inherited[name]

    def on_tbl(self, element: Element) -> str:
        cells: list[Cell] = []
        above: dict[int, int] = {}  # column -> the place in `cells` of the last cell there
        for r, row in enumerate(_within(element, "tr")):
            column = int(attribute(row, "val", "trPr/gridBefore") or 0)
            for cell in _within(row, "tc"):
                width = int(attribute(cell, "val", "tcPr/gridSpan") or 1)
                merge = cell.find("{*}tcPr/{*}vMerge")
                if merge is not None and attribute(merge, "val") != "restart" and column in above:
                    top = cells[above[column]]
                    cells[above[column]] = top._replace(rows=r - top.row + 1)
                else:
                    above[column] = len(cells)
                    cells.append(Cell(r, column, self.inside(cell), 1, width))
                column += width
        return markdown(cells)

    def on_hyperlink(self, element: Element) -> str:
        text, url = self.inside(element), self.target(attribute(element, "id"))
        return f"[{text}]({url})" if text and url and text not in url else text

    def on_txbxContent(self, element: Element) -> str:
        return "\n" + self.inside(element)

    def on_tab(self, element: Element) -> str:
        return "\t"

    def on_noBreakHyphen(self, element: Element) -> str:
        return "-"

    def on_footnoteReference(self, element: Element) -> str:
        return f"[^{local(element.tag).removesuffix('Reference')}{attribute(element, 'id')}]"

    def on_footnote(self, element: Element) -> str:
        text = self.inside(element).strip()
        return f"{self.on_footnoteReference(element)}: {text}\n" if text else ""

    on_cr = Drawing.on_br
    on_ptab = on_tab
    on_endnoteReference = on_commentReference = on_footnoteReference
    on_endnote = on_comment = on_footnote


def _within(element: Element, tag: str) -> Iterator[Element]:
    """Rows and cells may be wrapped, in content controls for one."""
    for child in element:
        if local(child.tag) == tag:
            yield child
        else:
            yield from _within(child, tag)
