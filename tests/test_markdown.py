import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from access.markdown import to_html

NEW_TAB = 'target="_blank" rel="noopener noreferrer"'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**연 3.5%(세전)**입니다", "<strong>연 3.5%(세전)</strong>입니다"),
        ("3~5일, ~~7~~일", "3~5일, ~~7~~일"),
        ("| a |\n| --: |\n| 1 |", '<td align="right">1</td>'),
        ("```py\n<b>\n```", "<pre><code>&lt;b&gt;\n</code></pre>"),
        ("<script>alert(1)</script>", "&lt;script&gt;alert(1)&lt;/script&gt;"),
        ("[a](https://a.test/)", f'<a href="https://a.test/" {NEW_TAB}>a</a>'),
        ('![a](https://a.test/x.png "t")', f'<a href="https://a.test/x.png" {NEW_TAB}>a</a>'),
    ],
)
def test_markdown_renders(text, html):
    assert html in to_html(text)


PIECES = ["![", "[", "](", ")", "javascript:x", "http://a.test", "<img src=x>", '"', "\n", "`", "<"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_nothing_runs_or_loads(text):
    for tag in BeautifulSoup(to_html(text), "html.parser").find_all():
        assert tag.name in {"p", "a", "br", "pre", "code"}
        assert tag.attrs.keys() <= {"href", "title", "target", "rel"}
        assert not tag.get("href", "").startswith("javascript:")
