"""Seeded property tests of the stream parsers and the window."""

from hypothesis import given
from hypothesis import strategies as st

from agents.llm.sse import EventReader
from agents.llm.think import ThinkSplitter
from history.window import Exchange, fit_window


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
