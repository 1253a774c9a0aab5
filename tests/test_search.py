import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.research import search as searching
from agents.research.search import Hit, search
from skills.tools import BadArguments, ToolError
from tests.scripted_web import SEARCH_KEY, ScriptedSearchApi, ScriptedSearxng, hit


def serve(kind, settings):
    settings.SEARCHAPI_KEY = settings.SEARXNG_URL = ""
    with kind() as service:
        for name, value in service.env.items():
            setattr(settings, name, value)
        yield service
    assert service.objections == []


@pytest.fixture
def searchapi(settings):
    yield from serve(ScriptedSearchApi, settings)


@pytest.fixture
def searxng(settings):
    yield from serve(ScriptedSearxng, settings)


@pytest.fixture(params=["searchapi", "searxng"])
def service(request):
    return request.getfixturevalue(request.param)


def find(query, recency_days=None, domains=(), count=5):
    return asyncio.run(search(query, recency_days=recency_days, domains=domains, count=count))


def failure(query):
    with pytest.raises(ToolError) as caught:
        find(query)
    return caught.value.code, caught.value.message


def test_the_first_hits_come_in_order_with_their_real_links(service):
    hits = [hit(f"https://a.test/{n}", f"제목 {n}", "한\n줄", "2026-01-05") for n in range(9)]
    service.answer("환율 & 금리", *hits)

    expected = [Hit(f"https://a.test/{n}", f"제목 {n}", "한 줄", "2026-01-05") for n in range(7)]
    assert find("환율 & 금리", count=7) == expected
    assert find("nothing") == []


def test_bad_hits_do_not_lose_the_others(service):
    bad = ["javascript:alert(1)", None, 7, "http://[", "https://me:pw@a.test/", "/relative"]
    service.answer(
        "q", *map(hit, bad), hit("https://a.test/", None, "\ud83d"), hit("https://a.test/#b")
    )

    assert find("q") == [Hit("https://a.test/", "a.test", "", "")]


def test_domains_are_sent_and_enforced(service):
    service.answer("q", hit("https://notbok.test/"), hit("https://ecos.bok.test/"))

    hits = find("q", domains=["https://www.BOK.test/", "*.go.test", " "])

    assert service.requests[0]["q"] == "q site:bok.test OR site:go.test"
    assert [each.url for each in hits] == ["https://ecos.bok.test/"]


@pytest.mark.parametrize(
    "bad", [{"query": " !! "}, {"recency_days": -1}, {"domains": ["two words"]}]
)
def test_bad_arguments_spend_no_search(searchapi, bad):
    with pytest.raises(BadArguments):
        find(**{"query": "q", **bad})
    assert searchapi.requests == []


def test_searchapi_gets_the_language_and_the_first_day(searchapi):
    find("기준 금리", recency_days=3)
    find("base rate", recency_days=10**12)

    korean, english = searchapi.requests
    assert (korean["gl"], korean["hl"]) == ("kr", "ko")
    assert korean["time_period_min"] == f"{timezone.localdate() - timedelta(3):%m/%d/%Y}"
    assert "hl" not in english


def test_searxng_gets_the_language_and_a_range_and_no_commands(searxng):
    today = timezone.localdate()
    old, new = (f"{today - timedelta(days)}T09:00:00" for days in (6, 0))
    hits = [hit(f"https://a.test/{n}", date=date) for n, date in enumerate([old, new, None])]
    searxng.answer("g 금리 en 3", *hits)

    found = find("!!g 금리 :en <3", recency_days=3)

    assert [each.date for each in found] == [str(today), ""]
    assert (searxng.requests[0]["language"], searxng.requests[0]["time_range"]) == ("ko-KR", "week")


def test_a_spent_quota_and_an_outage_are_told_apart_and_quote_nothing(service, settings, caplog):
    service.fail("quota", 429, {"error": "You have used all of the searches."})
    service.fail("down", 500, {"error": f"{SEARCH_KEY} {service.url}"})
    service.fail("odd", 200, ["not an object"])
    service.answer("slow", hit("https://a.test/"), delay=2.0)

    assert failure("quota") == ("T429", searching.QUOTA_SPENT)
    assert failure("down") == failure("odd") == ("T502", searching.OUTAGE)
    settings.FETCH_SECONDS = 0.1
    assert failure("slow") == ("T502", searching.OUTAGE)
    assert "failed" in caplog.text and SEARCH_KEY not in caplog.text


def test_searchapi_set_up_wrongly(searchapi, settings):
    settings.SEARCHAPI_KEY = "wrong"
    assert failure("q")[1] == searching.BAD_KEY
    settings.SEARCHAPI_KEY = ""
    assert failure("q")[1] == searching.NOT_CONFIGURED


def test_searxng_with_no_engines_or_no_json(searxng):
    searxng.fail("q", 200, {"results": [], "unresponsive_engines": [["google", "timeout"]]})
    assert failure("q") == ("T502", searching.OUTAGE)
    searxng.formats = ["html"]
    assert failure("q")[1] == searching.JSON_OFF
