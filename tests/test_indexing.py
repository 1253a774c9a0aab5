"""Versions, and how they reach the index."""

import time

import pytest
from django.conf import settings as configured
from django.core.management import CommandError
from django.db import connection
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from skills import registry, tasks
from skills.embedding import encoders, provider
from skills.formats.readers import read_path
from skills.models import Catalogue, Example, Skill
from skills.routing import router, snapshot
from tests.scripted_embeddings import ScriptedEmbeddings
from tests.site import ROOT, Site, eventually
from tests.skill_files import CATALOGUE, published, write_jsonl


@pytest.fixture
def endpoint():
    with ScriptedEmbeddings() as server:
        yield server
        server.release.set()


@pytest.fixture
def indexed(empty, endpoint, settings, command, tmp_path):
    settings.EMBEDDING_BASE_URL, settings.EMBEDDING_MODEL = endpoint.url, "dim-64"
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))
    endpoint.texts.clear()


def edit(name, /, *, publish=True, **content):
    skill = Skill.objects.get(name=name)
    skill.set_content(content)
    registry.save_drafts([skill], author="curator")
    if publish:
        registry.publish([skill.pk], author="curator")
    return skill


def test_only_texts_that_changed_are_embedded_and_a_second_run_does_nothing(indexed, endpoint):
    edit("lunch", examples=["식단표 보여줘", "저녁 뭐야"])
    edit("parking", body="No text of it is embedded.")

    tasks.reindex(), tasks.reindex(), tasks.adopt_embedding_model()

    assert endpoint.texts == ["저녁 뭐야."]
    assert Example.objects.filter(version__name="lunch").count() == 3
    assert router.search("저녁 뭐야").claimed == "lunch"


def test_a_draft_is_invisible(indexed):
    edit("lunch", examples=["회의실 예약"], description="draft", publish=False)
    tasks.reindex()

    found = router.search("회의실 예약")
    assert found.claimed == ""
    assert "draft" not in [match.description for match in found.matches]


def test_retiring_needs_no_worker_and_a_skill_comes_back_with_its_history(indexed, endpoint):
    lunch = edit("lunch", body="v2")

    registry.retire([lunch.pk])
    assert "lunch" not in [match.name for match in router.search("식단표").matches]

    registry.reinstate([lunch.pk])
    tasks.reindex()
    assert router.search("식단표").claimed == "lunch"
    assert lunch.versions.count() == 2


def test_a_rename_keeps_the_versions_and_publishes_no_draft(indexed):
    edit("lunch", name="canteen", body="unpublished", publish=False)

    assert router.search("식단표").claimed == "canteen"
    versions = Skill.objects.get(name="canteen").versions.order_by("number")
    assert [(v.name, v.body) for v in versions] == [("lunch", ""), ("canteen", "")]


def test_restoring_publishes_anew_and_keeps_an_unpublished_edit(indexed):
    first = published("lunch")
    edit("lunch", body="bad")
    registry.restore(first, author="lead")
    assert (published("lunch").number, published("lunch").author) == (3, "lead")
    assert Skill.objects.get(name="lunch").body == ""

    edit("lunch", body="bad again"), edit("lunch", body="in progress", publish=False)
    registry.restore(first, author="lead")

    assert (Skill.objects.get(name="lunch").body, published("lunch").body) == ("in progress", "")


def test_while_the_endpoint_is_down_words_route_and_vectors_follow_later(indexed, endpoint):
    endpoint.status = 404
    edit("lunch", examples=["회의실 예약"])

    tasks.reindex()
    found = router.search("회의실 예약")
    assert (found.claimed, found.mode) == ("lunch", "lexical")
    assert (router.state().mode, router.state().embedding) == ("lexical", "unavailable")

    endpoint.status = 200
    tasks.adopt_embedding_model()
    found = router.search("회의실 예약")
    assert (found.mode, found.matches[0].nearest[0]) == ("hybrid", ("회의실 예약", 1.0))


@pytest.mark.parametrize("dimensions", [8, 3072, 4096])
def test_the_model_can_change_to_any_dimension_and_two_are_never_mixed(
    indexed, settings, dimensions
):
    settings.EMBEDDING_MODEL = f"dim-{dimensions}"

    tasks.adopt_embedding_model()

    assert {len(row.vector) for row in Example.objects.all()} == {dimensions}
    assert Catalogue.load().embedding_model == provider.configured_model()
    found = router.search("식단표 보여줘")
    assert (found.claimed, found.mode) == ("lunch", "hybrid")


def test_a_model_swapped_under_its_name_never_reaches_the_index(indexed, endpoint):
    endpoint.dimensions = 32
    edit("lunch", examples=["회의실 예약"])

    tasks.reindex(), tasks.adopt_embedding_model()

    found = router.search("회의실 예약")
    assert (found.claimed, found.mode) == ("lunch", "lexical")
    assert router.state().embedding == "unavailable"
    assert "gives 32 dimensions" in provider.failure(provider.configured_model())


def test_a_damaged_model_leaves_routing_to_words(hybrid, settings, command, tmp_path, monkeypatch):
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))
    settings.SKILLDESK_CACHE = tmp_path
    monkeypatch.setattr(provider, "_failures", {})
    provider.folder_of(provider.configured_model()).mkdir(parents=True)
    provider._encoder.cache_clear()

    found = router.search("식단표")

    assert (found.claimed, found.mode) == ("lunch", "lexical")
    assert router.state().embedding == "unavailable"
    router.search("주차")
    assert provider._encoder.cache_info().misses == 1  # Loading it fails slowly.


