"""The router's choices, on the demo and on the public sets."""

import json

import numpy as np
import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from skills import registry
from skills.embedding.encoders import unit
from skills.models import Catalogue, Skill
from skills.routing import index, router
from skills.routing.ngrams import ngrams
from skills.routing.overlaps import Overlaps, grams_of
from tests.scripted_model import calls, says
from tests.skill_files import CATALOGUE, write_jsonl


@pytest.fixture
def search(bare, encoder):
    return lambda q, **more: bare.http.get("/api/skills/search/", params={"q": q, **more}).json()


def names(found):
    return [result["name"] for result in found["results"]]


def test_a_result_says_why(search):
    found = search("젤리가 몇개나 있는지 알고싶어")

    best = found["results"][0]
    assert (found["skill"], found["count"], found["mode"]) == ("jelly_balance_inquiry", 5, "hybrid")
    assert best["confidence"] >= found["threshold"]
    assert best["nearest"][0]["text"] in Skill.objects.get(name=best["name"]).examples
    assert best["required_tools"] == ["jelly_balance_inquiry"]


def test_below_the_threshold_no_skill_is_claimed(search):
    found = search("how do I bleed a radiator")

    assert (found["skill"], found["count"]) == (None, 5)


@pytest.mark.parametrize(
    ("word", "skill"),
    [
        *((word, None) for word in ["안녕하세요", "네", "아니요", "네 감사합니다!", "왜", "Hello"]),
        ("환율", "fx_rate_inquiry"),
        ("안녕하세요 타로 봐주세요", "tarot_inquiry"),
    ],
)
def test_small_talk_is_not_claimed_for_being_inside_an_example(search, word, skill):
    assert search(word)["skill"] == skill


def test_by_words_alone_too_and_a_greeting_can_have_its_skill(empty, command, tmp_path):
    greeting = {"name": "greeting", "description": "인사에 답한다", "examples": ["안녕하세요"]}
    gym = {
        "name": "gym",
        "description": "헬스장 안내",
        "examples": ["안녕하세요 헬스장 왜 닫았나요"],
    }
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, greeting, gym]))

    claims = [router.search(word).claimed for word in ["왜", "헬스장", "안녕하세요", "안녕"]]

    assert claims == ["", "gym", "greeting", "greeting"]


@pytest.mark.parametrize("query", ["", " ", "?!"])
def test_nothing_is_found_for_nothing(search, query):
    assert search(query)["results"] == []


def test_a_filter_applies_before_ranking_and_never_starves(search):
    found = search("젤리 몇 개야", domain="Securities", sector="finance", top_k=7)

    assert [result["domain"] for result in found["results"]] == ["securities"] * 7
    with_tool = search("젤리 몇 개야", required_tool="card_billing_inquiry")["results"]
    assert {"card_billing_inquiry" in result["required_tools"] for result in with_tool} == {True}


def test_a_wrong_filter_value_names_the_right_ones(search):
    assert "card, casual" in search("카드", domain="finance")["detail"]
    assert "top_k" in search("카드", top_k=-1)


@pytest.mark.parametrize(
    "message", ["그럼 지난달은?", "5월은요", "더 자세히 알려줘", "and last month?"]
)
def test_a_short_follow_up_stays_with_the_previous_skill(search, message):
    assert search(message, previous="jelly_earning_history")["skill"] == "jelly_earning_history"


@pytest.mark.parametrize(
    ("message", "skill"),
    [
        ("모니머니 잔액은?", "monimoney_balance_inquiry"),
        ("타로 카드 한 장 뽑아 줄래", "tarot_inquiry"),
        ("지점 어디야", "branch_search"),
    ],
)
def test_a_change_of_subject_leaves_it_but_keeps_it_at_hand(search, message, skill):
    found = search(message, previous="jelly_earning_history")

    assert found["skill"] == skill
    assert "jelly_earning_history" in names(found)


def test_a_share_price_is_not_taken_for_a_week(search):
    assert "stock" in search("그럼 주가는?", previous="jelly_earning_history")["skill"]


def test_a_message_with_two_requests_brings_both_skills(search):
    found = search("젤리 몇 개 남았는지 알려주고 이번 달 카드값도 얼마인지 봐줘")

    assert {"jelly_balance_inquiry", "card_billing_amount_inquiry"} <= set(names(found))


def test_a_follow_up_turn_is_briefed_with_the_previous_turns_skill(web, model, chat_id):
    model.script(calls("monimoney_history_inquiry"), says("7월 내역입니다."))
    model.script(calls("monimoney_history_inquiry", year_month="지난달"), says("6월 내역입니다."))
    web.ask("이번 달 모니머니 내역 좀 볼래", chatId=chat_id)

    web.ask("그럼 지난달은?", chatId=chat_id)

    assert model.texts(2)[-1].startswith('<skills>\n<skill name="monimoney_history_inquiry">')
    assert model.tool_results()[0]["data"]["year_month"] == "2026-06"


def test_with_no_model_a_follow_up_is_not_given_the_same_answer_again(bare, chat_id):
    bare.ask("내 젤리 몇 개 남았어?", chatId=chat_id)

    assert "14" not in bare.ask("그럼 지난달은?", chatId=chat_id).text


def test_scores_do_not_depend_on_the_edits_that_a_process_has_seen(
    hybrid, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(index, "MOST_RECENT", 2)
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))
    router.search("메뉴")

    for step, row in enumerate(
        [*CATALOGUE, {"name": "gym", "description": "헬스장 요금"}, CATALOGUE[0]]
    ):
        command(
            "import_skills",
            write_jsonl(tmp_path / "a.jsonl", [row | {"examples": [f"요금 {step}"]}]),
        )
        if step == 3:
            registry.retire([Skill.objects.get(name="lunch").pk])
        after_edits = router.search("주차 요금").as_data()
        kept, router._keeper.snapshot = router._keeper.snapshot, None
        assert router.search("주차 요금").as_data() == after_edits
        router._keeper.snapshot = kept


