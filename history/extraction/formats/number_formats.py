"""A workbook's numbers: unrounded, but with whatever in their format changes their meaning.

Where a format cannot be followed, the stored number is given bare, since its unit may not fit it.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"(?P<place>(?i:General)|\.?[0#?][0#?,.]*)|(?P<percent>%)|(?P<end>;)"
    r"|(?P<unfollowed>[Ee][+-]|/[\d#?]|,)"  # a power of ten, a fraction, a comma that may scale
    r'|"(?P<quoted>[^"]*)"|\[\$(?P<currency>[^]-]*)[^]]*]'
    r"|\[(?P<signs>[<>=]+)(?P<bound>-?\d+(?:\.\d+)?)]"
    r"|[_*].|\[[^]]*]|@"  # padding and colours
    r"|\\?(?P<character>.)"
)
_THOUSANDS = re.compile(r",(?=,*(?:\.|$))")
_SIGN_BEFORE = re.compile(r"[-△]|\((?!.*\))")
_SIGN_AFTER = re.compile(r"^([^(]*)\)|-$")
_MORE_DIGITS = re.compile(r"[.,]?\d")


class _Section(NamedTuple):
    words: list[str]  # before, between and after the places for digits
    places: list[str]
    marks: list[str]  # the kinds of its tokens
    condition: list[tuple[str, float]]


def formatted(value: float, pattern: str) -> str:
    section = None if pattern == "General" else _section_for(value, _sections(pattern))
    if not (section and section.places) or "unfollowed" in section.marks:
        return _plain(value)
    return (_as_code(value, section) or _as_amount(value, section) or _plain(value)).strip()


def _plain(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _as_code(value: float, section: _Section) -> str:
    """A postal code or a phone number, whose digits fill the places from the right."""
    text, digits = _plain(value), "".join(section.places)
    if digits.strip("0#") or "percent" in section.marks or not text.isdecimal():
        return ""
    rest, text = "0" * digits[: -len(text)].count("0") + text, section.words[-1]
    for word, place in zip(section.words[-2:0:-1], section.places[:0:-1], strict=True):
        rest, text = rest[: -len(place)], word + rest[-len(place) :] + text
    return rest and section.words[0] + rest + text


def _as_amount(value: float, section: _Section) -> str:
    before, *between, after = section.words
    last = section.places[-1]
    shift = 2 * section.marks.count("percent") - 3 * len(_THOUSANDS.findall(last))
    if between == ["."]:  # Commas scale by thousands only, so 만 and 억 are had by a drawn point.
        shift -= len(last.rstrip(","))
    elif between:
        return ""
    text = _plain(value * 10**shift if shift >= 0 else value / 10**-shift)
    if _MORE_DIGITS.match(after) and not text.lstrip("-").isdecimal():
        return ""
    if value <= 0:  # The number has its own sign, and a zero's dash is none.
        before, after = _SIGN_BEFORE.sub("", before), _SIGN_AFTER.sub(r"\1", after)
    return before + text + after


def _section_for(value: float, sections: list[_Section]) -> _Section | None:
    """A format has sections by condition, or else for positive, negative and zero."""
    if not any(section.condition for section in sections):
        place = 0 if value > 0 else 1 if value < 0 else 2
        return sections[place if place < len(sections) else 0]
    for section in sections:
        if all(
            ("<" if value < bound else ">" if value > bound else "=") in signs
            for signs, bound in section.condition
        ):
            return section
    return None


@lru_cache
def _sections(pattern: str) -> list[_Section]:
    sections = [_Section([""], [], [], [])]
    for token in _TOKEN.finditer(pattern):
        words, places, marks, condition = sections[-1]
        marks.append(kind := token.lastgroup or "")
        if kind == "end":
            sections.append(_Section([""], [], [], []))
        elif kind == "place":
            places.append(token[0])
            words.append("")
        elif kind == "bound":
            condition.append((token["signs"], float(token["bound"])))
        elif kind:
            words[-1] += token[kind]
    return sections
