"""Knowing what an edit will do: the check, Try it, drafts and the confusion report."""

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from access.errors import Refusal
from skills import proposals, registry, teaching
from skills.confusion import confused_pairs
from skills.formats.readers import read_path
from skills.importing import apply_import, plan_import
from skills.models import Catalogue, SavedQuestion, Skill
from skills.publish_check import check, go_ahead
from skills.routing import router
from skills.routing.results import NO_FILTERS
from skills.shipped import load_shipped_skills, remove_demo
from skills.tasks import index_now
from tests.curating import QUESTIONS, edit, go_on, pk, someone_who_may, text_of, url, values_in
from tests.scripted_embeddings import ScriptedEmbeddings
from tests.site import ROOT
from tests.skill_files import CATALOGUE, published, skill_md, write_jsonl

GREEDY = "오늘 점심 뭐 나와\n구내식당 메뉴\n주차비가 얼마죠\n주차장 위치 알려줘"
TAKES = "This takes 2 questions from parking."


@pytest.fixture
def catalogue(empty, command, tmp_path):
    SavedQuestion.objects.all().delete()
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, *QUESTIONS]))


def test_the_check_shows_what_gets_fixed(catalogue, staff):
    teaching.add_example("상여금 언제 나와요", Skill.objects.get(name="payslip"), author="a")

    review = staff.get(url("review", "publish", ids=pk("payslip")))

    assert "Nothing breaks." in text_of(review)
    assert "상여금 언제 들어와 test question No skill payslip" in text_of(review, ".cases")
    assert "4 → 5 / 5" in text_of(review, ".figures")


def test_breakage_has_to_be_accepted_and_is_recorded(catalogue, staff):
    review = edit(staff, "lunch", examples=GREEDY, _publish="")
    assert text_of(review, ".notice.danger") == TAKES

    assert "accept what this breaks" in text_of(go_on(staff, review))
    assert published("lunch").number == 1
    go_on(staff, review, accepted="on")

    assert published("lunch").number == 2
    assert LogEntry.objects.latest("pk").change_message == f"Publish. {TAKES}"


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda staff: edit(staff, "lunch", body="Never shown in the check."),
        lambda staff: teaching.save_question("주차비가 얼마죠?", Skill.objects.get(name="parking")),
    ],
)
def test_an_acceptance_holds_only_for_the_draft_and_breakage_shown(catalogue, staff, meanwhile):
    review = edit(staff, "lunch", examples=GREEDY, _publish="")
    meanwhile(staff)

    again = go_on(staff, review, accepted="on")

    assert "Something changed" in text_of(again)
    assert published("lunch").number == 1
    go_on(staff, again, accepted="on")
    assert published("lunch").number == 2


@pytest.mark.parametrize("meanwhile", ["an edit", "a retirement"])
def test_nothing_slips_in_between_the_check_and_the_write(catalogue, staff, meanwhile):
    edit(staff, "lunch", examples="밥")
    checked = check(proposals.publishing(Skill.objects.all()))
    edit(staff, "lunch", examples=GREEDY) if meanwhile == "an edit" else registry.retire(
        [pk("parking")]
    )

    with pytest.raises(Refusal, match="Something changed"):
        go_ahead(checked, seen=checked.digest, accepts_breakage=True, author="a")


def test_a_selection_is_published_retired_and_brought_back_through_the_check(catalogue, staff):
    def act(action, *names, **shown):
        selection = {"action": action, "_selected_action": list(map(pk, names))}
        return staff.post(url("changelist", **shown), selection, follow=True)

    edit(staff, "lunch", body="a")
    edit(staff, "payslip", body="b")
    review = act("publish", "lunch", "payslip", "parking")
    assert "routing stays the same" in text_of(review)
    assert "Published: lunch, payslip." in text_of(go_on(staff, review))
    assert "nothing to change" in text_of(act("publish", "lunch"))

    review = act("retire", "parking")
    assert (text_of(review, ".notice.danger"), Skill.objects.live().count()) == (TAKES, 3)
    go_on(staff, review, accepted="on")
    assert Skill.objects.live().count() == 2

    review = act("reinstate", "parking", state="retired")
    assert "주차비가 얼마죠 test question" in text_of(review, ".cases")
    go_on(staff, review)
    assert Skill.objects.live().count() == 3


def test_a_restore_that_breaks_something_asks_first(catalogue, staff):
    first = published("payslip")
    go_on(staff, edit(staff, "payslip", examples="상여금 언제 나와요", _publish=""))

    review = staff.post(url("review", "restore"), {"ids": first.pk})

    assert text_of(review, ".notice.danger") == "This takes 1 question from payslip."
    assert published("payslip").number == 2
    go_on(staff, review, accepted="on")
    assert published("payslip").examples == first.examples


