"""Spreadsheets, edited as a team would edit them in Excel."""

import csv
import io

import openpyxl
import pytest
from django.core.management import CommandError
from django.db.migrations.recorder import MigrationRecorder

from skills import registry, teaching
from skills.models import SavedQuestion, Skill
from tests.skill_files import CATALOGUE, everything, published, write_jsonl

pytestmark = pytest.mark.usefixtures("empty")


class Workbook:
    """An export of the small catalogue."""

    def __init__(self, command, path):
        self.command, self.path = command, path

    def export(self, *options):
        self.command("export_skills", self.path, *options)
        self.book = openpyxl.load_workbook(self.path)
        self.sheet = self.book.worksheets[0]
        return self

    def cell(self, name, column):
        row = [cell.value for cell in self.sheet["A"]].index(name) + 1
        return self.sheet.cell(row, [cell.value for cell in self.sheet[1]].index(column) + 1)

    def send_back(self, *options):
        self.book.save(self.path)
        return self.command("import_skills", self.path, *options)


@pytest.fixture
def excel(command, tmp_path):
    rows = [skill | {"body": "Steps."} for skill in CATALOGUE]
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", rows))
    return Workbook(command, tmp_path / "skills.xlsx").export()


def colleague_publishes(name, /, **content):
    skill = Skill.objects.get(name=name)
    skill.set_content(content)
    registry.save_drafts([skill], author="colleague")
    registry.publish([skill.pk], author="colleague")


def test_an_edited_row_is_published_and_the_others_are_left(excel):
    excel.cell("lunch", "examples").value += "\r\n 저녁 메뉴는? \n"
    excel.cell("lunch", "sector").value = None

    assert "0 added, 1 changed, 2 unchanged" in excel.send_back()
    assert published("lunch").examples[-2:] == ["식단표 보여줘", "저녁 메뉴는?"]
    assert published("lunch").metadata == {"domain": "building"}
    assert "0 changed" in excel.send_back()


def test_an_untouched_row_never_undoes_a_later_edit_or_rename(excel):
    colleague_publishes("parking", body="Newer.")
    colleague_publishes("payslip", name="salary")
    excel.cell("lunch", "body").value = "Mine."

    assert "0 added, 1 changed" in excel.send_back()
    assert (published("parking").body, published("lunch").body) == ("Newer.", "Mine.")


def test_a_row_changed_on_both_sides_is_a_conflict(excel):
    colleague_publishes("parking", body="Newer.")
    excel.cell("parking", "description").value = "Mine."
    excel.cell("lunch", "body").value = "Mine."

    with pytest.raises(CommandError, match=r"row 3: Conflict.*\(body\)"):
        excel.send_back()
    assert published("lunch").body == "Steps."

    colleague_publishes("payslip", body="Newer.")
    excel.send_back("--overwrite")
    assert (published("parking").description, published("parking").body) == ("Mine.", "Newer.")
    assert published("payslip").body == "Newer."


@pytest.mark.parametrize("column", ["body", "examples"])
@pytest.mark.parametrize("more", ["", "\nMore."])
def test_a_second_import_does_not_undo_a_colleagues_rollback(excel, column, more):
    before = published("lunch").content()
    excel.cell("lunch", column).value += "\nBad."
    excel.send_back()
    registry.restore(Skill.objects.get(name="lunch").versions.get(number=1), author="colleague")
    excel.cell("lunch", column).value += more

    with pytest.raises(CommandError, match=rf"Conflict.*\({column}\).*by: colleague, import of"):
        excel.send_back()
    assert published("lunch").content() == before


def test_examples_can_be_edited_again_in_the_same_file(excel):
    first, *others = published("lunch").examples
    cell = excel.cell("lunch", "examples")
    cell.value += "\n저녁은?"
    excel.send_back()
    cell.value = cell.value.replace(first, "야식은?")

    excel.send_back()

    assert published("lunch").examples == ["야식은?", *others, "저녁은?"]


@pytest.mark.parametrize("edit", [lambda old: [*old, "Theirs."], lambda old: old[1:]])
def test_edited_examples_do_not_undo_one_that_a_colleague_added_or_removed(excel, edit):
    colleague_publishes("lunch", examples=edit(published("lunch").examples))
    excel.cell("lunch", "examples").value += "\nMine."

    with pytest.raises(CommandError, match=r"Conflict.*\(examples\)"):
        excel.send_back()


def test_a_text_edited_again_in_the_same_file_says_how_to_go_on(excel):
    excel.cell("lunch", "body").value = "First."
    excel.send_back()
    excel.cell("lunch", "body").value = "Second."

    with pytest.raises(CommandError, match=r"your own import.*overwrite.*by: import of skills"):
        excel.send_back()
    excel.send_back("--overwrite")
    assert published("lunch").body == "Second."

    excel.cell("lunch", "body").value = "Steps."
    assert "row 2: Changed since the export, and not put back: body." in excel.send_back()
    assert published("lunch").body == "Second."


