"""SKILL.md, folders, zips and JSON Lines, in and out through the commands."""

import asyncio
import re
import runpy
import unicodedata
import zipfile
from datetime import datetime

import pytest
import yaml
from django.core.management import CommandError
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from skills import registry
from skills.formats import skillmd
from skills.formats.errors import Unreadable
from skills.formats.incoming import tidy_lines
from skills.models import Blob, Skill, SkillVersion
from tests.site import ROOT
from tests.skill_files import (
    CATALOGUE,
    everything,
    published,
    skill_md,
    write_jsonl,
    write_tree,
    write_zip,
)

pytestmark = pytest.mark.usefixtures("empty")


@pytest.fixture
def import_md(command, tmp_path):
    def run(text, *options):
        write_tree(tmp_path, {"refunds/SKILL.md": text})
        return command("import_skills", tmp_path / "refunds/SKILL.md", *options)

    return run


NESTED = """metadata:   # filters
  domain: card         # one of twelve
  sector: finance
  seq: 007
  required_tools: [card_list_inquiry, card_billing_inquiry]
  dataset_id: null
  version: 1.10
"""
FLAT = """domain: finance
category: card
seq: 007
required_tools:
- card_list_inquiry
- card_billing_inquiry
version: 1.10
"""


@pytest.mark.parametrize("form", [NESTED, FLAT])
def test_both_frontmatter_forms_give_the_same_skill(import_md, form):
    import_md(skill_md(more=form))

    skill = published()
    assert skill.metadata == {
        "domain": "card",
        "sector": "finance",
        "seq": "007",
        "version": "1.10",
    }
    assert skill.required_tools == ["card_list_inquiry", "card_billing_inquiry"]
    assert skill.extra_frontmatter == ""


KOREAN = skill_md(description="환불 절차를 안내한다.", body="# 환불\n\n---\n\n{{ 금액 }} {% if %}")