def test_an_import_is_checked_in_its_preview_and_by_the_command(
    catalogue, staff, command, tmp_path
):
    rows = [{"name": "cars", "description": "차량 안내", "examples": GREEDY.split("\n")[2:]}]
    path = write_jsonl(tmp_path / "b.jsonl", rows)

    def upload(**more):
        file = SimpleUploadedFile("b.jsonl", path.read_bytes())
        return staff.post(url("import"), {"file": file, **more})

    with pytest.raises(CommandError, match=TAKES):
        command("check_skills", path)
    assert text_of(preview := upload(), "#preview .danger.notice") == TAKES
    assert "accept what this breaks" in text_of(upload(**values_in(preview, "#preview")))
    assert not Skill.objects.filter(name="cars").exists()

    # A file can say that the questions move with it.
    rows += [{"query": text, "skill": "cars"} for text in rows[0]["examples"]]
    printed = command("check_skills", write_jsonl(path, rows))
    assert "fixed question: 주차비가 얼마죠 (parking -> cars)" in printed


def test_with_no_path_the_command_checks_the_drafts(catalogue, staff, command):
    assert "routing stays the same" in command("check_skills")
    edit(staff, "lunch", examples=GREEDY)

    with pytest.raises(CommandError, match=TAKES):
        command("check_skills")


def test_a_check_made_without_the_embedding_model_says_so(catalogue, staff, settings, command):
    with ScriptedEmbeddings() as endpoint:
        settings.EMBEDDING_BASE_URL, settings.EMBEDDING_MODEL = endpoint.url, "dim-64"
        index_now()
        endpoint.status = 404

        assert "by words only" in text_of(edit(staff, "lunch", examples="밥", _publish=""))
        with pytest.raises(CommandError, match="proves nothing"):
            command("check_skills")


@pytest.mark.parametrize("mode", ["empty", "hybrid"])
def test_the_check_agrees_with_really_publishing_and_routing(request, mode):
    request.getfixturevalue(mode)
    SavedQuestion.objects.all().delete()
    reading = read_path(ROOT / "demo/skills")
    reading.skills = reading.skills[:32]
    names = [each.name for each in reading.skills]
    questions = read_path(ROOT / "demo/skills/questions.jsonl").questions
    reading.questions = [each for each in questions if each.skill in ["", *names]]
    apply_import(plan_import(reading), author="a")
    greedy, robbed, gone = (Skill.objects.get(name=names[place]) for place in (0, 30, 12))
    taken = [each.text for each in reading.questions if each.skill in (robbed.name, "")][:4]
    greedy.examples += [*taken, *robbed.examples[:4], robbed.description]
    new = Skill(name="new", description=gone.description, examples=gone.examples[:2])
    registry.save_drafts([greedy, new], author="a")
    cases = {(False, each.skill, each.text) for each in reading.questions}
    cases |= {(True, skill.name, text) for skill in Skill.objects.all() for text in skill.examples}

    def routed():
        index_now()
        return {text: router.search(text).claimed for *_, text in cases}

    before = routed()
    for propose, chosen in [(proposals.publishing, [greedy, new]), (proposals.retiring, [gone])]:
        checked = check(propose(Skill.objects.filter(pk__in=[skill.pk for skill in chosen])))
        go_ahead(checked, seen=checked.digest, accepts_breakage=True, author="a")
        after, live = routed(), set(Skill.objects.live().values_list("name", flat=True))

        moved = {
            (is_example, name, text, before[text], after[text])
            for is_example, name, text in cases
            if before[text] != after[text]
            # An example counts once it is published, and for as long as its skill is.
            and (not is_example or name in live)
        }
        assert {tuple(vars(c).values()) for c in checked.cases if c.before != c.after} == moved
        assert all((c.before, c.after) == (before[c.text], after[c.text]) for c in checked.cases)
        assert checked.broken
        before = after


def test_try_it_shows_published_beside_draft_and_teaches(catalogue, staff):
    page = url("try", q="상여금 <언제> 들어와")
    assert text_of(staff.get(page), ".verdict") == "→ No skill → No skill"

    taught = staff.post(page, {"skill": "payslip", "_example": ""}, follow=True)
    staff.post(page, {"skill": "lunch", "_question": ""})
    staff.post(page, {"skill": "", "_question": ""})

    assert text_of(taught, ".verdict") == "→ No skill → payslip"
    assert text_of(taught, ".claimed .near").startswith("상여금 <언제> 들어와")
    assert 'href="/?drafts=1&amp;q=%EC%83%81' in taught.text
    assert SavedQuestion.objects.get(text="상여금 <언제> 들어와").skill is None
    assert "Choose a skill" in text_of(staff.post(page, {"_example": ""}, follow=True))
    too_long = staff.post(url("try", q="a" * 501), {"_question": ""}, follow=True)
    assert "1 to 500 characters" in text_of(too_long)