def test_a_row_added_to_an_export_does_not_undo_a_colleagues_later_edit(excel):
    excel.sheet.append(["gym", "헬스장", "운동하는 곳", "Mine."])
    assert "1 added" in excel.send_back()
    assert "0 changed" in excel.send_back()
    colleague_publishes("gym", body="Theirs.")

    with pytest.raises(CommandError, match="Conflict"):
        excel.send_back()
    assert "1 changed" in excel.send_back("--overwrite")


def test_what_a_sheet_lacks_stays_as_it_is(excel):
    colleague_publishes("lunch", body="긴 글 " * 20_000, files={"menu.txt": "0" * 64})
    excel.export()
    excel.cell("lunch", "description").value = "새 설명"
    excel.sheet.delete_cols(excel.cell("lunch", "examples").column)
    excel.sheet.delete_rows(excel.cell("parking", "body").row)

    assert "Not in the sheet, and kept: parking" in excel.send_back()

    lunch = published("lunch")
    assert (lunch.description, lunch.body) == ("새 설명", "긴 글 " * 20_000)
    assert (len(lunch.examples), list(lunch.files)) == (3, ["menu.txt"])
    assert Skill.objects.live().count() == 3


def test_a_copied_row_with_a_new_name_is_a_new_skill(excel):
    excel.sheet.append(["dinner", *(cell.value for cell in excel.sheet[2][1:])])

    assert "1 added, 0 changed" in excel.send_back()
    assert published("dinner").examples == published("lunch").examples


def test_a_sheet_fills_a_new_installation(excel):
    before = everything()
    Skill.objects.all().delete()

    excel.send_back()

    assert everything() == before


def questions():
    return dict(SavedQuestion.objects.values_list("text", "skill__name"))


@pytest.fixture
def asked(excel):
    for text, name in {"밥 뭐야": "lunch", "차 어디 대": "parking", "안녕": None}.items():
        teaching.save_question(text, Skill.objects.filter(name=name).first())
    return excel.export().book.worksheets[1]


def test_an_untouched_test_question_never_undoes_a_later_change(excel, asked):
    teaching.save_question("밥 뭐야", Skill.objects.get(name="payslip"))
    SavedQuestion.objects.exclude(text="밥 뭐야").delete()

    assert "and not put back: 3." in excel.send_back("--overwrite")
    assert questions() == {"밥 뭐야": "payslip"}


def test_a_test_question_changed_on_both_sides_is_a_conflict(excel, asked):
    colleague_publishes("parking", name="cars")
    asked["A3"], asked["B4"] = None, "잘 가"
    excel.send_back()
    assert questions() == {"밥 뭐야": "lunch", "차 어디 대": None, "안녕": None, "잘 가": None}

    teaching.save_question("밥 뭐야", None)
    asked["A2"] = "payslip"
    with pytest.raises(CommandError, match="Test questions, row 2: Conflict"):
        excel.send_back()
    excel.send_back("--overwrite")
    assert questions()["밥 뭐야"] == "payslip"


@pytest.mark.parametrize("lacks", [["lunch", "parking", "payslip"], ["lunch"], []])
def test_test_questions_reach_another_installation_whichever_skills_it_has(excel, asked, lacks):
    MigrationRecorder.Migration.objects.update(applied="2020-01-01T00:00Z")
    SavedQuestion.objects.all().delete()
    Skill.objects.filter(name__in=lacks).delete()

    excel.send_back()

    assert questions() == {"밥 뭐야": "lunch", "차 어디 대": "parking", "안녕": None}


def test_a_test_question_comes_back_with_its_skill(excel, asked):
    SavedQuestion.objects.all().delete()
    Skill.objects.filter(name="lunch").delete()

    excel.send_back()

    assert questions() == {"밥 뭐야": "lunch"}


FORMULAS = ["=HYPERLINK(1)", "+1", "-1", "@x", "'=already", "a\x07_x000D_b", "007", "#N/A"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
def test_exported_text_is_never_a_formula_and_comes_back_as_it_was(command, tmp_path, name):
    rows = [{"name": f"s{n}", "description": text} for n, text in enumerate(FORMULAS)]
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", rows))

    command("export_skills", path := tmp_path / name)

    if name.endswith("xlsx"):
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active["B"]} == {"s"}
    else:
        cells = [row[1] for row in csv.reader(io.StringIO(path.read_text("utf-8-sig")))]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    Skill.objects.all().delete()
    command("import_skills", path)
    assert [skill.description for skill in Skill.objects.all()] == FORMULAS


def test_the_blank_korean_template_can_be_filled_in(command, tmp_path):
    excel = Workbook(command, tmp_path / "t.xlsx").export("--template", "--korean")
    assert [cell.value for cell in excel.sheet[1]][:3] == ["이름", "설명", "예시 발화"]
    excel.sheet.append(["gym", "헬스장 안내", "헬스장 몇 시까지?"])
    excel.book.worksheets[1].append(["gym", "운동하러 가도 돼?"])
    excel.book.worksheets[1].append([None, "날씨 어때"])

    excel.send_back()

    assert published("gym").examples == ["헬스장 몇 시까지?"]
    saved = SavedQuestion.objects.values_list("text", "skill__name")
    assert list(saved) == [("운동하러 가도 돼?", "gym"), ("날씨 어때", None)]