@pytest.mark.parametrize(
    "data",
    [
        KOREAN.encode("utf-8-sig"),
        KOREAN.encode("cp949"),
        KOREAN.encode("utf-16"),
        unicodedata.normalize("NFD", KOREAN).encode(),
        KOREAN.replace("\n", "\r\n").encode(),
        f"\n\n{KOREAN}".replace("---\nname", "---  \nName").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(import_md, data):
    import_md(data)

    assert published().description == "환불 절차를 안내한다."
    assert published().body == "# 환불\n\n---\n\n{{ 금액 }} {% if %}"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: a refund is asked for", "Use when: a refund is asked for"),
        ('환불 안내. 예: "환불해 줘"', '환불 안내. 예: "환불해 줘"'),
        ("The #1 way to get refunds", "The #1 way to get refunds"),
        ("Refunds  # a comment", "Refunds"),
        ("[beta] Refunds", "[beta] Refunds"),
        ("**Refunds** and more", "**Refunds** and more"),
        ('"Refunds" and more', '"Refunds" and more'),
        ("`refund` command", "`refund` command"),
        (">\n  Two\n  lines", "Two lines"),
        ("|\n  Step #1: ask\n  ---\n  done", "Step #1: ask\n---\ndone"),
        ("no", "no"),
        ("!important &co", "!important &co"),
        ("Wrapped: once\n  at the #1 spot: here", "Wrapped: once at the #1 spot: here"),
        ('"젤리" 또는 "모니머니"', '"젤리" 또는 "모니머니"'),
        ("'It''s quoted # whole'", "It's quoted # whole"),
        ("a\u2028b", "a b"),
        ("2026-07-08", "2026-07-08"),
    ],
)
def test_a_description_means_what_its_writer_meant(import_md, written, meant):
    import_md(skill_md(description=written))

    assert published().description == meant


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[#1 a, b]", ["#1 a", "b"]),
        ("[카드 #1 보여줘, 안녕]", ["카드 #1 보여줘", "안녕"]),
        ("[a]\n  required_tools: #none yet", ["a"]),
        ("[a, #1 b]\n  domain: cards", ["a", "#1 b"]),
        ("[the #1 card, \"x, y\", 'it''s']  # two more", ["the #1 card", "x, y", "it's"]),
        ("[[긴급] 결제, 환불]", ["[긴급] 결제", "환불"]),
        ("[긴급] 결제 [오류]", ["[긴급] 결제 [오류]"]),
        ("\n    - #1 a\n    - # nothing\n    - b", ["#1 a", "b"]),
    ],
)
def test_a_list_of_examples_means_what_its_writer_meant(import_md, written, meant):
    import_md(skill_md(more=f"metadata:\n  examples: {written}\n"))

    assert (published().examples, published().required_tools) == (meant, [])


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("card_bill", "card_bill"),
        ("PDF Tools!", "pdf-tools"),
        ("../../x", "x"),
        ("젤리 교환", "jelli-gyohwan"),
        ("", "refunds"),
    ],
)
def test_a_bad_name_is_mended_and_a_folder_that_differs_is_pointed_out(import_md, written, name):
    printed = import_md(skill_md(name=written))

    assert Skill.objects.get().name == name
    assert ("differs from the folder" in printed) == (name != "refunds")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# No frontmatter", "frontmatter"),
        ("---\nname: a\n", "frontmatter"),
        ("---\nname: a\n---\nBody", "description"),
        (skill_md(more="name: again\n"), "'name' is given twice"),
        (skill_md(more="a:\n  b: 1\n c: 2\n"), "line 6"),
        (skill_md(more="a: &x [1]\nb: [*x]\n"), "alias"),
        (skill_md(more=f"a: {'[' * 500}{']' * 500}\n"), "too deeply"),
        (skill_md(more="metadata: 3\n"), "metadata"),
        (skill_md(body="a\0b"), "NUL"),
        (skill_md(body="x" * 1024 * 1024), "MAX_SKILL_BYTES"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_named_with_its_cause(import_md, text, cause):
    with pytest.raises(CommandError, match=f"SKILL.md: .*{cause}"):
        import_md(text)


def test_one_run_names_every_bad_file_and_writes_nothing(command, tmp_path):
    files = {"good/SKILL.md": skill_md("good"), "a/SKILL.md": "", "z/SKILL.md": skill_md("good")}

    with pytest.raises(CommandError) as refusal:
        command("import_skills", write_tree(tmp_path, files))

    assert "a/SKILL.md: " in str(refusal.value)
    assert "z/SKILL.md: The name good is also used by good/SKILL.md" in str(refusal.value)
    assert not Skill.objects.exists()


RICH = {
    "docs/pdf/SKILL.md": skill_md(
        "pdf",
        "Reads PDFs. " * 100,
        more=(
            "license: MIT\nargument-hint: [file] [page]\ndisable-model-invocation: true\n"
            "allowed-tools: [Read, 'Bash(git add:*, x)']\ncategory: writing\n"
            "metadata:\n  tags: [a, b]\n  examples:\n    - 'PDF: 읽어줘'\n    - 표 #3 뽑아줘\n"
        ),
        body="# PDF\n\n## 유저향 최종 안내 문구\n\n- success: {pages}쪽입니다.",
    ),
    "docs/pdf/scripts/run.py": "print('never run')",
    "docs/pdf/자료/글꼴.ttf": bytes(range(256)),
    "docs/pdf/forms/skill.md": skill_md("forms"),
    "docs/pdf/forms/blank.txt": "",
    "docs/pdf/.DS_Store": "litter",
    "docs/pdf/scripts/.env": "API_KEY=secret",
    "README.md": "Not a skill.",
}


def test_a_tree_keeps_bundled_files_and_a_nested_skill_is_its_own(command, tmp_path):
    printed = command("import_skills", write_tree(tmp_path, RICH))

    pdf = published("pdf")
    assert sorted(pdf.files) == ["scripts/run.py", "자료/글꼴.ttf"]
    assert list(published("forms").files) == ["blank.txt"]
    assert pdf.examples == ["PDF: 읽어줘", "표 #3 뽑아줘"]
    assert (pdf.body, pdf.replies) == ("# PDF", ["success: {pages}쪽입니다."])
    assert pdf.required_tools == []
    assert "over 1024 characters" in printed


@pytest.mark.parametrize("target", ["out", "out.zip", "out.xlsx", "out.csv"])
def test_export_then_import_changes_nothing(command, tmp_path, target):
    command("import_skills", write_tree(tmp_path / "in", RICH))
    command("import_skills", ROOT / "demo/skills")

    command("export_skills", tmp_path / target)

    assert "0 added, 0 changed, 191 unchanged" in command("import_skills", tmp_path / target)


@pytest.mark.parametrize("target", ["out", "out.zip"])
def test_an_export_rebuilds_the_catalogue_elsewhere(command, tmp_path, target):
    command("import_skills", write_tree(tmp_path / "in", RICH))
    before = everything()
    command("export_skills", tmp_path / target)
    Skill.objects.all().delete(), Blob.objects.all().delete()

    command("import_skills", tmp_path / target)

    assert everything() == before


@pytest.mark.parametrize("options", [[], ["--genos"]])
def test_text_that_looks_like_our_own_additions_comes_back_unchanged(command, tmp_path, options):
    rows = [
        {"name": "a", "description": '조회. 예: "몇 개"', "examples": ["몇 개"]},
        {"name": "b", "description": "b", "body": "## 유저향 최종 안내 문구\n\n- success: 네"},
        {"name": "c", "description": "c", "required_tools": ["x y"]},
    ]
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", rows))

    command("export_skills", tmp_path / "out.zip", *options)

    assert "3 unchanged" in command("import_skills", tmp_path / "out.zip")
    assert "3 unchanged" in command("import_skills", tmp_path / "a.jsonl")


def test_an_exported_file_follows_the_standard_and_keeps_unknown_keys(command, tmp_path):
    command("import_skills", write_tree(tmp_path / "in", RICH))

    command("export_skills", tmp_path / "out")

    head = yaml.safe_load((tmp_path / "out/pdf/SKILL.md").read_text().split("---\n")[1])
    assert len(head["description"]) == 1024
    assert all(isinstance(value, str) for value in head["metadata"].values())
    assert (head["license"], head["category"]) == ("MIT", "writing")
    assert head["argument-hint"] == "[file] [page]"
    assert head["disable-model-invocation"] is True
    assert head["allowed-tools"] == "Read Bash(git add:*, x)"
    assert (tmp_path / "out/pdf/자료/글꼴.ttf").read_bytes() == bytes(range(256))


texts = st.lists(
    st.sampled_from([*"a가 #:-'\"\n\t[{*&|>\\😀\x85\u2028\x07~", "---\n", "null"]), min_size=1
).map("".join)
trimmed = texts.map(str.strip).filter(bool)


@given(
    trimmed,
    st.lists(trimmed),
    st.dictionaries(st.sampled_from(["a", "1", "no", "키"]), texts),
    trimmed,
)
def test_any_text_survives_being_written_and_read(description, examples, metadata, body):
    content = {
        "description": description,
        "examples": tidy_lines(examples),
        "metadata": metadata,
        "body": body,
    }

    read = skillmd.read(skillmd.write(SkillVersion(name="a", **content)), source="")

    assert {key: read.content.get(key, []) for key in content} == content


@given(texts)
def test_any_frontmatter_is_read_or_refused_with_a_cause(text):
    try:
        assert skillmd.read(skill_md(more=f"x: {text}\n").encode(), source="").name == "refunds"
    except Unreadable as refusal:
        assert str(refusal)


class WindowsName(zipfile.ZipInfo):
    def _encodeFilenameFlags(self):
        return self.filename.encode("cp949"), self.flag_bits


@pytest.mark.parametrize(
    "name_for",
    [lambda n: WindowsName(n.replace("/", "\\")), lambda n: unicodedata.normalize("NFD", n)],
)
def test_zips_from_korean_windows_and_macos_keep_their_file_names(command, tmp_path, name_for):
    files = {
        "환불/SKILL.md": skill_md(),
        "환불/자료/약관.txt": "x",
        "__MACOSX/환불/._SKILL.md": "\0",
    }

    command(
        "import_skills", write_zip(tmp_path / "a.zip", {name_for(n): d for n, d in files.items()})
    )

    assert list(published().files) == ["자료/약관.txt"]


@pytest.mark.parametrize(
    "path", ["../x", "refunds/../../x", "/etc/x", "C:\\x", "refunds\\..\\..\\x"]
)
def test_an_archive_cannot_name_a_path_outside_itself(command, tmp_path, path):
    archive = write_zip(tmp_path / "a.zip", {"refunds/SKILL.md": skill_md(), path: "x"})

    with pytest.raises(CommandError, match="leads outside"):
        command("import_skills", archive)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ARCHIVE_BYTES", 10_000), ("MAX_ARCHIVE_FILES", 2)]
)
@pytest.mark.parametrize(
    "write", [write_tree, lambda root, files: write_zip(root / "a.zip", files)]
)
def test_a_bundle_at_the_limit_passes_and_one_past_it_does_not(
    command, tmp_path, settings, limit, value, write
):
    setattr(settings, limit, value)
    files = {"SKILL.md": skill_md(), "big": "0" * (10_000 - len(skill_md()))}
    assert "1 added" in command("import_skills", write(tmp_path, files))

    with pytest.raises(CommandError, match=limit):
        command("import_skills", write(tmp_path, files | {"more": "0"}))


