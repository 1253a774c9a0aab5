"""Hashed n-grams, computed for many texts at once in numpy.

There are two kinds, told apart by a bucket's lowest bit:

0. 3-6-grams of a word's letters, with Hangul split into its letters, so that endings and
   typos still share most of them.
1. 1-2-grams of units. A unit is a syllable in Korean, which is typed with and without spaces,
   and a word elsewhere.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BITS = 22
BUCKETS = 1 << BITS

Integers = NDArray[np.int64]
_Hashes = NDArray[Any]

_WORD = re.compile(r"[^\W_]+")
# Common particles and endings. Two syllables must remain, since short words end in these too.
_ENDING = re.compile(
    r"(?<=[가-힣]{2})(?:해주세요|해줘|주세요|인가요|하나요|나요|에서|으로|이랑|한다|에요|예요"
    r"|[은는을를이가에의로요좀줘])\b"
)
_QUANTITY = re.compile(r"\d[\d,.]*(?=[가-힣])")  # 30만원 and 5만원 ask the same thing
# Letters typed for each other: ㅐㅒㅙㅞ become ㅔㅖㅚㅚ, and final ㅆㄶㅀㅄㄲ become ㅅㄴㄹㅂㄱ.
_ALIKE = list(
    zip(
        "\u1162\u1164\u116b\u1170\u11bb\u11ad\u11b6\u11b9\u11a9",
        "\u1166\u1168\u116c\u116c\u11ba\u11ab\u11af\u11b8\u11a8",
        strict=True,
    )
)
_SPACE = ord(" ")
_FIRST_CJK = 0x2E80
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing, the same in every process


class Grams(NamedTuple):
    """A sparse matrix of counts, sorted by text and then by bucket."""

    rows: Integers
    buckets: Integers
    counts: Integers


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _plain(text: str) -> str:
    """Korean without the differences that seldom change what is asked."""
    if text.isascii():
        return text
    text = _QUANTITY.sub("0", _ENDING.sub("", unicodedata.normalize("NFKC", text)))
    text = unicodedata.normalize("NFD", text)
    for letter, alike in _ALIKE:
        text = text.replace(letter, alike)
    return text


def ngrams(texts: Sequence[str]) -> Grams:
    padded = [f" {' '.join(words_of(_plain(text)))} " for text in texts]
    keys = [
        rows << BITS | (hashes >> np.uint64(65 - BITS)).astype(np.int64) << 1 | kind
        for kind, grams in enumerate([_letter_grams(padded), _unit_grams(padded)])
        for rows, hashes in grams
    ]
    found, counts = np.unique(np.concatenate(keys), return_counts=True)
    return Grams(found >> BITS, found & (BUCKETS - 1), counts)


def _code_points(texts: list[str]) -> tuple[_Hashes, Integers]:
    """The texts end to end, and which text each character is from."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.uint64)
    return codes, np.repeat(np.arange(len(texts)), [len(text) for text in texts])


def _stir(values: _Hashes) -> _Hashes:
    values = values * _GOLDEN
    return np.asarray((values ^ (values >> np.uint64(32))) * _GOLDEN)


def _letter_grams(padded: list[str]) -> list[tuple[Integers, _Hashes]]:
    codes, rows = _code_points([unicodedata.normalize("NFD", text) for text in padded])
    hashes = (_stir(codes)[:-1] ^ codes[1:]) * _GOLDEN
    in_one_word = np.ones(len(hashes), bool)
    grams = []
    for length in range(3, 7):
        hashes = (hashes[:-1] ^ codes[length - 1 :]) * _GOLDEN
        # A space may only open or close an n-gram.
        in_one_word = in_one_word[:-1] & (codes[length - 2 : -1] != _SPACE)
        grams.append((rows[: len(hashes)][in_one_word], _stir(hashes[in_one_word])))
    return grams


def _unit_grams(padded: list[str]) -> list[tuple[Integers, _Hashes]]:
    codes, rows = _code_points(padded)
    is_syllable, is_letter = codes >= _FIRST_CJK, codes != _SPACE
    opens_unit = (is_syllable | np.roll(is_syllable | ~is_letter, 1))[is_letter]
    codes, starts = codes[is_letter], np.flatnonzero(opens_unit)
    places = (np.arange(len(codes)) - starts[np.cumsum(opens_unit) - 1]).astype(np.uint64)
    units = np.add.reduceat(_stir(codes | places << np.uint64(21)), starts)
    rows = rows[is_letter][starts]
    same_text = rows[1:] == rows[:-1]
    pairs = _stir(_stir(units[:-1]) ^ units[1:])
    return [(rows, units), (rows[1:][same_text], pairs[same_text])]
