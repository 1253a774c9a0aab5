import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client as Browser
from django.urls import reverse

from skills import registry
from skills.models import Skill
from tests.site import eventually

NEW_SKILL = {
    "name": "parking_guide",
    "description": "본사 주차장 위치와 요금을 안내한다.",
    "examples": "주차장 어디예요\r\n\r\n주차 요금 얼마예요\r\n",
    "replies": "success: 지하 2층입니다.",
    "metadata": "{}",
}


def add_skill(browser, **fields):
    return browser.post(reverse("admin:skills_skill_add"), NEW_SKILL | fields)


def edit_skill(browser, skill, **fields):
    form = NEW_SKILL | {"name": skill.name, "seen_revision": skill.revision} | fields
    return browser.post(reverse("admin:skills_skill_change", args=[skill.pk]), form)


def test_saving_a_skill_indexes_it_for_every_web_process(web, bare, staff, model):
    """On the production set-up the task goes through Redis to the worker."""
    name = "parking_through_the_admin"
    with web.logged_in(staff) as browser:
        assert browser.post("/admin/skills/skill/add/", data=NEW_SKILL | {"name": name}).is_redirect
        eventually(lambda: bare.ask("주차장이 어디죠").text == "지하 2층입니다.", seconds=5)

        skill = Skill.objects.get(name=name)
        edit = {"name": name, "seen_revision": skill.revision, "examples": "자전거 보관소 어디예요"}
        edit["replies"] = "success: 정문 옆입니다."
        browser.post(f"/admin/skills/skill/{skill.pk}/change/", data=NEW_SKILL | edit)
        eventually(lambda: bare.ask("자전거 보관소가 어디죠").text == "정문 옆입니다.", seconds=5)


def test_a_draft_is_saved_without_touching_what_is_published(empty, staff):
    add_skill(staff)
    skill = Skill.objects.get()
    assert skill.published.examples == ["주차장 어디예요", "주차 요금 얼마예요"]

    edit_skill(staff, skill, body="new", _draft="1")

    skill.refresh_from_db()
    assert (skill.body, skill.published.body) == ("new", "")


def test_someone_who_may_not_publish_only_saves_drafts(empty):
    writer = User.objects.create_user("writer", is_staff=True)
    writer.user_permissions.set(
        Permission.objects.filter(codename__in=["add_skill", "change_skill"])
    )
    browser = Browser()
    browser.force_login(writer)

    add_skill(browser)
    skill = Skill.objects.get()
    action = {"action": "publish", "_selected_action": skill.pk}
    browser.post(reverse("admin:skills_skill_changelist"), action)

    assert Skill.objects.get().published is None

    registry.publish([skill.pk], author="lead")
    edit_skill(browser, Skill.objects.get(), name="renamed", body="a draft")
    renaming = browser.patch(f"/api/skills/{skill.name}/", {"name": "x"}, "application/json")
    assert (renaming.status_code, Skill.objects.get().name) == (403, skill.name)
    assert Skill.objects.get().body == "a draft"


def test_two_curators_cannot_overwrite_each_other(empty, staff):
    add_skill(staff)
    as_both_opened_it = Skill.objects.get()
    edit_skill(staff, as_both_opened_it, body="first")

    response = edit_skill(staff, as_both_opened_it, body="second")

    assert "Someone else has changed" in response.text
    assert Skill.objects.get().body == "first"


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": "Bad Name"},
        {"description": ""},
        {"required_tools": "no_such_tool"},
        {"metadata": "[1]"},
        {"metadata": '{"a": {"b": 1}}'},
        {"examples": "a\0b"},
    ],
)
def test_a_problem_shows_on_its_field(empty, staff, wrong):
    response = add_skill(staff, **wrong)

    assert response.context["adminform"].form.errors.keys() == wrong.keys()
    assert not Skill.objects.exists()
