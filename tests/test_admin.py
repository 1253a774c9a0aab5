import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission, User
from django.forms.models import model_to_dict
from django.test import Client as Browser
from django.urls import reverse

from access.models import ApiKey, Client
from agents.models import Agent, ChatModel
from history.models import Turn
from skills import registry
from skills.models import Skill
from tests.scripted_model import calls, says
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


@pytest.mark.parametrize("language", ["en", "ko"])
def test_every_list_and_form_opens(bare, staff, language):
    bare.ask("내 젤리 몇 개 남았어?")
    staff.defaults["HTTP_ACCEPT_LANGUAGE"] = language

    for model in admin.site._registry:
        page = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert staff.get(reverse(f"{page}_changelist"), {"q": "x"}, follow=True).status_code == 200
        assert staff.get(reverse(f"{page}_add")).status_code in (200, 403)
        if row := model.objects.last():
            assert staff.get(reverse(f"{page}_change", args=[row.pk])).status_code == 200


def test_a_turn_shows_with_what_the_model_saw_and_text_stays_text(web, model, staff, chat_id):
    model.script(calls("jelly_balance_inquiry"), says("<img src=x> 14개"))
    web.ask("내 젤리 몇 개 남았어? <script>alert(1)</script>", chatId=chat_id)
    turn = Turn.objects.get(session__external_id=chat_id)

    listing = staff.get(reverse("admin:history_session_changelist"), {"q": chat_id}).text
    session = staff.get(reverse("admin:history_session_change", args=[turn.session_id])).text
    steps = staff.get(reverse("admin:history_turn_change", args=[turn.pk])).text

    assert f"/history/session/{turn.session_id}/change/" in listing
    assert "&lt;img src=x&gt; 14개" in session
    assert "You are a customer service assistant" in steps
    assert "&quot;total&quot;: 14" in steps
    assert "<script>alert" not in session + steps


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


def test_a_new_key_is_shown_once_and_stored_hashed(bare, staff, chat_id):
    form = {"client": Client.objects.create(name=chat_id).pk, "scopes": ["chat"]}

    secret = re.search(r"sd_[\w-]{40,}", staff.post(reverse("admin:access_apikey_add"), form).text)[
        0
    ]

    key = ApiKey.objects.get(client__name=chat_id)
    assert bare.ask("hello", key=secret).status == 200
    assert secret not in str(vars(key))
    assert secret not in staff.get(reverse("admin:access_apikey_change", args=[key.pk])).text


def test_a_models_key_is_encrypted_kept_on_edit_and_dropped_with_a_new_url(db, staff):
    form = {"name": "m", "base_url": "http://vllm:8000/v1", "context_length": 8000, "max_tokens": 9}
    staff.post(reverse("admin:agents_chatmodel_add"), form | {"api_key": "sk-very-secret"})
    row = ChatModel.objects.filter(name="m")
    page = reverse("admin:agents_chatmodel_change", args=[row.get().pk])
    assert "sk-very-secret" not in str(row.values()[0]) + staff.get(page).text

    staff.post(page, form | {"max_tokens": 10})
    assert (row.get().max_tokens, row.get().endpoint().api_key) == (10, "sk-very-secret")

    staff.post(page, form | {"base_url": "http://elsewhere/v1"})
    assert row.get().endpoint().api_key == ""


def test_a_built_in_agent_can_be_edited_but_not_deleted(db, staff):
    agent = Agent.objects.get(name="plain")
    form = model_to_dict(agent, exclude=["chat_model"]) | {"prompt": "Be kind.", "name": "other"}

    staff.post(reverse("admin:agents_agent_change", args=[agent.pk]), form)

    assert Agent.objects.get(name="plain").prompt == "Be kind."
    assert staff.post(reverse("admin:agents_agent_delete", args=[agent.pk])).status_code == 403
