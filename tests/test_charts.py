import math
from xml.etree import ElementTree

import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from agents.research.charts import draw
from skills.tools import BadArguments

SHAPES = {"svg", "title", "rect", "line", "text", "polyline", "circle"}


def parse(svg):
    root = ElementTree.fromstring(svg.encode())
    for node in root.iter():
        node.tag = node.tag.removeprefix("{http://www.w3.org/2000/svg}")
    return root


def texts(root):
    return [node.text for node in root.iter("text")]


def described(root, tag, *names):
    nodes = [node for node in root.iter(tag) if node.find("title") is not None]
    return [[float(node.get(name).split()[0]) for node in nodes] for name in names]


def test_bars_are_in_proportion_and_hang_below_zero():
    series = [("매출", [2000, -1000]), ("이익", [500, 0])]
    with translation.override("ko"):
        root = parse(draw("bar", "실적", ["상반기", "하반기"], series, "억 원"))

    tops, heights = described(root, "rect", "y", "height")
    assert [height / heights[0] for height in heights] == pytest.approx([1, 0.5, 0.25, 0])
    assert tops[0] + heights[0] == tops[1]
    assert {"실적", "(억 원)", "매출", "이익", "상반기", "2,000", "-1,000"} <= set(texts(root))


def test_bars_lie_down_to_show_long_labels():
    labels = [f"국민연금공단 기금운용 {n}" for n in range(12)]
    root = parse(draw("bar", "", labels, [("", range(12))]))

    [widths] = described(root, "rect", "width")
    assert widths[10] == pytest.approx(2 * widths[5], abs=0.2)
    assert set(labels) <= set(texts(root))


def test_a_line_has_every_point_and_only_the_labels_that_fit():
    labels = [f"{n}일" for n in range(365)]
    root = parse(draw("line", "", labels, [("", [0.1 + n / 1000 for n in range(365)])]))

    ys = [float(point.split(",")[1]) for point in root.find("polyline").get("points").split()]
    assert len(ys) == 365 and ys == sorted(set(ys), reverse=True)
    assert 5 < len(set(labels) & set(texts(root))) < 15
    assert "0.3" in texts(root)


def test_a_pie_gives_each_share():
    root = parse(draw("pie", "", ["가", "나", "다"], [("", [1, 1 / 3, 0])]))

    dashes, radii = described(root, "circle", "stroke-dasharray", "r")
    shares = [dash / (2 * math.pi * radii[0]) for dash in dashes]
    assert shares == pytest.approx([0.75, 0.25, 0], abs=0.001)
    assert {"75.0%", "25.0%", "0.0%", "0.333333"} <= set(texts(root))


def test_a_missing_value_is_a_gap_and_not_a_zero():
    labels, series = list("가나다라마바"), [("", [1, 2, None, 3, None, None])]
    bars, line, pie = (parse(draw(kind, "", labels, series)) for kind in ("bar", "line", "pie"))

    for root, tag in [(bars, "rect"), (line, "circle"), (pie, "circle")]:
        assert [title.text for title in root.iterfind(f".//{tag}/title")] == [
            "가: 1",
            "나: 2",
            "라: 3",
        ]
        assert set(labels) <= set(texts(root))
    assert [len(each.get("points").split()) for each in line.iter("polyline")] == [2]


def test_a_lone_point_of_a_long_line_shows():
    values = [1, 2, None, 3, *[None] * 96]
    root = parse(draw("line", "", list(map(str, range(100))), [("", values)]))

    assert len(list(root.iter("circle"))) == 1


def test_markup_stays_text():
    evil = '"><script>x</script>'
    root = parse(draw("bar", evil, [evil], [(evil, [1]), ("&\0\ud800", [2])], evil))

    assert {node.tag for node in root.iter()} <= SHAPES
    assert texts(root).count(evil) == 3


@pytest.mark.parametrize(
    ("kind", "labels", "series", "message"),
    [
        ("radar", ["a"], [("", [1])], "bar, line or pie"),
        ("bar", [], [("", [])], "1 to 60 labels"),
        ("pie", ["a"] * 13, [("", [1] * 13)], "1 to 12 labels"),
        ("line", ["a"], [], "1 to 8 series"),
        ("bar", ["a"] * 50, [("", [1] * 50)] * 3, "120 bars"),
        ("bar", ["a", "b"], [("", [1])], "one value for each"),
        ("bar", ["a" * 201], [("", [1])], "200 characters"),
        *[("line", ["a"], [("", [v])], "Each value") for v in (math.nan, math.inf, 10**400)],
        *[("pie", ["a", "b"], [("", v)], "above zero") for v in ([0, 0], [2, -1])],
        ("line", ["a"], [("", [None])], "not null"),
        ("pie", ["a"], [("", [1])] * 2, "one series"),
    ],
)
def test_what_cannot_be_drawn_is_refused(kind, labels, series, message):
    with pytest.raises(BadArguments, match=message):
        draw(kind, "", labels, series)


sizes = st.floats(1e-30, 1e30)
words = st.text(max_size=200) | st.text("가W ", min_size=30, max_size=200)


@given(
    st.sampled_from(["bar", "line", "pie"]),
    words,
    st.lists(
        st.tuples(words, sizes, sizes.map(lambda v: -v) | st.sampled_from([0, None])),
        min_size=1,
        max_size=12,
    ),
)
def test_everything_stays_inside_the_picture(kind, title, rows):
    labels, *columns = zip(*rows, strict=True)
    series = [(title, column) for column in columns[: 1 if kind == "pie" else 2]]
    root = parse(draw(kind, title, labels, series, title))

    width, height = map(float, root.get("viewBox").split()[2:])
    for node in root.iter():
        assert node.tag in SHAPES
        for start, size, most in [("x", "width", width), ("y", "height", height)]:
            position = float(node.get(start) or node.get(f"c{start}") or 0)
            assert 0 <= position <= position + float(node.get(size, 0)) <= most


def test_a_pie_does_not_pass_off_some_percentages_as_the_whole():
    with pytest.raises(BadArguments, match="add up to 100, not 70"):
        draw("pie", "점유율", ["가", "나"], [("", [40, 30])], "%")
    assert "33.3%" in draw("pie", "점유율", ["가", "나", "다"], [("", [33, 33, 33])], "%")
