"""pptx."""

from history.extraction.formats.drawing import Drawing
from history.extraction.formats.markup import Element, attribute, tidy
from history.extraction.formats.package import Package


def read(package: Package, main: str) -> list[str]:
    links = package.links(main)
    return [
        _slide(package, links[link][1])
        for slide in package.xml(main).iterfind("{*}sldIdLst/{*}sldId")
        for key, link in slide.items()
        if key.endswith("}id")
    ]


def _slide(package: Package, part: str) -> str:
    text = _Slide(package, part).whole()
    for notes in package.related(part, "notesSlide"):
        if said := _Slide(package, notes).whole().strip():
            text += f"\n[Speaker notes]\n{said}"
    return tidy(text)


class _Slide(Drawing):
    def on_sp(self, element: Element) -> str:
        role = attribute(element, "type", "nvSpPr/nvPr/ph")
        text = self.inside(element).strip()
        if not text or role == "sldNum":
            return ""
        return f"# {text}\n\n" if role in ("title", "ctrTitle") else f"{text}\n\n"
