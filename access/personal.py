"""Resident registration, card and phone numbers, found by their shape.

Check digits are not consulted: a mistyped number is as private as a right one, and resident
numbers issued since 2020 have none.
"""

import logging
import re

_GAP = r"(?:[ \u00a0\u3000]?[-.‐-―−－][ \u00a0\u3000]?|[ \u00a0\u3000])?"
_NUMBER = re.compile(
    rf"""(?<!\d)(?<!\d\.)(?:
        \d{{4}}{_GAP}\d{{4}}{_GAP}\d{{4}}{_GAP}\d{{3,4}}                           # a card
      | 3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}                                       # Amex, Diners
      | \d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]){_GAP}[1-8]\d{{6}}             # a resident
      | (?:\+?82{_GAP}(?:\(0\))?0?|0)(?:1[016789]|2|[3-6][1-5]|70|50\d)\)?{_GAP}   # a phone
        \d{{3,4}}{_GAP}\d{{4}}
    )(?!\d)""",
    re.VERBOSE,
)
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
        pieces += [text[done : match.start()], _DIGIT.sub("*", match[0])]
        done = match.end()
    return "".join([*pieces, text[done:]])


class MaskingFormatter(logging.Formatter):
    """Masks the whole line: an exception's text can quote what a customer wrote."""

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))
