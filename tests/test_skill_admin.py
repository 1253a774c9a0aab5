"""A skill's page, the list, versions and imports."""

import io
import re
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from desk.tasks import file_turns
from history.erasure import erase_sessions
from history.models import Session
from skills import registry
from skills.advice import advice_on
from skills.formats.readers import read_path
from skills.hooks import script
from skills.models import SavedQuestion, Skill
from skills.tasks import index_now
from tests.curating import (
    QUESTIONS,
    edit,
    go_on,
    opened,
    pk,
    someone_who_may,
    text_of,
    url,
    values_in,
)
from tests.site import ROOT
from tests.skill_files import CATALOGUE, published, write_jsonl
from tests.staffing import add_turn, in_role, texts

NEW_SKILL = {
    "name": "gym",
    "description": "헬스장 이용 시간을 안내한다.",
    "examples": "헬스장 몇 시까지 해요\r\n\r\n운동하러 가도 돼요\r\n",
}


@pytest.fixture(autouse=True)
def catalogue(empty, command, tmp_path):
    SavedQuestion.objects.all().delete()
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", [*CATALOGUE, *QUESTIONS]))


def notes(response, field):
    return text_of(response, f"[data-feedback={field}] .notice")


def test_a_new_skill_is_a_draft_until_its_check_has_been_read(staff):
    review = staff.post(url("add"), NEW_SKILL | {"_publish": ""}, follow=True)
    assert published("gym") is None

    go_on(staff, review)

    assert published("gym").examples == ["헬스장 몇 시까지 해요", "운동하러 가도 돼요"]


@pytest.mark.parametrize(
    ("more", "is_drafted"), [({}, False), ({"_publish": ""}, False), ({"body": "New."}, True)]
)
def test_a_rename_is_said_to_be_in_use_at_once(staff, more, is_drafted):
    said = text_of(edit(staff, "lunch", name="canteen", **more))

    assert published("canteen").name == "canteen"
    assert "Renamed to canteen." in said
    assert "nothing to change" not in said
    assert ("Customers do not see it yet" in said) == is_drafted


def test_the_add_page_can_be_started_from_messages(staff):
    page = staff.get(url("add", examples="헬스장 어디\n</textarea> & 샤워실"))

    assert values_in(page, "#skill_form")["examples"] == "헬스장 어디\r\n</textarea> & 샤워실"


def test_saving_an_untouched_page_changes_nothing(staff):
    skill = Skill.objects.get(name="payslip")
    skill.metadata |= {"note": "two\nlines", "a:b": "c", "target": ""}
    skill.required_tools = ["weather_inquiry", "not_installed", "card_billing_inquiry"]
    skill.body, skill.extra_frontmatter = "# 급여\n\n- 조회", "license: MIT\n"
    skill.files = {script.PATH: "1" * 64, "a.txt": "1" * 64}
    registry.store_files({"1" * 64: "# 훅\r\nfinalize = None".encode("cp949")})
    registry.save_drafts([skill], author="a")

    assert "The draft is saved" in text_of(edit(staff, "payslip"))

    saved = Skill.objects.get(name="payslip")
    assert (saved.content(), saved.revision) == (skill.content(), skill.revision)


def test_a_draft_leaves_what_is_published_alone_and_can_be_discarded(staff):
    page = edit(staff, "lunch", body="**new**", domain="food", metadata="owner: 총무: 1팀")

    skill = Skill.objects.get(name="lunch")
    assert skill.metadata == {"domain": "food", "sector": "non_finance", "owner": "총무: 1팀"}
    assert (skill.body, skill.published.body) == ("**new**", "")
    assert text_of(page, ".markdown strong") == "new"

    staff.post(url("discard", skill.pk), {"seen_revision": skill.revision - 1})
    assert Skill.objects.get(name="lunch").has_unpublished_edit
    staff.post(url("discard", skill.pk), values_in(page, "#discard"))
    assert not Skill.objects.get(name="lunch").has_unpublished_edit


def test_two_curators_cannot_overwrite_each_other(staff):
    address, as_both_opened_it = opened(staff, "lunch")
    staff.post(address, as_both_opened_it | {"body": "first"})

    refused = staff.post(address, as_both_opened_it | {"body": "second"})
    staff.post(address, values_in(refused, "#skill_form"))

    assert "Someone else has changed" in text_of(refused)
    assert (text_of(refused, ".removed"), text_of(refused, ".added")) == ("first", "second")
    assert Skill.objects.get(name="lunch").body == "first"