def test_a_link_in_a_folder_is_not_followed(command, tmp_path):
    write_tree(tmp_path, {"skill/SKILL.md": skill_md(), "secret": "x"})
    (tmp_path / "skill/notes").symlink_to(tmp_path / "secret")

    assert "notes: links" in command("import_skills", tmp_path / "skill")
    assert published().files == {}


@pytest.mark.parametrize(
    "name", ["a.zip", "a.xlsx", "a.csv", "a.jsonl", "a.md", "a.pdf", "missing/"]
)
def test_a_file_that_is_not_what_it_claims_is_refused_by_name(command, tmp_path, name):
    if "." in name:
        (tmp_path / name).write_bytes(b"PK\x03\x04\xff\0 not really")

    with pytest.raises(CommandError, match=name.strip("/")):
        command("import_skills", tmp_path / name)


def test_json_lines_change_only_the_fields_that_they_have(command, import_md, tmp_path):
    import_md(skill_md(body="Keep me."))

    command(
        "import_skills", write_jsonl(tmp_path / "a.jsonl", [{"name": "refunds", "examples": ["a"]}])
    )

    assert (published().body, published().examples, published().number) == ("Keep me.", ["a"], 2)


def test_a_bad_json_line_is_named(command, tmp_path):
    rows = [CATALOGUE[0], {"name": "b", "examples": "one"}]

    with pytest.raises(CommandError, match=r"a.jsonl, line 2: .*examples"):
        command("import_skills", write_jsonl(tmp_path / "a.jsonl", rows))


