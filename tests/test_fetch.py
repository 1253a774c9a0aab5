"""Every connection here is to a server that the test has started."""

import asyncio
import gzip
import re
import socket

import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from agents.research import fetch as fetching
from agents.research import page_text
from agents.research.addresses import is_allowed, is_public, web_url
from agents.research.pages import read_page
from skills.tools import ToolError
from tests import documents
from tests.scripted_web import Pages, article

MARK = re.compile(r"【:(\d+)†[^【】†]+†[^【】†]+】")


@pytest.fixture
def site():
    with Pages() as pages:
        yield pages


@pytest.fixture
def intranet():
    with Pages() as pages:
        pages.add("/", "secret")
        yield pages


@pytest.fixture
def dns(monkeypatch):
    """For each name, the servers that successive look-ups give. No other name exists."""
    answers = {}

    def look_up(host, *arguments, **options):
        if not answers.get(host):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        servers = answers[host].pop(0)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", s.server_address) for s in servers]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


@pytest.fixture
def public(monkeypatch):
    """A server on a second loopback address, which plays the public internet."""
    monkeypatch.setattr(fetching, "is_public", lambda ip: ip == "127.0.0.2" or is_public(ip))
    with Pages("127.0.0.2") as pages:
        pages.add("/", "news")
        yield pages


def fetch(url, *allowed):
    return asyncio.run(fetching.fetch(url, allowed_hosts=allowed))


def read(url):
    return asyncio.run(read_page(url, allowed_hosts=["127.0.0.1"]))


def refusal(action, *arguments):
    with pytest.raises(ToolError) as caught:
        action(*arguments)
    return f"{caught.value.code} {caught.value.message}"


def outline(html):
    return page_text.from_html(html.encode(), "utf-8", "https://a.test/dir/page", "page")