CLEAN = 'name,description,examples\ngym,"헬스장, 수영장 안내","몇 시까지?\n얼마야"\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("cp949"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",d", "\td").replace(",e", "\te").replace(',"', '\t"').encode("utf-16"),
        ("sep=;\n" + CLEAN.replace(",d", ";d").replace(",e", ";e").replace(',"', ';"')).encode(),
        f"스킬 목록,,\n\n{CLEAN},,\n\n".encode(),
        CLEAN.replace("name,description,examples", " Skill Name ,설명 (필수),EXAMPLES").encode(),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(command, tmp_path, data):
    (tmp_path / "a.CSV").write_bytes(data)

    command("import_skills", tmp_path / "a.CSV")

    gym = published("gym")
    assert (gym.description, gym.examples) == ("헬스장, 수영장 안내", ["몇 시까지?", "얼마야"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "No header row"),
        ("name,description\ngym,one, two\n", "row 2: The row has more cells"),
        ('name,description\ngym,"never closed\npool,b\n', "not valid CSV"),
        ("name,description\n,b\n", "row 2: There is no name"),
        ("name,description\ngym,a\nGym,b\n", "row 3: The name gym is also used by a.csv, row 2"),
        ("name,description,설명\ngym,a,b\n", "Two columns"),
        ("질문,스킬,설명\nhello,gym,a note\n", "could be skills or test questions"),
        ("question,skill\nhello,nobody\n", "row 2: There is no skill named nobody"),
        pytest.param(
            f"name,description,body\ngym,a,{'x' * 3_000_000}\n", "MAX_SKILL_BYTES", id="huge cell"
        ),
    ],
)
def test_an_ambiguous_csv_is_refused_with_the_row_and_cause(command, tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)

    with pytest.raises(CommandError, match=cause):
        command("import_skills", tmp_path / "a.csv")


def test_a_merged_cell_holds_for_each_of_its_rows(excel):
    top = excel.cell("lunch", "domain")
    top.value = "campus"
    excel.sheet.merge_cells(f"{top.coordinate}:{excel.cell('parking', 'domain').coordinate}")

    excel.send_back()

    assert [published(name).metadata["domain"] for name in ("lunch", "parking")] == ["campus"] * 2


def test_a_formula_with_no_value_does_not_empty_a_field(excel):
    excel.cell("lunch", "body").value = "=A1&B1"

    with pytest.raises(CommandError, match="row 2: 'body' holds an error or a formula"):
        excel.send_back()


CASES = [
    ["D-1", 1, "비금융", "모니모", "젤리", "홈", "켈리 조회", "", "정상", "",
     "켈리 몇 개야?", "개수 안내\n/svc/x\n링크 a:/svc/y"],
    [None, None, None, None, None, None, None, None, None, None, "a note, not a case"],
    ["필요 시 추가", 2, "금융", "카드", "", "", "예비", "", "정상", "", "x"],
    [None, 17.0, "금융", "미지원 질문", "", "", "욕설", "", "Fallback"],
]  # fmt: skip


@pytest.fixture
def golden(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A guide, and no table"])
    sheet = book.create_sheet("2) DATA")
    for row in [
        ["골든 데이터셋"],
        [],
        [],
        [],
        [],
        ["ID", "순번", "도메인", "분류", "", "", "의도"],
        *CASES,
    ]:
        sheet.append(row)
    book.save(tmp_path / "golden.xlsx")
    return tmp_path / "golden.xlsx"


def test_each_case_of_a_golden_sheet_becomes_a_draft_with_what_is_left_to_do(command, golden):
    printed = command("import_skills", golden)

    first, second = Skill.objects.all()
    assert (first.name, first.published, first.examples) == ("case_001", None, ["젤리 몇 개야?"])
    assert first.body == "# 젤리 조회\n\n## 응답 가이드\n\n- 개수 안내"
    assert (first.metadata["sector"], first.metadata["domain"]) == ("non_finance", "monimo")
    assert second.metadata == {
        "seq": "017",
        "sector": "finance",
        "domain": "unsupported",
        "case_type": "fallback",
    }
    assert printed.count("Still to fill in") == 2


def test_golden_drafts_are_finished_in_our_sheet_and_not_imported_twice(command, golden, tmp_path):
    command("import_skills", golden)
    excel = Workbook(command, tmp_path / "ours.xlsx").export()
    excel.cell("case_001", "description").value = "젤리 개수를 알려준다."
    excel.cell("case_001", "name").value = "jelly_count"

    excel.send_back()

    assert [(skill.name, bool(skill.published)) for skill in Skill.objects.all()] == [
        ("case_017", False),
        ("jelly_count", True),
    ]
    assert "0 added, 0 changed" in command("import_skills", golden)