def test_an_import_points_out_a_hook_that_does_not_run(command, tmp_path):
    hooks = {
        "sound": "def finalize(results, context):\n    return {}\n",
        "broken": "import requests",
    }
    for name, hook in hooks.items():
        write_tree(tmp_path / name, {"SKILL.md": skill_md(name), "scripts/hook.py": hook})

    printed = command("import_skills", tmp_path, "--dry-run")

    assert re.findall(r"(\w+)/SKILL.md: The hook does not run.*requests", printed) == ["broken"]
    assert printed.count("The hook") == 1


def test_an_import_points_out_that_an_unchanged_skill_is_retired(import_md):
    import_md(skill_md())
    registry.retire([Skill.objects.get().pk])

    assert "It is retired" in import_md(skill_md())


def test_a_dry_run_shows_the_change_and_writes_nothing(import_md):
    import_md(skill_md())

    assert "changed: refunds (body)" in import_md(skill_md(body="New"), "--dry-run")
    assert Skill.objects.get().body == "# Refunds"


def test_draft_leaves_what_is_published_and_the_same_file_can_then_be_published(import_md):
    import_md(skill_md())

    import_md(skill_md(body="New"), "--draft")
    assert (Skill.objects.get().body, published().body) == ("New", "# Refunds")

    import_md(skill_md(body="New"))
    assert published().body == "New"


def test_an_unpublished_edit_is_never_overwritten_unasked(import_md):
    import_md(skill_md())
    skill = Skill.objects.get()
    skill.body = "A curator's work"
    registry.save_drafts([skill], author="curator")

    assert "1 unchanged" in import_md(skill_md())
    with pytest.raises(CommandError, match="unpublished edit"):
        import_md(skill_md(body="New"))
    assert Skill.objects.get().body == "A curator's work"

    import_md(skill_md(body="New"), "--overwrite")
    assert Skill.objects.get().body == published().body == "New"


@pytest.fixture
def process():
    """The preprocessor as GenOS runs it: one file, outside our package."""
    path = ROOT / "skills/genos/preprocessor.py"
    assert not re.search(r"(from|import) (skills|django|access)", path.read_text())
    processor = runpy.run_path(str(path))["DocumentProcessor"]()
    return lambda file: asyncio.run(processor(None, str(file), chunk_size=1))