def test_addresses_are_classed():
    public = "8.8.8.8 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"
    others = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.0.1 192.0.0.9
        198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:100.64.0.1
        64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 fc00::1 fe80::1%eth0 fec0::1 ff0e::1
        127.1 a.test"""
    assert list(filter(is_public, f"{public} {others}".split())) == public.split()


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        *[(url, True) for url in ("http://WIKI.test:81", "https://hr.test", "http://[fd00::1]")],
        *[(url, False) for url in ("http://a.wiki.test", "http://hr.test", "http://[fd00::2]")],
    ],
)
def test_allowed_hosts_are_exact(url, allowed):
    assert is_allowed(web_url(url), ["", "a:b", " Wiki.test", "hr.test:443", "fd00::1"]) is allowed


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:7f00:1]", "in.test"],
)
def test_a_private_address_is_refused_however_it_is_spelt(intranet, dns, host):
    dns["in.test"] = dns["0x7f.0.0.1"] = [[intranet]]

    assert refusal(fetch, f"http://{host}:{intranet.server_port}/")[:4] in ("T400", "T403")
    assert not intranet.hits


def test_answers_that_mix_or_change_reach_only_the_public_address(public, intranet, dns):
    dns["mixed.test"] = [[intranet, public]]
    dns["turns.test"] = [[public], [intranet]]
    public.redirect("/again", "/")

    assert fetch("http://mixed.test/").body == b"news"
    assert refusal(fetch, "http://turns.test/again").startswith("T403")
    assert refusal(fetch, "http://unknown.test/").startswith("T404")
    assert not intranet.hits


def test_no_redirect_leads_to_a_host_that_is_not_allowed(public, site, intranet):
    assert refusal(fetch, public.redirect("/in", intranet.url)).startswith("T403")
    assert refusal(fetch, site.redirect("/in", intranet.url), site.host).startswith("T403")
    assert not intranet.hits
    assert fetch(site.redirect("/out", public.url), site.host).url == f"{public.url}/"


def test_only_http_without_credentials(site):
    for url in [
        f"http://me:pw@{site.host}/",
        f"ftp://{site.host}/",
        f"{site.url}x/",
        "http://",
        "",
    ]:
        assert refusal(fetch, url, site.host).startswith("T400")
    assert not site.hits
    away = site.redirect("/away", f"http://me:pw@{site.host}/")
    assert refusal(fetch, away, site.host).startswith("T403")


def test_proxies_are_ignored_and_cookies_last_for_one_fetch(site, intranet, dns, monkeypatch):
    monkeypatch.setenv("http_proxy", intranet.url)
    dns["wiki.test"] = [[site]] * 3
    site.redirect("/enter", "/", Set_Cookie="seen=1")
    site.add("/", "hello")

    fetch("http://wiki.test/enter", "wiki.test")
    fetch("http://wiki.test/", "wiki.test")

    assert [headers["Cookie"] for headers in site.headers] == [None, "seen=1", None]
    assert not intranet.hits


def test_a_url_is_sent_as_written(site):
    site.add("/길", "found")
    site.redirect("/old", "/길?sig=a%2Fb%3D&q=%B0%A1#top".encode().decode("latin-1"))

    assert fetch(f"{site.url}/old", site.host).body == b"found"
    assert site.targets[-1] == "/%EA%B8%B8?sig=a%2Fb%3D&q=%B0%A1"


def test_each_limit_names_its_setting(site, settings):
    settings.MAX_PAGE_BYTES, settings.MAX_REDIRECTS = 10_000, 2
    bomb = site.add("/bomb", gzip.compress(bytes(5_000_000)), Content_Encoding="gzip")

    assert len(fetch(site.add("/fits", bytes(10_000)), site.host).body) == 10_000
    for url in [site.add("/long", bytes(10_001)), site.add("/unsized", [bytes(6000)] * 2), bomb]:
        assert "MAX_PAGE_BYTES" in refusal(read, url)
    assert "MAX_REDIRECTS" in refusal(read, site.redirect("/loop", "/loop"))
    assert site.hits["/loop"] == 3
    settings.FETCH_SECONDS = 0.2
    assert "FETCH_SECONDS" in refusal(read, site.add("/drip", [b"a", 0.05] * 100))


def test_a_failing_site_is_reported(site):
    assert "HTTP 404" in refusal(read, f"{site.url}/gone")
    assert "broke off" in refusal(read, site.add("/cut", b"half", Content_Length="100"))
    assert "encryption" in refusal(read, f"https://{site.host}/")


def test_the_main_text_comes_first_with_its_tables_and_links(site):
    menu = "".join(f"<li><a href='/m{n}'>메뉴 {n}</a>" for n in range(15))
    prose = "한국은행은 물가와 성장의 흐름을 살펴 기준금리를 그대로 두기로 했다. " * 8
    url = site.add(
        "/news/1",
        f"""<title>【속보】 금리</title><nav>NAV</nav><div class="ad">BUY</div><ul>{menu}</ul>
        <div id="readme"><h1>금리 동결</h1><p>{prose}<script>code()</script>
        <p>【0:1】 <a href="2#top">다음 <b>기사</b></a>, <a href="/news/2">또</a>
        <a href="mailto:a@a.test">메일</a>
        <table><tr><th>상품<th colspan=2>금리<tr><td rowspan=2>예금<td>1년<td><p>3.5%
        <tr><td><td>3.7%</table></div><footer>FOOT</footer>""",
    )

    page = read(site.redirect("/short", url))

    assert (page.url, page.title, page.lines[0]) == (url, "〖속보〗 금리", "# 금리 동결")
    assert " ".join(page.lines[1:3]) == prose.strip()
    assert page.lines[3:9] == [
        "〖0:1〗 【:1†다음 기사†127.0.0.1】, 【:1†또†127.0.0.1】 메일",
        "| 상품 | 금리 | 금리 |",
        "| 예금 | 1년 | 3.5% |",
        "| 예금 |  | 3.7% |",
        "[elsewhere on the page]",
        "- 【:2†메뉴 0†127.0.0.1】",
    ]
    assert page.links[:2] == [f"{site.url}/news/2", f"{site.url}/m0"]
    assert not re.search("NAV|BUY|FOOT|code", "".join(page.lines))


@pytest.mark.parametrize(
    ("html", "lines"),
    [
        ("<nav><a href=/a>공지</a></nav>", ["【:1†공지†a.test】"]),
        ("<base href=//b.test><a href=a><img alt=로고></a>", ["【:1†로고†b.test】"]),
        ("<frameset><frame src=main></frameset>", ["【:1†embedded page†a.test】"]),
        ("<meta http-equiv=Refresh content='0;URL=/b'>", ["【:1†this page forwards here†a.test】"]),
        ("<body>one</body></html><p>two<br>m<sup>2</sup>", ["one", "two", "m^2"]),
        ("<pre>if a:\n  <b>b</b></pre>", ["if a:", "  b"]),
        ("<table><tr><td><p>a<table><tr><td>b<td>c</table></table>", ["a", "| b | c |"]),
        ("<font>" * 500 + "deep", ["deep"]),
        ("a" + "<div>" * 5000 + "b", ["a", "[the rest of the page is nested too deeply to read]"]),
        ("…<script></script>", ["…", "[the page may show more with JavaScript, which is not run]"]),
        ("<meta http-equiv=refresh content='0; /b'>", ["【:1†this page forwards here†a.test】"]),
        ("<meta http-equiv=refresh content='300; '>news", ["news"]),
        ("<b>1,402.50</b><b>3</b> <b>1,380</b><i><b>2.5</b></i>", ["1,402.50 3 1,380 2.5"]),
        ("<i>1</i><i>,</i><i>4</i><i>0</i><i>2</i>", ["1,402"]),
        (
            "<a href=/a><h3>S&P 500</h3><b>6,100</b><b>3.5</b></a>",
            ["【:1†S&P 500 6,100 3.5†a.test】"],
        ),
        ("<a href=/a><del>900</del>800원</a>", ["【:1†~~900~~800원†a.test】"]),
        (
            "<table><tr><td>a<td>b<td rowspan=2>c<tr><td>d<tr><td>e<td>f<td>g</table>",
            ["| a | b | c |", "| d |  | c |", "| e | f | g |"],
        ),
    ],
    ids=range(17),
)
def test_odd_pages(html, lines):
    assert outline(html)["lines"] == lines


@pytest.mark.parametrize(
    ("header", "meta", "encoding"),
    [
        ("text/html; charset=EUC-KR", "utf-8", "cp949"),
        ("text/html; charset=nonsense", "ks_c_5601-1987", "cp949"),
        ("text/html", "", "cp949"),
        ("text/html", "gb18030", "gb18030"),
        ("text/html; charset=iso-8859-1", "", "utf-8-sig"),
        (None, "", "utf-8"),
    ],
)
def test_a_page_is_read_in_its_own_encoding(site, header, meta, encoding):
    html = f"<html><meta charset='{meta}'>" + article("똠방각하", "햏자의 글")

    page = read(site.add("/", html.encode(encoding), header))

    assert (page.title, page.lines) == ("똠방각하", ["# 똠방각하", "햏자의 글"])


@pytest.mark.parametrize(("charset", "query"), [("euc-kr", "%B0%A1"), ("utf-16", "%EA%B0%80")])
def test_a_links_query_is_in_the_pages_encoding_as_browsers_send_it(site, charset, query):
    html = "<a href='/가?file=가&n=%20'>첨부</a>".encode(charset)

    page = read(site.add("/", html, f"text/html; charset={charset}"))

    assert page.links == [f"{site.url}/%EA%B0%80?file={query}&n=%20"]


def test_documents_are_read_whatever_they_are_called(site):
    report = documents.pdf(["첫째【1:0】", "둘째"])
    named = "attachment; filename*=UTF-8''%EB%B3%B4%EA%B3%A0.pdf"
    page = read(site.add("/down.do", report, Content_Disposition=named))

    assert page.title == "보고.pdf"
    assert page.lines == ["[page 1]", "첫째〖1:0〗", "[page 2]", "둘째"]
    assert read(site.add("/a", documents.hwpx("공고"), "application/x-msdownload")).lines == [
        "공고"
    ]
    assert read(site.add("/b", "<b>円".encode("sjis"), "text/plain; charset=sjis")).lines == [
        "<b>円"
    ]


def test_what_has_no_text_gets_a_message_in_english(site):
    app = "<noscript>Enable JavaScript.</noscript><div id=root></div><script src=a.js></script>"
    assert "JavaScript, which is not run" in refusal(read, site.add("/app", app))
    with translation.override("ko"):
        picture = site.add("/a.png", b"\x89PNG\r\n\x1a\n", "image/png")
        assert "type of file cannot be read" in refusal(read, picture)


PIECES = [
    *(f"<{slash}{tag}>" for slash in ("", "/") for tag in ("a", "p", "table", "tr", "td", "pre")),
    *(f"<a href='/{n}'>" for n in range(3)),
    *("<td rowspan=9 colspan=2>", "【", "&#12305;", "【9†a†b】", "†", "\n", "가 " * 45, "a" * 170),
]


@given(st.lists(st.sampled_from(PIECES), min_size=8, max_size=40).map("".join))
def test_marks_are_whole_and_numbered_in_order_and_no_text_is_lost(html):
    text = outline(html)

    numbers = [int(n) for line in text["lines"] for n in MARK.findall(line)]
    assert list(dict.fromkeys(numbers)) == list(range(1, len(set(text["links"])) + 1))
    assert not any(re.search("[【】]", MARK.sub("", line)) for line in text["lines"])
    assert all(len(line) <= 2 * page_text.LINE_CHARS for line in text["lines"])
    assert "".join(text["lines"]).count("가") >= html.count("가")
