"""What changed between two texts, word by word."""

import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

import regex

MOST_WORDS = 1000  # Comparing takes quadratic time.

# A Korean word keeps its particle, so that 카페가 → 카페를 reads as two words and not as scraps.
# Any other mark, or a whole emoji, stands alone. Each takes the space after it.
_WORD = regex.compile(r"(?:\w+|\X)\s*")


@dataclass(frozen=True)
class Run:
    kind: Literal["same", "del", "ins"]
    text: str


def changes(old: str, new: str) -> list[Run] | None:
    """None if a text is too long to compare."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    if max(len(before), len(after)) > MOST_WORDS:
        return None
    runs = []
    matcher = SequenceMatcher(None, _compared(before), _compared(after))
    for verdict, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        gone, come = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        runs += [Run("same", come)] if verdict == "equal" else [Run("del", gone), Run("ins", come)]
    return [run for run in runs if run.text]


def _compared(words: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", word.rstrip()[:200]) for word in words]