def test_the_genos_export_is_flat_and_its_preprocessor_embeds_the_examples(
    command, tmp_path, process
):
    command("import_skills", write_jsonl(tmp_path / "a.jsonl", CATALOGUE))

    command("export_skills", tmp_path / "genos.zip", "--genos")

    with zipfile.ZipFile(tmp_path / "genos.zip") as archive:
        assert archive.namelist() == ["lunch.md", "parking.md", "payslip.md"]
        [vector] = process(archive.extract("payslip.md", tmp_path))
    assert vector["text"].startswith(
        '월별 급여 명세서를 조회한다. 예: "이번 달 월급 얼마야", "급여'
    )
    assert (vector["skill_name"], vector["domain"]) == ("payslip", "payroll")
    assert vector["required_tools"] == ["card_billing_inquiry"]
    assert (vector["n_char"], vector["n_page"], vector["i_chunk_on_doc"]) == (
        len(vector["text"]),
        1,
        0,
    )
    age = timezone.now() - datetime.fromisoformat(vector["reg_date"])
    assert abs(age.total_seconds()) < 60


def test_the_genos_export_comes_back_unchanged(command, tmp_path):
    command("import_skills", ROOT / "demo/skills")
    command("export_skills", tmp_path / "genos.zip", "--genos")

    assert "189 unchanged" in command("import_skills", tmp_path / "genos.zip")


def test_the_preprocessor_takes_a_bom_and_a_version_that_looks_like_a_number(tmp_path, process):
    text = skill_md(more="metadata:\n  version: 1.0\n").replace("\n", "\r\n")

    [vector] = process(write_tree(tmp_path, {"a.md": text.encode("utf-8-sig")}) / "a.md")

    assert (vector["version"], vector["body"]) == ("1.0", "# Refunds")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", ""),
        ("a.txt", skill_md(more="metadata: {}\n")),
        ("a.md", skill_md()),
        ("a.md", skill_md(more="metadata: {}\n", body="")),
        ("a.md", skill_md(more="metadata: {n_page: 9}\n")),
    ],
)
def test_the_preprocessor_raises_on_what_is_no_skill(tmp_path, process, name, text):
    with pytest.raises(ValueError, match=name):
        process(write_tree(tmp_path, {name: text}) / name)


def test_whatever_lies_outside_the_skills_is_named(command, tmp_path):
    beside = ["questions.jsonl", "skills/gym/SKILL.md.txt", "web/a.js", "web/lib/b.js"]
    files = dict.fromkeys(beside, "x") | {"skills/refunds/SKILL.md": skill_md()}

    printed = command("import_skills", write_zip(tmp_path / "a.zip", files))

    unread = re.findall(r"(\S+): not in a skill's folder", printed)
    assert unread == ["questions.jsonl", "skills/gym/", "web/"]


def test_a_zip_with_no_skill_says_what_it_held(command, tmp_path):
    with pytest.raises(CommandError, match=r"No skill was found.*\nteam/skills.csv: .*not read"):
        command("import_skills", write_zip(tmp_path / "a.zip", {"team/skills.csv": "name"}))


def test_a_flat_file_whose_frontmatter_is_left_open_stops_the_import(command, tmp_path):
    files = {"refunds.md": skill_md(), "gym.md": "---\nname: gym\ndescription: Hours.\n# Gym"}

    with pytest.raises(CommandError, match=r"gym.md: .*between two '---' lines"):
        command("import_skills", write_zip(tmp_path / "a.zip", files))


@pytest.mark.parametrize(
    ("written", "metadata", "extra"),
    [
        ("domain: card\n", {"domain": "card"}, ""),
        ("sector: finance\nmetadata:\n  by: kim\n", {"sector": "finance", "by": "kim"}, ""),
        (
            "domain: finance\ncategory: card\nmetadata:\n  by: kim\n",
            {"sector": "finance", "domain": "card", "by": "kim"},
            "",
        ),
        ("domain: life\nmetadata:\n  domain: card\n", {"domain": "card"}, "domain: life\n"),
        ("domain: card\nhooks:\n  Stop: x\n", {"domain": "card"}, "hooks:\n  Stop: x\n"),
    ],
)
def test_filters_at_the_top_are_metadata_too(import_md, written, metadata, extra):
    import_md(skill_md(more=written))

    assert (published().metadata, published().extra_frontmatter) == (metadata, extra)
    assert "1 unchanged" in import_md(skillmd.write(published()))
