"""Finds the citations in a model's text as it streams, however that is split."""

import re
from collections.abc import Callable, Mapping

from history.citations import Source

LONGEST_MARKER = 400

_ID = r"[0-9]{1,4}:[0-9]{1,5}"
_IDS = rf"{_ID}(?:[,; ]+{_ID})*"
_MARKER = re.compile(rf"【 *(?:(?P<chart>[0-9]{{1,4}}†chart) *|(?P<ids>{_IDS}) *(?P<rest>†.*)?)】")
_LATER_ID = re.compile(rf"[,;] *({_ID})(?= *(?:[†,;]|$))")
_MAY_BECOME_A_MARKER = re.compile(r"【(?:[0-9:,; ]+(?:†[^【】\n]*)?)?")
_CLOCK = re.compile(r"(?:[01]?[0-9]|2[0-4]):[0-5][0-9]")


class CitationScanner:
    """Holds back only what may yet turn out to be a citation. All else passes on unchanged."""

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
        while at >= 0:
            start = _MAY_BECOME_A_MARKER.match(text, at, at + LONGEST_MARKER)
            end = start.end() if start else at + 1
            if end == len(text):
                text, self._held = text[:at], text[at:]
                break
            if (cited := self._resolve(text[at : end + 1])) is not None:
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

    def _resolve(self, bracketed: str) -> list[Source] | None:
        """None if it is not a citation, and an empty list if it cites nothing that we know."""
        if not (match := _MARKER.fullmatch(bracketed)):
            return None
        ids = [match["chart"]] if match["chart"] else re.findall(_ID, match["ids"])
        ids += _LATER_ID.findall(match["rest"] or "")
        known = [self._sources[each] for each in ids if each in self._sources]
        # 【10:30】 is a time, and where nothing could be cited, 【2:1】 is a score.
        is_prose = "†" not in bracketed and (not self._sources or all(map(_CLOCK.fullmatch, ids)))
        return None if is_prose and not known else known

    def _cite(self, sources: list[Source]) -> None:
        """Two ids of one page, side by side, are one citation."""
        fresh = []
        for source in sources:
            if (key := source.url or source.id) not in self._just_cited:
                self._just_cited.add(key)
                fresh.append(source)
        if fresh:
            self._on_cited(fresh)
