"""The research agent, on a scripted search service and local pages."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import httpx2
import pytest

from agents.models import ChatModel, IntranetHost
from history.models import Note
from tests import documents
from tests.genos_steps import our_step, run_step, sample_step
from tests.scripted_model import call, calls, chunk, says
from tests.scripted_web import CHART, SEARCH_KEY, Pages, article, hit, searches
from tests.site import Stream


def together(*made):
    deltas = [
        call(name, json.dumps(arguments), index=place, id=f"call_{place}")
        for place, (name, arguments) in enumerate(made)
    ]
    return says(chunk(tool_calls=deltas), finish="tool_calls")


@pytest.fixture
def pages(committed):
    with Pages() as server:
        IntranetHost.objects.create(name=server.host)
        yield server
        IntranetHost.objects.all().delete()


@pytest.fixture
def ask(web, chat_id):
    return lambda question="환율 알려줘", **body: web.ask(
        question, **{"agent": "research", "chatId": chat_id, **body}
    )


@pytest.fixture
def cited_answer(model, search, pages):
    url = pages.add("/rate", article("오늘의 환율", "1달러는 1,402원입니다."))
    search.answer("환율", hit(url, "환율 【속보】"), hit('https://www.bank.example/a"b(c)', "은행"))
    model.script(
        searches("환율"),
        calls("open", id="0:0"),
        calls("chart", **CHART),
        says(
            "1,402원입니다【0",
            0.06,
            ":0, 1:0】【0:1†은행】【7:7†없음】.\n【0†ch",
            0.06,
            "art】\n【공지】 【2:1】 승",
        ),
    )
    return url


@pytest.mark.parametrize("whose", ["sample", "ours"])
def test_a_step_shows_a_cited_answer_with_a_chart(request, web, cited_answer, whose):
    route = "/agents/research/chat/stream"
    if whose == "ours":
        step = our_step(web.url + route)
    else:
        step = sample_step(request.getfixturevalue("shared"), web, route)

    returned, _emitted = run_step(step, question="환율 알려줘")

    text = returned["text"]
    assert re.findall('<a href="([^"]*)" target="_blank" class="btn__chip">', text) == [
        cited_answer,
        "https://www.bank.example/a%22b%28c%29",
    ]
    assert "<strong>bank.example</strong>" in text
    drawing = unescape(re.search('<iframe sandbox[^>]* srcdoc="([^"]*)"', text)[1])
    assert "<svg" in drawing and "1월" in drawing and "<추이>" not in drawing
    assert ("7:7" in text, "공지" in text, "2:1" in text) == (False, True, True)
    nodes = returned["agentFlowExecutedData"]
    assert [(n["nodeLabel"], json.loads(n["data"]["output"]["content"])) for n in nodes[:2]] == [
        ("Visible Query Generator", {"visible_web_search_query": ["환율"]}),
        ("Visible URL", {"visible_url": cited_answer}),
    ]


def test_other_clients_and_history_get_links(web, model, ask, cited_answer, chat_id):
    body = {"question": "환율 알려줘", "stream": True, "sessionId": chat_id}

    stream = Stream(web.http.post("/agents/research/chat", json=body), last="end")

    assert f"1,402원입니다 [127.0.0.1]({cited_answer}) [bank.example](https://" in stream.text
    [sources] = stream.data("sourceDocuments")
    assert [s["metadata"]["file_name"] for s in sources] == ["환율 【속보】", "은행"]
    [turn] = web.http.get(f"/api/sessions/{chat_id}/turns/").json()["results"]
    assert turn["answer"] == stream.text
    link = re.search(r"!\[.*\]\((.*)\)", stream.text)[1]
    chart = httpx2.get(link, trust_env=False)
    assert chart.headers["content-type"].startswith("image/svg+xml") and "1월" in chart.text
    assert chart.headers["content-security-policy"].startswith("sandbox;")
    assert httpx2.get(link.replace("-0:", "-1:"), trust_env=False).status_code == 404

    model.script(says("그건 【0:0】"))
    assert ask("출처는?").data("tool_state") == []
    assert f"({cited_answer})" in model.texts()[2] and "【0:0" not in model.texts()[2]


@pytest.mark.parametrize(("said", "shown"), [("보세요.", "01"), ("보세요.【1†chart】", "1")])
def test_charts_follow_an_answer_that_places_none(ask, model, said, shown):
    model.script(together(("chart", CHART), ("chart", CHART)), says(said))

    stream = ask()

    assert re.findall(r"【(\d)†chart】", stream.text) == list(shown)
    assert list(stream.data("tool_state")[-1]["id_to_iframe"]) == [f"{n}†chart" for n in shown]


@pytest.mark.parametrize(
    ("said", "tool", "arguments", "is_answered"),
    [
        ("기억할게요.", "bio", {"mode": "w", "content": "서울에 산다"}, True),
        ("", "bio", {"mode": "w", "content": "서울에 산다"}, False),
        ("기억할게요.", "bio", {"mode": "w"}, False),
        ("찾아볼게요.", "search", {"search_query": [{"q": "서울"}]}, False),
    ],
)
def test_an_answer_given_beside_a_note_needs_no_more(
    ask, model, search, chat_id, said, tool, arguments, is_answered
):
    made = chunk(tool_calls=[call(tool, json.dumps(arguments), id="a")])
    model.script(says(said, made, finish="tool_calls"), says())

    stream = ask("나 서울 살아", userInfo={"id": chat_id})

    assert (stream.text == said, "빈 답변" in stream.error) == (is_answered, not is_answered)


def test_a_chart_in_a_cell_leaves_the_table_whole(ask, model):
    model.script(calls("chart", **CHART), says("| 가 | 【0†chart】 |\n| 나 | 2 |"))

    first, second = ask(citations="links").text.splitlines()

    assert re.fullmatch(r"\| 가 \| +!\[.+\]\(\S+\) \|", first) and second == "| 나 | 2 |"


def test_a_korean_domain_is_shown_in_hangul_and_a_lookalike_is_not_decoded(ask, model, search):
    search.answer("환율", hit("https://www.한국은행.kr/"), hit("https://xn--pple-43d.example/"))
    model.script(searches("환율"), says("【0:0, 0:1】"))

    labels = re.findall(r"\[(.+?)\]", ask(citations="links").text)

    assert labels == ["한국은행.kr", "xn--pple-43d.example"]


def test_a_plain_step_can_ask_for_links(web, cited_answer):
    route = "/agents/research/chat/stream?citations=links"

    stream = Stream(web.http.post(route, json={"question": "환율 알려줘"}))

    assert (f"({cited_answer})" in stream.text, stream.data("tool_state")) == (True, [])
    assert len(stream.data("sourceDocuments")[0]) == 2


def test_fifty_turns_at_once_never_see_each_others_sources(web, model, search):
    for number in range(50):
        search.answer(f"q{number}", hit(f"https://site{number}.example/"), delay=0.2)

    def reply(request):
        last = request["messages"][-1]
        return says(0.1, "found【0:0】") if last["role"] == "tool" else searches(last["content"])

    model.otherwise = reply
    with ThreadPoolExecutor(50) as callers:
        streams = list(callers.map(lambda n: web.ask(f"q{n}", agent="research"), range(50)))

    assert [[state["id_to_url"] for state in s.data("tool_state")] for s in streams] == [
        [{"0:0": f"https://site{number}.example/"}] for number in range(50)
    ]


def test_the_queries_and_calls_of_a_round_run_at_the_same_time(ask, model, search):
    for query in "abcd":
        search.answer(query, hit(f"https://{query}.example/"), delay=0.4)
    made = [("search", {"search_query": [{"q": q} for q in group]}) for group in ("ab", "c", "d")]
    model.script(together(*made), says("ok"))

    ask()

    assert search.most_at_once == 4
    ids = [re.findall(r"【(\d:\d)", result["data"]) for result in model.tool_results()]
    assert ids == [["0:0", "0:1"], ["1:0"], ["2:0"]]


def test_no_hits_a_spent_quota_and_an_outage_are_three_messages(ask, model, search):
    search.fail("spent", 429, {"error": "You have used all of the searches for the month."})
    search.fail("down", 503)
    search.answer("fine", *(hit(f"https://a.example/{n}", date="Jan 1") for n in range(9)))
    model.script(*map(searches, ("nothing", "spent", "down")))
    model.script(searches("down", "fine", response_length="short"), says("ok"))

    ask()

    *failed, partly = model.tool_results()
    assert len({result["message"] for result in failed}) == 3
    assert re.findall("- 【3:(.)†A title†a.example】: Jan 1 — A snippet.", partly["data"]) == [
        *"012"
    ]
    assert SEARCH_KEY not in str(model.requests)


def test_a_page_is_fetched_once_and_keeps_its_id(ask, model, pages):
    paragraphs = [f"{n}번째 문단은 여기에서 이렇게 끝납니다." for n in range(150)]
    paragraphs[120] = '숨은 낱말과 <a href="/terms.pdf">약관</a>이 있는 문단입니다.'
    url = pages.add(
        "/long", article("긴 글", *paragraphs).encode("cp949"), "text/html; charset=euc-kr"
    )
    pages.add("/terms.pdf", documents.pdf(["위약금은 없습니다"]), "application/pdf")
    model.script(
        together(
            ("open", {"id": url, "num_lines": 10}),
            ("open", {"id": f"{url}#a", "loc": 50, "num_lines": 10}),
        ),
        calls("open", id="0:1"),
        calls("open", num_lines=5),
        calls("open", id="0:0", find="숨은"),
        calls("open", id="0:1"),
        says("ok"),
    )

    ask()

    first, jumped, unseen, scrolled, found, linked = model.tool_results()
    assert first["data"].startswith("# 【0:0†긴 글†127.0.0.1】\n**viewing lines [0 - 9] of 15")
    assert "L50: " in jumped["data"] and unseen["code"] == "T400"
    assert scrolled["data"].startswith("# 【0:0†") and "[60 - 64]" in scrolled["data"]
    assert "【0:1†약관†" in found["data"] and found["data"].count("\nL") == 3
    assert linked["data"].startswith("# 【1:0†") and "위약금은 없습니다" in linked["data"]
    assert pages.hits == {"/long": 1, "/terms.pdf": 1}


def test_a_page_that_was_too_slow_can_be_asked_for_again(ask, model, pages):
    url = pages.add("/", article("늦은 글", "드디어 왔습니다."), delay=2.5)
    model.script(calls("open", id=url), calls("open", id=url), says("ok"))

    assert ask().text == "ok"

    slow, again = model.tool_results()
    assert (slow["code"], "드디어" in again["data"], pages.hits["/"]) == ("T504", True, 1)


def test_a_page_reads_as_it_looks_and_find_sees_it_so(ask, model, pages):
    prices = '<del>10,000원</del>8,000원 <b>1,402</b><b>3.5</b><img alt="하락"><i hidden>품절</i>'
    long = "가나 " * 53 + '기준금리 동결을 <a href="/a">위원회</a>는 정했다.'
    url = pages.add("/", article("글", prices, long, "<ol start=3><li>셋째</ol>"))
    model.script(calls("open", id=url))
    model.script(
        *(calls("open", find=text) for text in ("가나 기준금리 동결", "위원회는")), says("ok")
    )

    ask()

    page, *found = (result["data"] for result in model.tool_results())
    assert "~~10,000원~~8,000원 1,402 3.5[하락] [hidden] 품절" in page and "3. 셋째" in page
    assert ["**1 lines of" in text for text in found] == [True, True]


def test_find_says_how_to_see_the_matches_that_it_leaves_out(ask, model, pages):
    url = pages.add("/", article("글", *(f"{n}번째 금리" for n in range(1, 26))))
    model.script(calls("open", id=url, find="금리"), calls("open", find="금리", loc=21), says("ok"))

    ask()

    first, rest = (result["data"] for result in model.tool_results())
    assert "**25 lines of 26 hold the text. For more, find again with loc 21**" in first
    assert "**5 lines of 26 hold the text, from line 21 on**" in rest and "L25: 25번째" in rest


def test_a_private_host_is_closed_until_an_admin_allows_it(ask, model, pages):
    IntranetHost.objects.all().delete()
    model.script(calls("open", id=pages.add("/", article("a", "b"))), says("ok【0:0†a】"))

    assert ask().text == "ok"
    assert (model.tool_results()[0]["code"], pages.hits) == ("T403", {})


def test_a_long_result_is_trimmed_to_the_context(ask, model, pages, make_agent, model_server):
    small = ChatModel.objects.create(
        name=pages.host, base_url=model_server.url, context_length=4000
    )
    url = pages.add("/", article("글", *[f"{n} " + "가나다라 " * 20 for n in range(100)]))
    model.script(calls("open", id=url), says("ok"))

    assert ask(agent=make_agent(tools=["open"], chat_model=small)).text == "ok"
    assert "【0:0†" in model.texts()[-1] and len(model.texts()[-1]) < 4000


def test_at_the_round_limit_the_model_answers_from_what_it_has(ask, model, search, make_agent):
    search.answer("q", hit("https://a.example/", snippet="답은 7"))
    model.otherwise = lambda request: searches("q") if "tools" in request else says("7【1:0】")

    stream = ask(agent=make_agent(tools=["search"], max_rounds=2))

    assert (stream.text, stream.error, len(search.requests)) == ("7【1:0】", "", 2)
    assert model.requests[2]["tool_choice"] == "none"
    assert "답은 7" in model.texts()[-1]


def test_notes_are_one_users_and_last_beyond_the_session(web, model, chat_id):
    def ask(user, *made):
        model.script(*(calls("bio", **arguments) for arguments in made), says("ok"))
        web.ask("q", agent="research", userInfo={"id": user})
        return model.texts()[0].partition("### User Memory")[2]

    ask(
        chat_id,
        *({"mode": "w", "content": text} for text in ("채식", "부산 거주", "고양이", "채식")),
    )

    assert re.findall(r"(\d)\. \[\d{4}-\d\d-\d\d\]\. (.*)", ask(chat_id)) == [
        ("1", "채식"),
        ("2", "부산 거주"),
        ("3", "고양이"),
    ]
    assert ask(f"not {chat_id}", {"mode": "d", "id": 1}) == ""
    ask(chat_id, *({"mode": "d", "id": number} for number in (0, 4, 1, 2)))
    assert [result["code"] for result in model.tool_results()] == ["T400", "T400", "0000", "0000"]
    assert [note.text for note in Note.objects.filter(user__external_id=chat_id)] == ["고양이"]
    ask(None, {"mode": "w", "content": "x"})
    assert model.tool_results()[0]["code"] == "T403"


def test_the_admin_shows_a_users_notes(web, model, staff, chat_id):
    model.script(calls("bio", mode="w", content="<b>채식</b>"), says("ok"))
    web.ask("q", agent="research", userInfo={"id": chat_id})

    user = Note.objects.get(user__external_id=chat_id).user

    assert "&lt;b&gt;채식" in staff.get(f"/admin/access/enduser/{user.pk}/change/").text