@pytest.mark.parametrize(
    ("field", "value", "told"),
    [
        ("name", "Bad Name", "Use a-z"),
        ("name", "lunch", "already exists"),
        ("description", "", "A description is needed"),
        ("required_tools", "no_such_tool", "no tool named no_such_tool"),
        ("metadata", "no colon", "key: value"),
        ("metadata", "examples: a", "reserved"),
        ("examples", "a\0b", "Null characters"),
        ("hook", "def finalize(:", "SyntaxError"),
        ("hook", "while True: pass", "does not run"),
        ("uploads", SimpleUploadedFile("SKILL.md", b""), "cannot be called SKILL.md"),
    ],
)
def test_an_error_shows_on_its_field_and_nothing_is_saved(staff, field, value, told):
    response = staff.post(url("add"), NEW_SKILL | {field: value, "_publish": ""})

    assert told in notes(response, field)
    assert Skill.objects.count() == len(CATALOGUE)


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"examples": "구내 식당 메뉴?"}, "“구내 식당 메뉴?” is already an example of lunch."),
        ({"replies": "success: {expected_amont:,}원"}, "Did you mean {expected_amount}?"),
        ({"replies": "success: {message}"}, "known to return {message}"),
        ({"replies": "{x}", "required_tools": "echo"}, "no result of echo is known"),
        ({"hook": "def finalize(results):\n    return {}"}, "finalize failed on a trial call"),
        ({"hook": "def after_tool(t, r, c):\n    return r['data']['nope']"}, "KeyError"),
        ({"hook": "def befor_tol(t, a, c): pass"}, "defines none"),
    ],
)
def test_a_warning_shows_while_typing_and_after_saving(no_history, staff, changes, told):
    field, values = next(iter(changes)), opened(staff, "payslip")[1]

    assert told in staff.post(url("feedback", pk("payslip")), values | changes).json()[field]
    assert not Skill.objects.edited()
    assert told in notes(edit(staff, "payslip", **changes), field)
    assert Skill.objects.edited()


def test_a_sound_skill_gets_no_warning(staff):
    hook = "def before_tool(tool, args, context):\n    return {'allowed': args['amount'] < 9}"
    replies = "success: {card_billing_inquiry.expected_amount:,}원\nfailure: {message}"

    assert text_of(edit(staff, "payslip", hook=hook, replies=replies), ".notes .notice") == ""
    for incoming in read_path(ROOT / "demo/skills").skills:
        assert advice_on(Skill(**incoming.content), hook="") == {}, incoming.name


def echoed(user, data, *, code="0000", **arguments):
    step = {"arguments": arguments, "result": {"code": code, "message": "", "data": data}}
    add_turn("q", user=user).steps.create(kind="tool", name="echo", data=step, duration_ms=1)
    file_turns()


def feedback(staff, **changes):
    values = opened(staff, "payslip")[1] | {"required_tools": "echo"} | changes
    return staff.post(url("feedback", pk("payslip")), values).json()


def test_templates_are_checked_against_what_a_tool_has_really_returned(no_history, staff):
    echoed("a", {"oops": 1}, code="T500")
    assert "no result of echo is known" in feedback(staff, replies="{oops}")["replies"]

    echoed("a", {"balance": 1, "rows": [{"fee": 2}]})
    assert "notice" not in feedback(staff, replies="{balance} {echo.rows.3.fee}")["replies"]
    assert "known to return {oops}" in feedback(staff, replies="{oops}")["replies"]

    echoed("b", {"balance": 1}), echoed("c", {"balance": 1})
    assert "Did you mean {balance}?" in feedback(staff, replies="{balanse}")["replies"]

    erase_sessions(Session.objects.all())
    assert "no result of echo is known" in feedback(staff, replies="{oops}")["replies"]


def test_nothing_of_a_customers_result_is_shown_in_the_editor(no_history, staff):
    for user in ["a", "b", "c", "d", None, None, None]:
        shared = {"홍길동": 1, "acct77123": 1, "77124": 1, "secret_asked": 1}
        by_payee = {f"secret_{user}": 1, **shared}
        by_payee |= {"secret_family": 1} if user in ("a", "b") else {}
        echoed(user, {"owner": "secret value", "by_payee": by_payee}, text="Secret_Asked")
    hook = "def finalize(results, context):\n    raise ValueError(str(results))"

    parts = feedback(staff, replies="{by_payee.secre_a} {by_payee.홍길순}", hook=hook)

    assert "{owner}" in parts["replies"] and "ValueError" in parts["hook"]
    assert not re.search("secret|홍길동|7712", "".join(parts.values()))


