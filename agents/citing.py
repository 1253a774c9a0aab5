"""Finds the citations in a model's text as it streams, however that is split."""

import re
from collections.abc import Callable, Mapping
from itertools import groupby

from history.citations import Source

LONGEST_MARKER = 400

_BRACKETED = re.compile(r"【[^【】\n]*")
_NEXT_ITEM = re.compile(r"[,;，、]\s*(?=[0-9]+(?::[0-9]+|†))")
_ID = re.compile(r"[0-9]+:[0-9]+")
_COLON = re.compile(r" ?[:：] ?")
_CHART = re.compile(r"\s*([0-9]+)\s*†\s*chart\b")
# What models put around ids: line numbers, a label, punctuation.
_ONLY_IDS = re.compile(
    rf"(?:{_ID.pattern}|L[0-9]+|출처|근거|참고|sources?|ref|and|\W)++", re.IGNORECASE
)
# Without one of these, an id that we do not know may as well be a score, a ratio or a time.
_MEANT_AS_ID = re.compile(r"[0-9]\s*†|:[0-9]+\W*L[0-9]|(?:출처|source)\D*[0-9]:", re.IGNORECASE)


class CitationScanner:
    """Holds back an open bracket until it is clear what it is. All else passes on unchanged."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        *,
        on_text: Callable[[str], None],
        on_cited: Callable[[list[Source]], None],
    ) -> None:
        self._sources, self._on_text, self._on_cited = sources, on_text, on_cited
        self._held = ""
        self._just_cited: set[str] = set()

    def feed(self, text: str) -> None:
        text, self._held, done = self._held + text, "", 0
        at = text.find("【")
        while opened := at >= 0 and _BRACKETED.match(text, at, at + LONGEST_MARKER):
            if (end := opened.end()) == len(text):
                text, self._held = text[:at], text[at:]
                break
            if text[end] == "】" and (cited := self._resolve(text[at + 1 : end])) is not None:
                self._text(text[done:at])
                self._cite(cited)
                done = end + 1
            at = text.find("【", end)
        self._text(text[done:])

    def finish(self) -> None:
        held, self._held = self._held, ""
        self._text(held)

    def _text(self, text: str) -> None:
        if text:
            if self._just_cited and not text.isspace():
                self._just_cited = set()
            self._on_text(text)

    def _resolve(self, inside: str) -> list[Source] | None:
        """None if it is not a citation, and an empty list if it cites nothing that we know."""
        inside = _COLON.sub(":", inside)
        ids, is_titled = [], False
        for item in _NEXT_ITEM.split(inside):
            head, dagger, _title = item.partition("†")
            if chart := _CHART.match(item):
                ids.append(f"{chart[1]}†chart")
            elif _ONLY_IDS.fullmatch(head) or (dagger and head.strip().isdecimal()):
                ids += _ID.findall(head)
            elif not is_titled:  # After a dagger it is the rest of a title.
                return None
            is_titled = is_titled or bool(dagger)
        known = [self._sources[each] for each in ids if each in self._sources]
        return known if known or _MEANT_AS_ID.search(inside) else None

    def _cite(self, sources: list[Source]) -> None:
        """Two ids of one page, side by side, are one citation. A chart stands alone."""
        fresh = []
        for source in sources:
            if (key := source.url or source.id) not in self._just_cited:
                self._just_cited.add(key)
                fresh.append(source)
        for _chart, together in groupby(fresh, lambda source: source.drawing and source.id):
            self._on_cited(list(together))
