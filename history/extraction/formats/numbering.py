"""Word's automatic numbers. They are not in the text, yet people ask about "article 3"."""

import re
from string import ascii_lowercase, ascii_uppercase

from history.extraction.formats.markup import Element, attribute

_ROMAN = [
    tens + ones
    for tens in ("", "X", "XX", "XXX")
    for ones in ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
][1:]
_SYMBOLS = {
    "lowerLetter": list(ascii_lowercase),
    "upperLetter": list(ascii_uppercase),
    "lowerRoman": [numeral.lower() for numeral in _ROMAN],
    "upperRoman": _ROMAN,
    "ganada": list("가나다라마바사아자차카타파하"),
    "chosung": list("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    "decimalEnclosedCircle": list("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
}


class Numbering:
    def __init__(self, roots: list[Element]) -> None:
        self._lists = {attribute(e, "numId"): e for r in roots for e in r.iterfind("{*}num")}
        self._designs = {
            attribute(design, "abstractNumId"): _levels(design.iterfind("{*}lvl"))
            for root in roots
            for design in root.iterfind("{*}abstractNum")
        }
        self._counts: dict[str, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, depth: int) -> str:
        if (found := self._lists.get(list_id)) is None:
            return ""
        design = attribute(found, "val", "abstractNumId")
        levels = self._designs.get(design, {}) | _levels(found.iterfind("{*}lvlOverride/{*}lvl"))
        if attribute(levels.get(depth), "val", "numFmt") in ("bullet", ""):
            return "  " * depth + "- "

        def start(level: int) -> int:
            return int(attribute(levels.get(level), "val", "start") or 1)

        def symbol(match: re.Match[str]) -> str:
            level = int(match[1]) - 1
            number = counts.setdefault(level, start(level))
            symbols = _SYMBOLS.get(attribute(levels.get(level), "val", "numFmt"), [])
            return symbols[number - 1] if 0 < number <= len(symbols) else str(number)

        # Lists of one design count on from each other, unless one says where it starts.
        counts = {k: n for k, n in self._counts.get(design, {}).items() if k <= depth}
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        override = _levels(found.iterfind("{*}lvlOverride")).get(depth)
        restart = attribute(override, "val", "startOverride")
        if restart and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts[depth] = int(restart)
        self._counts[design] = counts
        label = re.sub(r"%(\d)", symbol, attribute(levels[depth], "val", "lvlText"))
        return f"{label} " if label else ""


def _levels(elements: Element) -> dict[int, Element]:
    return {int(attribute(level, "ilvl")): level for level in elements}