def test_files_and_the_hook_are_added_downloaded_and_removed(staff):
    files = [SimpleUploadedFile("요금.html", b"<p>"), SimpleUploadedFile("b.bin", b"\0\xff")]
    edit(staff, "parking", uploads=files, folder="refs/", hook="def finalize(r, c):\r\n    pass")

    download = staff.get(url("file", pk("parking"), path="refs/요금.html"))
    assert download.getvalue() == b"<p>"
    assert download["Content-Disposition"].startswith("attachment")
    assert script.source_of(Skill.objects.get(name="parking")) == "def finalize(r, c):\n    pass\n"
    outside = edit(staff, "parking", uploads=SimpleUploadedFile("a", b""), folder="../x")
    assert "cannot be called" in notes(outside, "uploads")

    edit(staff, "parking", removed_files="refs/요금.html", hook="")

    assert list(Skill.objects.get(name="parking").files) == ["refs/b.bin"]
    assert staff.get(url("file", pk("parking"), path="refs/요금.html")).status_code == 404


def test_a_version_shows_as_a_diff_and_is_restored_in_one_click(staff):
    first = published("lunch")
    changed = "구내식당의 <b>내일</b> 메뉴를 알려준다."
    go_on(staff, edit(staff, "lunch", description=changed, _publish=""))

    page = staff.get(reverse("admin:skills_skillversion_change", args=[published("lunch").pk]))
    assert (text_of(page, ".removed mark"), text_of(page, ".added")) == ("오늘", changed)

    staff.get(url("review", "restore", ids=first.pk))
    assert published("lunch").number == 2
    staff.post(url("review", "restore"), {"ids": first.pk})
    assert (published("lunch").number, published("lunch").content()) == (3, first.content())


def test_a_phone_number_in_a_skill_shows_in_its_versions(staff):
    go_on(staff, edit(staff, "lunch", body="문의는 02-123-4567", _publish=""))
    page = reverse("admin:skills_skillversion_change", args=[published("lunch").pk])

    assert "문의는 02-123-4567" in text_of(in_role("curator").get(page), ".added")


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({}, "lunch payslip"),
        ({"q": "식단표"}, "lunch"),
        ({"q": "card_billing 월급"}, "payslip"),
        ({"domain": "building"}, "lunch"),
        ({"sector": "finance", "domain": ""}, "payslip"),
        ({"tool": "card_billing_inquiry"}, "payslip"),
        ({"q": "\0"}, "lunch payslip"),
        ({"state": "edited"}, "lunch"),
        ({"state": "retired"}, "parking"),
    ],
)
def test_the_list_searches_and_filters(staff, query, names):
    registry.retire([pk("parking")])
    edit(staff, "lunch", body="new")

    cells = texts(staff.get(url("changelist", **query)), ".field-summary")
    assert [cell.split()[0] for cell in cells] == names.split()


def test_the_list_says_how_far_the_index_is(staff):
    go_on(staff, edit(staff, "lunch", examples="밥", _publish=""))

    def state():
        return text_of(staff.get(url("changelist", q="lunch")), ".field-index_state")

    assert state() == "Being indexed"
    index_now()
    assert state() == "By words only"


@pytest.mark.parametrize("model", ["skill", "skillversion", "savedquestion"])
def test_a_list_makes_as_many_queries_for_many_rows_as_for_few(
    no_history, staff, command, tmp_path, model
):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert staff.get(reverse(f"admin:skills_{model}_changelist")).status_code == 200
        return len(made)

    few = queries()
    rows = [{"name": f"s{n}", "description": "a"} for n in range(20)]
    rows += [{"query": f"q{n}", "skill": f"s{n}"} for n in range(20)]
    command("import_skills", write_jsonl(tmp_path / "b.jsonl", rows))

    assert queries() == few


@pytest.mark.parametrize("made_up", ["abc", "9" * 30])
def test_a_made_up_id_is_a_bad_request(staff, made_up):
    questions = reverse("admin:skills_savedquestion_changelist")
    servers = reverse("admin:mcpbridge_mcpserver_changelist")

    responses = [
        staff.post(f"{questions}add/", {"text": "안녕", "skill": made_up}),
        staff.get(f"{questions}add/", {"skill": made_up}),
        staff.get(questions, {"skill__id__exact": made_up}),
        staff.post(url("changelist"), {"action": "publish", "_selected_action": made_up}),
        staff.post(servers, {"action": "refresh", "_selected_action": made_up}),
    ]

    assert [response.status_code for response in responses] == [400] * 5
    for text, skill in {"밥": pk("lunch"), "안녕": ""}.items():
        assert staff.post(f"{questions}add/", {"text": text, "skill": skill}).status_code == 302