def test_an_example_joins_the_draft_as_it_is_now(catalogue, staff):
    as_read_earlier = Skill.objects.get(name="lunch")
    edit(staff, "lunch", body="kept")

    added = [teaching.add_example(t, as_read_earlier, author="a") for t in ("밥\n줘", " 밥 줘 ")]

    draft = Skill.objects.get(name="lunch")
    assert (added, draft.body, draft.examples[3:]) == ([True, False], "kept", ["밥 줘"])


def test_a_turn_can_be_routed_and_briefed_with_drafts_that_others_do_not_see(catalogue, staff):
    staff.post(url("add"), {"name": "gym", "description": "헬스장 이용 시간"})
    staff.post(url("add"), {"name": "unfinished"})
    edit(staff, "lunch", body="draft")
    edit(staff, "parking", body="retired")
    registry.retire([pk("parking")])

    def briefed(drafts):
        options = {"previous": "", "filters": NO_FILTERS, "listed": 9, "whole": 9}
        routing, versions = router.route("헬스장 시간", **options, drafts=drafts)
        return routing.claimed, {each.name: (each.number, each.body) for each in versions}

    assert briefed(True) == ("gym", {"gym": (0, ""), "lunch": (0, "draft"), "payslip": (1, "")})
    assert briefed(False) == ("", {"lunch": (1, ""), "payslip": (1, "")})
    loaded = [router.version_named(n, drafts=True) for n in ("lunch", "payslip", "parking", "\0")]
    assert [each and each.number for each in loaded] == [0, 1, None, None]
    assert router.version_named("gym") is None


def test_confused_pairs_come_from_held_out_examples_and_questions(catalogue, staff):
    lunch = Skill.objects.get(name="lunch")
    teaching.add_example("주차 요금 정산기 위치", lunch, author="a")
    registry.publish([lunch.pk], author="a")
    teaching.save_question("급여 명세서", lunch)
    assert router.search("주차 요금 정산기 위치", drafts=True).claimed == "lunch"

    pairs = {(pair.one, pair.other): pair.mistakes for pair in confused_pairs()}

    assert ("주차 요금 정산기 위치", "lunch", "parking", True) in pairs["lunch", "parking"]
    assert ("급여 명세서", "lunch", "payslip", False) in pairs["lunch", "payslip"]
    assert list(map(len, pairs.values())) == sorted(map(len, pairs.values()), reverse=True)
    assert "A → B 주차 요금 정산기 위치" in text_of(staff.get(url("confusion", report="")))


def test_the_demo_comes_with_questions_is_marked_and_goes_in_one_step(catalogue, staff):
    assert load_shipped_skills() == 189
    shipped = SavedQuestion.objects.exclude(origin="")
    assert len({question.skill_id for question in shipped}) == 189 + 1
    examples = {text for skill in Skill.objects.all() for text in skill.examples}
    assert examples.isdisjoint(question.text for question in shipped)
    pages = [url("changelist", q="tarot"), url("change", pk("tarot_inquiry")), url("try", q="타로")]
    assert all("mock" in text_of(staff.get(page), ".tag") for page in pages)

    staff.get(url("remove_demo"))
    assert shipped.count() == 400
    staff.post(url("remove_demo"))

    assert load_shipped_skills() == 0
    assert (Skill.objects.live().count(), SavedQuestion.objects.count()) == (3, len(QUESTIONS))
    assert "mock" not in text_of(staff.get(url("changelist")), ".tag, .notice")


def test_a_real_skill_with_a_demo_skills_name_outlasts_the_demo(empty, command, tmp_path):
    load_shipped_skills()
    (tmp_path / "SKILL.md").write_text(skill_md("tarot_inquiry"))
    (tmp_path / "b.csv").write_text("name,description,body\nfx_rate_inquiry,A draft.,Its body.")
    command("import_skills", tmp_path / "b.csv", "--draft")
    (tmp_path / "a.csv").write_text("name,description\nwalk_index_weather_inquiry,Reworded.")
    command("import_skills", tmp_path / "SKILL.md")
    assert "1 changed" in command("import_skills", tmp_path / "a.csv")

    remove_demo()

    assert [skill.name for skill in Skill.objects.live()] == ["tarot_inquiry"]


def test_a_new_threshold_passes_the_check_too(catalogue, staff):
    settings_page = reverse("admin:skills_catalogue_change", args=[Catalogue.load().pk])
    review = staff.post(settings_page, {"threshold": "50"}, follow=True)
    assert TAKES in text_of(review) and "1 example from lunch" in text_of(review)

    go_on(staff, review)
    assert router.search("주차비가 얼마죠").claimed == "parking"
    go_on(staff, review, accepted="on")
    assert router.search("주차비가 얼마죠").claimed == ""
    assert TAKES in LogEntry.objects.latest("pk").change_message

    go_on(staff, staff.post(settings_page, {"threshold": ""}, follow=True), accepted="on")
    assert Catalogue.load().threshold is None
    refused = staff.get(url("review", "threshold", threshold="nan"), follow=True)
    assert "Enter a number." in text_of(refused)
    assert someone_who_may("change_catalogue").post(settings_page).status_code == 403
