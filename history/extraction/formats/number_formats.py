"""A workbook's numbers: unrounded, but with whatever in their format changes their meaning."""

import re
from functools import lru_cache

_TOKEN = re.compile(
    r"(?P<digits>General|\.?[0#?][0#?,.]*)|(?P<percent>%)"
    r'|"(?P<quoted>[^"]*)"|\[\$(?P<currency>[^]-]*)[^]]*]'
    r"|[_*].|\[[^]]*]|@"  # padding, colours and conditions
    r"|\\?(?P<character>.)"
)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d+(?:\.\d+)?)]")
_SIGNS = str.maketrans("", "", "+-()")


def formatted(value: float, pattern: str) -> str:
    if pattern == "General":
        return _plain(value)
    words, places, is_percentage = _layout(_section(value, pattern))
    if is_percentage:
        value *= 100
    if len(places) == 1 and (thousands := len(places[0]) - len(places[0].rstrip(","))):
        value /= 1000**thousands
    text, digits = _plain(value), "".join(places)
    if digits and not digits.strip("0#") and text.isdecimal():  # a postal code or a phone number
        text = "0" * digits[: -len(text)].count("0") + text
        if len(places) > 1:
            rest, text = text, ""
            for word, place in zip(words[-2:0:-1], places[:0:-1], strict=True):
                rest, text = rest[: -len(place)], word + rest[-len(place) :] + text
            return (words[0] + rest + text + words[-1]).strip()
    if len(places) != 1:  # a fraction or a power of ten
        return text
    # The number has its own sign.
    return (words[0].translate(_SIGNS) + text + words[1].translate(_SIGNS)).strip()


def _plain(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _section(value: float, pattern: str) -> str:
    """A format has sections by condition, or else for positive, negative and zero."""
    sections = pattern.split(";")
    if not _CONDITION.search(pattern):
        place = 0 if value > 0 else 1 if value < 0 else 2
        return sections[place if place < len(sections) else 0]
    for section in sections:
        if not (condition := _CONDITION.search(section)):
            return section
        bound = float(condition[2])
        if ("<" if value < bound else ">" if value > bound else "=") in condition[1]:
            return section
    return ""


@lru_cache
def _layout(section: str) -> tuple[list[str], list[str], bool]:
    """The words before, between and after the places for digits, and those places."""
    words, places, is_percentage = [""], [], False
    for token in _TOKEN.finditer(section):
        if token["digits"]:
            places.append(token[0])
            words.append("")
        elif token.lastgroup:
            words[-1] += token[token.lastgroup]
            is_percentage |= token.lastgroup == "percent"
    return words, places, is_percentage
