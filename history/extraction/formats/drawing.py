"""DrawingML: the shapes, tables, charts and SmartArt of slides, documents and workbooks."""

from history.extraction.formats.markup import Element, Reader, attribute, raised
from history.extraction.formats.package import Package
from history.extraction.formats.tables import Cell, markdown


class Drawing(Reader):
    def __init__(self, package: Package, part: str) -> None:
        self.package, self.part = package, part

    def whole(self) -> str:
        return self.read(self.package.xml(self.part))

    def target(self, link: str) -> str:
        return self.package.links(self.part).get(link, ("", ""))[1]

    def on_t(self, element: Element) -> str:
        return element.text or ""

    def on_r(self, element: Element) -> str:
        text = self.inside(element)
        if raised(text) == text:  # Most runs, which are spared the look at their style.
            return text
        in_word = attribute(element, "val", "rPr/vertAlign") == "superscript"
        in_shape = attribute(element, "baseline", "rPr").startswith(tuple("123456789"))
        return raised(text) if in_word or in_shape else text

    def on_p(self, element: Element) -> str:
        return self.inside(element) + "\n"

    def on_br(self, element: Element) -> str:
        return "\n"

    def on_AlternateContent(self, element: Element) -> str:
        """The same thing twice, for newer and older programs."""
        return next(filter(str.strip, map(self.read, element)), "")

    def on_f(self, element: Element) -> str:
        """A fraction: run together, a half would read as twelve."""
        parts = [self.inside(part) for part in element.iterchildren("{*}num", "{*}den")]
        return "/".join(f"({part})" for part in parts)

    def on_tbl(self, element: Element) -> str:
        return markdown(
            Cell(r, c, self.inside(cell), int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1)))
            for r, row in enumerate(element.iterfind("{*}tr"))
            for c, cell in enumerate(row.iterfind("{*}tc"))
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}
        )

    def on_relIds(self, element: Element) -> str:
        """SmartArt."""
        part = self.target(attribute(element, "dm"))
        return Drawing(self.package, part).whole() if part in self.package.names else ""

    def on_chart(self, element: Element) -> str:
        part = self.target(attribute(element, "id"))
        if part not in self.package.names:
            return ""
        chart = self.package.xml(part)
        titles = "".join(map(Drawing(self.package, part).read, chart.iter("{*}title")))
        return "\n" + titles + "".join(map(_series, chart.iter("{*}ser")))


def _series(series: Element) -> str:
    cells = [Cell(-1, 1, series.findtext("{*}tx//{*}v") or "")]
    for column, tags in enumerate([("{*}cat", "{*}xVal"), ("{*}val", "{*}yVal")]):
        points: dict[int, list[str]] = {}
        for axis in series.iterchildren(*tags):
            for point in axis.iter("{*}pt"):
                points.setdefault(int(point.get("idx")), []).append(point.findtext("{*}v") or "")
        cells += [Cell(row, column, " ".join(levels[::-1])) for row, levels in points.items()]
    return markdown(cells)