def test_no_threshold_is_set_from_scores_made_without_the_model(
    indexed, endpoint, command, tmp_path
):
    questions = [{"query": f"식단표 {n}", "skill": "lunch"} for n in range(20)]
    endpoint.status = 404

    with pytest.raises(CommandError, match="unavailable"):
        command("eval_routing", write_jsonl(tmp_path / "q.jsonl", questions), "--set-threshold")


def test_the_pieces_of_a_message_take_one_call_to_the_endpoint(indexed, endpoint):
    calls = endpoint.calls

    router.search("식단표 보여주고 주차 요금도 알려줘")

    assert (endpoint.calls - calls, len(endpoint.texts)) == (1, 3)


def test_the_converted_tokenizer_agrees_with_the_models_own(encoder):
    model = provider.configured_model()
    own = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    own.no_padding(), own.enable_truncation(128)
    texts = [row.text for row in read_path(ROOT / "demo/skills/questions.jsonl").questions]
    texts += ["", "똠뷁뷁 ㅋㅋ 😀", "Où est  l'agence?\n", "긴 문장 " * 200]

    ids_of = encoders._tokenizer(provider.folder_of(model))

    assert [ids_of(text) for text in texts] == [own.encode(text).ids for text in texts]


@pytest.mark.parametrize("model", ["dim-64", "dim-8"])
def test_a_swap_while_the_index_loads_is_taken_in(indexed, settings, monkeypatch, model):
    load = snapshot._load_entries

    def swap_then_load(*arguments):
        monkeypatch.undo()
        settings.EMBEDDING_MODEL = model
        edit("lunch", examples=["회의실 예약"])
        registry.retire([Skill.objects.get(name="parking").pk])
        tasks.index_now()
        return load(*arguments)

    monkeypatch.setattr(snapshot, "_load_entries", swap_then_load)
    router.forget()

    found = router.search("회의실 예약")
    assert [match.name for match in found.matches] == ["lunch", "payslip"]
    assert found.matches[0].nearest[0] == ("회의실 예약", 1.0)


def test_the_key_goes_only_to_the_configured_endpoint(indexed, endpoint, settings):
    settings.EMBEDDING_BASE_URL, settings.EMBEDDING_API_KEY = (
        f"{endpoint.url}/new",
        "for-the-new-one",
    )
    provider._encoder.cache_clear()

    assert router.search("식단표").mode == "hybrid"
    assert "Bearer for-the-new-one" not in endpoint.keys


def test_the_nearest_examples_come_from_pgvector_on_postgresql(indexed):
    statements = []
    with connection.execute_wrapper(lambda run, sql, *a: statements.append(sql) or run(sql, *a)):
        router.search("식단표")

    assert any("<#>" in sql for sql in statements) == bool(configured.DATABASE_URL)


def best(web, query, **filters):
    found = web.http.get("/api/skills/search/", params={"q": query, **filters}).json()
    return [result["name"] for result in found["results"]], found["mode"]


def test_search_goes_on_whole_through_a_swap_and_a_change_of_model(endpoint, tmp_path):
    """With a worker where there is a broker, and over HNSW where there is pgvector."""
    filler = [
        {"name": f"s{n}", "description": f"메뉴 식단 {n}", "examples": [f"식단표 {n}"]}
        for n in range(150)
    ]
    env = {"EMBEDDING_BASE_URL": endpoint.url, "SKILLDESK_DEMO": "0", "HNSW_MIN_TEXTS": "100"}
    with Site.new(EMBEDDING_MODEL="dim-64", **env) as site:
        site.manage("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE + filler))

        endpoint.held_back = "식단표 149"
        site.env["EMBEDDING_MODEL"] = "dim-96"
        site.start_workers()
        web = site.serve()
        assert endpoint.waiting.wait(30)
        assert best(web, "식단표", domain="payroll") == (["payslip"], "hybrid")
        web.http.patch("/api/skills/parking/", json={"examples": ["회의실 예약"], "publish": True})
        eventually(lambda: best(web, "회의실 예약")[0][0] == "parking", seconds=5)
        endpoint.release.set()
        eventually(lambda: web.http.get("/ready").json()["embedding"] == "ready")
        assert best(web, "회의실 예약")[0][0] == "parking"

        endpoint.release.clear(), endpoint.waiting.clear()
        endpoint.held_back = "마지막"
        changed = [row | {"examples": ["택배 보관"]} for row in filler[:-1]]
        upload = write_jsonl(
            tmp_path / "b.jsonl", [*changed, filler[-1] | {"examples": ["마지막"]}]
        )
        web.http.post("/api/skills/import/", files={"file": ("b.jsonl", upload.read_bytes())})
        assert endpoint.waiting.wait(30)
        assert best(web, "식단표 3")[0][0] == "s3"
        assert "택배 보관" not in web.http.get("/api/skills/search/", params={"q": "택배"}).text
        endpoint.release.set()
        eventually(
            lambda: "택배 보관" in web.http.get("/api/skills/search/", params={"q": "택배"}).text
        )


def test_a_lost_task_is_caught_up(bare, encoder):
    skill = Skill.objects.create(name=f"lost_{time.time_ns()}", description="분실물 센터 위치 안내")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks.reindex, "delay", lambda: None)
        registry.publish([skill.pk], author="curator")

    eventually(lambda: best(bare, "분실물 센터")[0][0] == skill.name, seconds=30)