def upload(browser, text, name="a.csv", **options):
    data = text.encode("cp949") if isinstance(text, str) else text
    return browser.post(url("import"), {"file": SimpleUploadedFile(name, data), **options})


def test_an_import_is_previewed_and_only_that_file_is_then_imported(staff):
    sheet = "이름,설명\ngym,헬스장"
    assert "a.csv, row 3: There is no name." in text_of(upload(staff, f"{sheet}\n,x"))
    preview = upload(staff, sheet)
    seen = values_in(preview, "#preview")
    assert "1 added" in text_of(preview)

    assert "Something changed" in text_of(upload(staff, f"{sheet}과 수영장", **seen))
    assert not Skill.objects.filter(name="gym").exists()
    assert "Imported." in text_of(upload(staff, sheet, **seen))

    action = {"action": "export_zip", "_selected_action": pk("gym")}
    exported = zipfile.ZipFile(io.BytesIO(staff.post(url("changelist"), action).content))
    assert exported.namelist() == ["gym/SKILL.md", "gym/scripts/hook.py"]


def test_an_imports_preview_shows_a_hook_that_is_not_stored_yet(staff):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("lunch/SKILL.md", "---\nname: lunch\ndescription: 식단\n---\n")
        files.writestr("lunch/scripts/hook.py", "finalize = 'previewed'")

    assert "'previewed'" in text_of(upload(staff, archive.getvalue(), "a.zip"), ".added")


@pytest.mark.parametrize("first", ["업무명", "이름"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_sheets_unknown_columns_can_be_mapped(staff, separator, first):
    header = f"{first}|하는 일|예시|담당"
    rows = ["업무 목록", header, "gym|헬스장|운동|김", header, "pool|수영장|수영|이"]
    sheet = "\r\n".join(rows).replace("|", separator)
    assert "하는 일 헬스장" in text_of(upload(staff, sheet), "#preview table")

    mapped = {"column:업무명": "name", "column:하는일": "description"}
    upload(staff, sheet, **values_in(upload(staff, sheet, **mapped), "#preview"))

    assert (published("pool").description, published("pool").examples) == ("수영장", ["수영"])
    assert Skill.objects.count() == len(CATALOGUE) + 2


def test_someone_who_may_not_publish_only_saves_drafts():
    writer, before = someone_who_may("add_skill", "change_skill"), published("lunch")

    review = edit(writer, "lunch", name="renamed", body="a draft", _publish="")
    assert "Someone who may publish" in text_of(review)
    assert go_on(writer, review, seen=review.context["check"].digest).status_code == 403
    writer.post(url("changelist"), {"action": "publish", "_selected_action": pk("lunch")})
    renaming = writer.patch("/api/skills/lunch/", {"name": "x"}, "application/json")
    sheet = "이름,설명\ngym,헬스장"
    upload(writer, sheet, **values_in(upload(writer, sheet), "#preview"))

    assert (renaming.status_code, published("lunch"), published("gym")) == (403, before, None)
    assert Skill.objects.get(name="lunch").body == "a draft"
    assert "may not change test questions" in text_of(upload(writer, "질문,스킬\n밥,lunch"))


def test_each_page_checks_its_permission():
    nobody, reader, lunch = someone_who_may(), someone_who_may("view_skill"), pk("lunch")
    reads = [url("try", q="밥"), url("confusion"), url("template"), url("change", lunch)]
    writes = [url("feedback"), url("feedback", lunch), url("discard", lunch), url("import")]
    writes += [url("review", kind) for kind in ("publish", "retire", "reinstate", "restore")]
    writes += [url("prepare"), url("remove_demo"), url("try", q="밥"), url("change", lunch)]

    assert {nobody.get(page).status_code for page in [*reads, url("file", lunch)]} == {403}
    assert {reader.get(page).status_code for page in reads} == {200}
    assert {reader.post(page, {"ids": lunch}).status_code for page in writes} == {403}
    assert reader.post(url("try", q="밥"), {"_example": "", "skill": "lunch"}).status_code == 403
    assert "식단표 보여줘" in text_of(reader.get(url("change", lunch)), "fieldset[disabled]")
