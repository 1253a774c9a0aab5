import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.x_length import x_length

LENGTHS = {
    "": 0,
    "Hello, world!\n": 14,
    "가" * 140: 280,
    unicodedata.normalize("NFD", "한글"): 4,
    **dict.fromkeys(["👨‍👩‍👧‍👦", "🇰🇷", "1️⃣", "…", "•", "₩", "🧑‍💻", "👍🏽", "❤️", "©️"], 2),
    "🇰🇷🇺🇸": 4,
    "©": 1,
    "“—”": 3,
    "example.com": 23,
    "README.md": 23,
    "Node.js": 7,
    "3.14": 4,
    "me@example.com": 14,
    "https://example.com에서": 27,
    "자세히는example.co.kr에서": 35,
    "https://도메인.한국": 23,
    "(https://example.com/a_(b)?c=1).": 26,
    "https://example.com:8080/" + "a" * 300: 23,
    "example.com/a, example.org?": 49,
}


@pytest.mark.parametrize(("text", "length"), LENGTHS.items(), ids=range(len(LENGTHS)))
def test_length(text, length):
    assert x_length(text) == length


@given(st.lists(st.sampled_from(list(LENGTHS)), min_size=1))
def test_words_add_up(words):
    assert x_length(" ".join(words)) == sum(map(LENGTHS.get, words)) + len(words) - 1


@given(st.text())
def test_any_text_counts_the_same_composed_or_not(text):
    assert x_length(unicodedata.normalize("NFD", text)) == x_length(text)