def test_a_large_catalogue_is_scored_as_a_small_one_is(hybrid, command, tmp_path, monkeypatch):
    many = {
        "name": "many",
        "description": "주차 문의",
        "examples": [f"주차 {n}" for n in range(90)],
    }
    wordless = {"name": "wordless", "description": "?!"}
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, many, wordless]))
    messages = ["주차 요금 7", "점심 메뉴 알려주고 급여 명세서도 보여줘", "zebra"]

    def scores():
        return {(text, m.name): m.score for text in messages for m in router.search(text).matches}

    small = scores()
    monkeypatch.setattr(index, "MOST_TEXTS_COMPARED", 0)
    router.forget()

    assert scores() == pytest.approx(small, abs=2e-4)


@given(st.lists(st.text("ab 가각나1?", max_size=12), min_size=2, max_size=9), st.integers(1, 30))
def test_overlaps_are_tf_idf_cosines(texts, copies):
    def idf(buckets):
        return 1.0 + buckets % 7

    texts = [*texts, *texts[:2] * copies, *(f"x{n}" for n in range(3 * copies))]
    rows, buckets, counts = ngrams(texts)
    used, columns = np.unique(buckets, return_inverse=True)
    matrix = np.zeros((len(texts), len(used)))
    matrix[rows, columns] = (1 + np.log(counts)) * idf(buckets)
    kinds = [unit(matrix[:, used % 2 == kind]) for kind in (0, 1)]
    expected = sum(each @ each.T for each in kinds) / 2

    overlaps = Overlaps([texts[:1], texts[1:]], idf)

    assert np.allclose(overlaps.among(np.arange(len(texts))), expected, atol=1e-5)
    assert np.allclose(overlaps.with_message(grams_of(texts)[1]), expected[1], atol=1e-5)


def test_a_skill_with_very_many_examples_is_found_by_any_and_crowds_out_none(
    hybrid, command, tmp_path
):
    many = {
        "name": "many",
        "description": "주차 문의",
        "examples": [f"주차 {n}번" for n in range(300)],
    }
    many["examples"].append("전기차 충전기 있어요?")
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, many]))

    assert router.search("전기차 충전기 어디").claimed == "many"
    assert len(router.search("주차").matches) == 4


QUESTIONS = [
    {"query": "주차비가 얼마죠", "skill": "parking"},
    {"query": "구내식당 메뉴!", "skill": "lunch"},
    {"query": "식당 메뉴 알려줘", "skill": "payslip"},
    {"query": "zebra crossing", "skill": None},
]


def test_the_evaluation_reports_figures_confusions_and_leaks(empty, command, tmp_path):
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))
    questions = write_jsonl(tmp_path / "q.jsonl", QUESTIONS)

    report = json.loads(command("eval_routing", questions, "--json"))

    assert (report["top1"], report["top3"], report["rejected_at_90_kept"]) == (0.6667, 1, 1)
    assert report["confused"] == [{"expected": "payslip", "got": "lunch", "count": 1}]
    assert report["also_examples"] == ["구내식당 메뉴!"]
    command("import_skills", questions)
    assert "66.7%" in command("eval_routing")


def test_the_threshold_can_be_set_from_the_saved_questions(empty, command, tmp_path):
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, *QUESTIONS]))
    with pytest.raises(CommandError, match="at least 20"):
        command("eval_routing", "--set-threshold")
    near_miss = "주차장에 고양이가 있어"
    assert router.search(near_miss).claimed == "parking"
    more = [{"query": f"주차장 어디 {n}", "skill": "parking"} for n in range(20)]
    more += [{"query": near_miss + end, "skill": None} for end in ("", "요", "요?", "!", "?")]
    command("import_skills", write_jsonl(tmp_path / "b.jsonl", more))

    command("eval_routing", "--set-threshold")

    assert router.search(near_miss).claimed == ""
    assert router.search("주차장 어디").claimed == "parking"
    assert router.search("주차장 어디").threshold == Catalogue.load().threshold


@pytest.mark.parametrize("out_of_scope", [[], ["zebra crossing"], ["주차장 어디 고양이"]])
def test_easy_questions_alone_do_not_raise_the_threshold(empty, command, tmp_path, out_of_scope):
    easy = [{"query": f"주차장 어디 {n}", "skill": "parking"} for n in range(18)]
    easy += [
        {"query": f"주차 {word}", "skill": "parking"} for word in ("고양이 강아지", "호랑이 원숭이")
    ]
    nulls = [{"query": text, "skill": None} for text in out_of_scope]
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))
    default = router.search("주차").threshold

    command("eval_routing", write_jsonl(tmp_path / "q.jsonl", easy + nulls), "--set-threshold")

    assert Catalogue.load().threshold <= default


@pytest.mark.parametrize(
    ("name", "top1", "top5"), [("ko189", 0.873, 0.963), ("banking77", 0.83, 0.943)]
)
def test_accuracy_on_a_public_set_does_not_fall(hybrid, command, shared, name, top1, top5):
    command("import_skills", shared / f"data/{name}.skills.jsonl")

    report = json.loads(command("eval_routing", shared / f"data/{name}.queries.jsonl", "--json"))

    assert (report["mode"], report["unknown_skills"]) == ("hybrid", [])
    assert report["top1"] >= top1
    assert report["top5"] >= top5
