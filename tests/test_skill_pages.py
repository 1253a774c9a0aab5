"""The curator's pages in a browser, on a real server."""

from playwright.sync_api import expect

from skills.models import Skill
from tests.curating import url
from tests.site import eventually


def test_a_curator_writes_checks_publishes_and_rolls_back(web, bare, staff, page):
    """Another process answers, so on the production set-up the edit passes through the worker."""
    tab, name = page(web, staff), "parking_in_a_browser"
    tab.goto(url("add", examples="주차장 어디예요\n젤리 몇 개 있어?"))
    expect(tab.locator("[data-feedback=examples]")).to_contain_text("jelly_balance_inquiry")
    tab.fill("#id_name", name)
    with tab.expect_response("**/prepare/"):
        tab.fill("#id_description", "본사 주차장 위치와 요금을 안내한다.")
    tab.fill("#id_examples", "주차장 어디예요\n주차 요금 얼마예요")
    tab.fill("#id_body", "**지하**로 안내한다.")
    tab.get_by_role("button", name="Preview").click()
    expect(tab.locator(".markdown strong")).to_have_text("지하")
    expect(tab.locator("[data-feedback=examples] .notice")).to_have_count(0)
    for tool in ("jelly_level_inquiry", "jelly_balance_inquiry"):
        tab.locator(".select2-search__field").press_sequentially(tool)
        tab.keyboard.press("Enter")
    tab.fill("#id_replies", "success: 지하 ")
    tab.get_by_role("button", name="{special}").click()
    tab.keyboard.type("층입니다.")
    tab.get_by_text("Bundled files").click()
    files = [{"name": n, "mimeType": "text/plain", "buffer": b"x"} for n in ("a.txt", "b.txt")]
    tab.set_input_files("#id_uploads", files)
    tab.get_by_role("button", name="Check and publish").click()
    tab.get_by_role("button", name="Publish").click()
    eventually(lambda: bare.ask("주차장이 어디죠").text == "지하 2층입니다.")
    first = Skill.objects.get(name=name).published
    assert first.required_tools == ["jelly_level_inquiry", "jelly_balance_inquiry"]
    assert sorted(first.files) == ["a.txt", "b.txt"]

    tab.fill("#id_replies", "success: 정문 옆입니다.")
    tab.get_by_role("button", name="Check and publish").click()
    tab.get_by_role("button", name="Publish").click()
    eventually(lambda: bare.ask("주차장이 어디죠").text == "정문 옆입니다.")

    tab.get_by_role("button", name="Restore").click()
    eventually(lambda: bare.ask("주차장이 어디죠").text == "지하 2층입니다.")


def test_the_bar_with_the_decision_is_dark_only_in_the_dark_theme(bare, staff, page):
    light, dark = (page(bare, staff, color_scheme=scheme) for scheme in ("light", "dark"))

    for tab in (light, dark):
        tab.goto(url("review", "retire", ids=Skill.objects.live().first().pk))

    expect(light.locator(".decision")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(dark.locator(".decision")).not_to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_sheet_is_mapped_checked_and_imported_with_the_file_chosen_once(bare, staff, page):
    sheet = "업무명,하는 일\nimported_in_a_browser,사물함 배정\n".encode("cp949")
    bare.http.post(
        "/api/skills/import/", files={"file": ("q.csv", "질문,스킬\n사물함 배정,\n".encode())}
    ).raise_for_status()
    tab = page(bare, staff)
    tab.goto(url("import"))

    tab.set_input_files("#id_file", {"name": "a.csv", "mimeType": "text/csv", "buffer": sheet})
    for header, column in {"업무명": "name", "하는 일": "description"}.items():
        with tab.expect_response("**/import/"):
            tab.get_by_label(header).select_option(column)
        expect(tab.locator(".working")).to_be_hidden(timeout=15_000)
    expect(tab.get_by_text("1 question that should have none")).to_be_visible()
    tab.get_by_label("Save as drafts").check()
    expect(tab.get_by_text("routing stays the same")).to_be_visible()
    tab.get_by_label("Save as drafts").uncheck()
    tab.get_by_label("I have read what breaks").check()
    tab.get_by_role("button", name="Import skills").click()

    expect(tab.get_by_text("Imported.")).to_be_visible(timeout=15_000)
    assert Skill.objects.get(name="imported_in_a_browser").published.description == "사물함 배정"
