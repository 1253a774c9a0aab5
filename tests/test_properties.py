"""Seeded property tests of the stream parsers and the window."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.citing import CitationScanner
from agents.llm.sse import EventReader
from agents.llm.think import ThinkSplitter
from history.citations import Source
from history.genos_docs import files_in
from history.pages import PAGE_CHARS, pages_of
from history.window import Attachment, Exchange, fit_window


def in_pieces(whole, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(whole)), max_size=12)))
    return [whole[a:b] for a, b in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


lines = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=10)


@given(
    st.lists(st.lists(lines, min_size=1, max_size=3), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.data(),
)
def test_events_do_not_depend_on_how_the_bytes_are_split(events, newline, data):
    frames = [[": comment", *(f"data: {line}" for line in event), ""] for event in events]
    stream = "".join(line + newline for frame in frames for line in frame).encode()
    reader = EventReader()

    read = [payload for piece in in_pieces(stream, data) for payload in reader.feed(piece)]

    assert read == ["\n".join(event).encode() for event in events]


def split_thinking(pieces, thinks_first):
    text, reasoning = [], []

    def retract():
        reasoning.extend(text)
        text.clear()

    splitter = ThinkSplitter(
        on_text=text.append,
        on_reasoning=reasoning.append,
        on_retract=retract,
        thinks_first=thinks_first,
    )
    for piece in pieces:
        splitter.feed(piece)
    splitter.finish()
    return "".join(reasoning), "".join(text)


prose = st.lists(st.sampled_from(["가", " ", "<", "</", "<th", "</think", ">x", "\n"])).map(
    lambda parts: "a" + "".join(parts).replace("</think>", "")
)


@given(prose, prose, st.sampled_from(["<think>", "\n<think>", ""]), st.booleans(), st.data())
def test_reasoning_and_answer_part_the_same_way_for_any_split(
    thought, answer, opening, first, data
):
    thought += "."
    pieces = in_pieces(f"{opening}{thought}</think>\n{answer}", data)

    assert split_thinking(pieces, first) == (thought, answer)


@given(prose, st.sampled_from(["", " as in <think>this</think>."]), st.booleans(), st.data())
def test_an_answer_without_reasoning_comes_through_whole(answer, mention, first, data):
    assert split_thinking(in_pieces(answer + mention, data), first) == ("", answer + mention)


exchanges = st.lists(st.builds(Exchange, *[st.text(min_size=1, max_size=60)] * 2), max_size=6)


@given(exchanges, st.integers(2, 300))
def test_the_window_is_the_longest_recent_run_that_fits(history, chars):
    window = fit_window(history, chars=chars)

    assert sum(map(len, window)) <= chars
    assert all(exchange.question and exchange.answer for exchange in window)
    assert bool(window) == bool(history)
    if history and len(history[-1]) <= chars:
        assert window == history[-len(window) :]
        assert window == history or sum(map(len, history[-len(window) - 1 :])) > chars


SOURCES = {
    key: Source(key, key, url=f"https://{place}.example/")
    for place, key in enumerate(["0:0", "0:1", "12:30"])
} | {"0†chart": Source("0†chart", "chart", drawing="<svg/>")}
CITATIONS = {
    "【0:0】": ["0:0"],
    "【0:1†a, b†c.example】": ["0:1"],
    "【 0:0, 9:9;12:30 】": ["0:0", "12:30"],
    "【0:0†a, 0:1†b】": ["0:0", "0:1"],
    "【0†chart】": ["0†chart"],
    "【출처: 0:0 L3-L5，0:1、】": ["0:0", "0:1"],
    "【0：0】": ["0:0"],
    "【출처：0: 1】": ["0:1"],
    "【0†chart†환율】": ["0†chart"],
    "【1†L1-L3】": [],
    "【9:9†제목】": [],
    "【출처: 9:9】": [],
    "【9:9 L3】": [],
    "【9†chart】": [],
}
NOT_CITATIONS = [
    "가",
    "【",
    "】 ",
    "【공지】",
    "【10:30】",
    "【16:9】",
    "【10：30】",
    "【2:1】",
    "【6:4, 7:5】",
    "【참고†별표】",
    "【출처】",
    "【참고】",
    "【0:0 회의】",
    "【1",
    "【0:0†a\n",
    "【】",
    "【2027】",
]


def scanned(pieces):
    text, cited = [], []
    scanner = CitationScanner(
        SOURCES, on_text=text.append, on_cited=lambda found: cited.append([s.id for s in found])
    )
    for piece in pieces:
        scanner.feed(piece)
    scanner.finish()
    return "".join(text), cited


@given(
    st.lists(st.tuples(st.sampled_from(["", *CITATIONS]), st.sampled_from(NOT_CITATIONS))),
    st.data(),
)
def test_citations_are_found_and_other_text_is_kept_for_any_split(parts, data):
    whole = "".join(marker + text for marker, text in parts)
    expected = (
        "".join(text for _marker, text in parts),
        [CITATIONS[marker] for marker, _text in parts if CITATIONS.get(marker)],
    )

    assert scanned(in_pieces(whole, data)) == scanned(whole) == expected


@pytest.mark.parametrize(
    "text", ["a【0:0】【공지】b【1", "【【0†chart】【9:9】", "【0:1†t】【0:1】【"]
)
def test_every_split_of_a_short_answer_gives_the_same(text):
    for cuts in product([False, True], repeat=len(text) - 1):
        marked = "".join(c + "|" * cut for c, cut in zip(text, [*cuts, False], strict=True))
        assert scanned(marked.split("|")) == scanned([text])


markup = st.lists(
    st.sampled_from(
        ['<doc file_name="a">', "<doc file_name='b\"' id=1>", "</doc>", "<doc ", "가", "\n"]
    )
).map("".join)


@given(markup)
def test_no_character_of_uploaded_markup_is_lost(text):
    assert "".join(file.markup for file in files_in(text)) == (text if text.strip() else "")


@given(st.lists(st.sampled_from(["가" * 1500, "\n", "x"])).map("".join))
def test_pages_are_the_whole_text_and_none_is_long(text):
    pages = pages_of(text)

    assert "".join(pages) == text
    assert max(map(len, pages)) <= PAGE_CHARS


@given(st.lists(st.text(max_size=80), max_size=4), st.integers(4, 200))
def test_files_give_way_before_the_newest_turns_words(texts, chars):
    files = [Attachment(0, "f", text, len(text)) for text in texts]

    [kept] = fit_window([Exchange("q?", "a.", files=files)], chars=chars)

    assert (kept.question, kept.answer) == ("q?", "a.")
    assert len(kept) == min(chars, 4 + len("".join(texts)))
    assert all(text.startswith(file.text) for text, file in zip(texts, kept.files, strict=True))
