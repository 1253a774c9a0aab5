"""Resident registration, card and phone numbers, found by their shape.

Check digits are not consulted: a mistyped number is as private as a right one, and resident
numbers issued since 2020 have none.
"""

import re

_BLANKS = r" \t\u00a0\u2000-\u200f\u202a-\u202f\u3000"
# Also a blank as JSON or a log writes it, and Markdown that a reader would not see.
_SPACE = rf"(?:\\{{1,2}}(?:t|xa0|u20[02][\da-f]|u3000)|[{_BLANKS}\\`]|\*\*|__){{0,3}}+"
_DASHES = r"\-.．‐-―−－ㅡー·/／_"
_GAP = rf"{_SPACE}[{_DASHES}]{{0,2}}+{_SPACE}"
_GAP_OR_CELL = rf"{_GAP}(?:\|{_SPACE})?+"  # A sheet can give each part a column.
_GAP_OR_BRACKET = rf"{_SPACE}[()（）]?+{_GAP_OR_CELL}"
_DATE = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_NUMBER = re.compile(
    rf"""(?P<uuid>[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}})
    | (?=[\d+])  # spares most characters all that follows
      (?:(?<!\d)|(?<=\\u[\da-fA-F]{{4}})|(?<=%[\da-fA-F]{{2}}))(?:  # also after an escape
        (?!(?:(?:19|20)\d\d\D{{1,3}}){{3}})(?!(?<=\d\.)\d{{14}})    # not years or decimals
        (?!20{_DATE})                                               # nor orders, led by a date
        (?!(?:\d{{4}}{_GAP}){{1,3}}(?<=\s)\d{{4}}(?:-\d{{4}}){{3}})  # nor what precedes a card
        (?: \d{{4}}{_GAP}\d{{4}}{_GAP}\d{{4}}(?:{_GAP}\d{{4}}|-?\d{{3}})        # a card
          | 3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}} )                              # Amex, Diners
      | (?:20(?=\d{{6}}-?[3478]))?{_DATE}{_GAP_OR_CELL}[1-8]\d{{6}}             # a resident
      | (?<!\d,)01[016789][,~]\ ?\d{{3,4}}[,~]\ ?\d{{4}}                        # only a mobile
      | (?<!\d{{4}}[-./]\d\d[-./])                                              # not a date's day
        (?:(?:\+|00)?82{_GAP_OR_BRACKET}(?:0\)\ ?)?0?|0)                        # a phone
        (?:1[016789]|2|[3-6][1-5]|70|50\d){_GAP_OR_BRACKET}\d{{3,4}}{_GAP_OR_CELL}\d{{4}}
    )(?!\d)""",
    re.VERBOSE,
)
_IN_A_NUMBER = rf"[\d\s()（）|+,~\\`*{_BLANKS}{_DASHES}]"
_AT_THE_END = re.compile(rf"\+?\d{_IN_A_NUMBER}*\Z")
_AT_THE_START = re.compile(rf"{_IN_A_NUMBER}{{0,40}}")
_RUN_OF_DIGITS = re.compile(r"\d{4}")
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_WIDE_DIGIT = re.compile("[０-９]")
_DIGIT = re.compile(r"\d")


def mask(text: str) -> str:
    """Each digit of such a number becomes `*`."""
    if not _RUN_OF_DIGITS.search(text):
        return text
    narrow = text.translate(_WIDE_DIGITS) if _WIDE_DIGIT.search(text) else text
    pieces, done = [], 0
    for match in _NUMBER.finditer(narrow):
        if not match["uuid"]:
            pieces += [text[done : match.start()], _DIGIT.sub("*", match[0])]
            done = match.end()
    return "".join([*pieces, text[done:]])


def unfinished_number(text: str, *, within: int = 40) -> int:
    """Where the digits start that could be a number if the text went on; or else its length."""
    found = _AT_THE_END.search(text, max(0, len(text) - within))
    return found.start() if found else len(text)


def mask_piece(text: str, *, cut_before: bool = False, cut_after: bool = False) -> str:
    """Half a number cannot be recognised, so any digits at a cut are masked too."""
    text = mask(text)
    if cut_before:
        text = _AT_THE_START.sub(lambda start: _DIGIT.sub("*", start[0]), text, count=1)
    end = unfinished_number(text) if cut_after else len(text)
    return text[:end] + _DIGIT.sub("*", text[end:])
