import re

import pytest
from django.contrib import admin
from django.forms.models import model_to_dict
from django.urls import reverse

from access.models import ApiKey, Client
from agents.models import Agent, ChatModel
from history.models import Turn
from tests.curating import values_in
from tests.scripted_model import calls, says
from tests.staffing import add_turn, in_role, texts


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
    form = model_to_dict(agent, exclude=["chat_model", "length_limit"])
    form |= {"prompt": "Be kind.", "name": "other"}

    staff.post(reverse("admin:agents_agent_change", args=[agent.pk]), form)

    assert Agent.objects.get(name="plain").prompt == "Be kind."
    assert staff.post(reverse("admin:agents_agent_delete", args=[agent.pk])).status_code == 403


def test_a_curator_cannot_choose_an_agents_model_or_unmask_its_numbers(db, staff):
    outside = ChatModel.objects.create(name="outside", base_url="http://model.invalid", model="m")
    agent, curator = Agent.objects.create(name="careful", masks_numbers=True), in_role("curator")
    form = model_to_dict(agent, exclude=["masks_numbers", "length_limit"])
    form |= {"prompt": "Be kind.", "chat_model": outside.pk}
    saved = Agent.objects.filter(pk=agent.pk).values_list("prompt", "chat_model", "masks_numbers")

    curator.post(reverse("admin:agents_agent_change", args=[agent.pk]), form)
    assert saved.get() == ("Be kind.", None, True)
    staff.post(reverse("admin:agents_agent_change", args=[agent.pk]), form)
    assert saved.get() == ("Be kind.", outside.pk, False)

    step = reverse("admin:agents_agent_step", args=[agent.pk])
    assert "Make a key" in staff.get(step).text and "Make a key" not in curator.get(step).text


def test_saving_an_agent_keeps_a_tool_that_is_away(db, staff):
    agent = Agent.objects.create(name="sales", tools=["crm_lookup"])
    page = reverse("admin:agents_agent_change", args=[agent.pk])

    staff.post(page, values_in(staff.get(page), "#agent_form") | {"prompt": "Be kind."})

    agent.refresh_from_db()
    assert (agent.prompt, agent.tools) == ("Be kind.", ["crm_lookup"])


def test_who_may_only_view_a_row_reads_its_lists_as_lines(db):
    agent = Agent.objects.create(name="critic", tools=["search", "open"], criteria=["짧게", "<b>"])
    client = Client.objects.create(name="shop", mcp_tools=["search_skills"])
    key = ApiKey.objects.create(client=client, scopes=["chat", "mcp"])
    auditor = in_role("auditor")

    def values(row):
        page = f"admin:{row._meta.app_label}_{row._meta.model_name}_change"
        return texts(auditor.get(reverse(page, args=[row.pk])), ".readonly")

    assert {"search open", "짧게 <b>"} <= set(values(agent))
    assert "search_skills" in values(client) and "chat mcp" in values(key)


@pytest.mark.parametrize(
    "extra_body",
    ['{"a": NaN}', r'{"a": "\u0000"}', r'{"a": "\ud800"}', "[" * 5000],
    ids=lambda text: text[:20],
)
def test_json_that_cannot_be_stored_is_refused_on_its_field(db, staff, extra_body):
    form = {"name": "m", "base_url": "http://vllm:8000/v1", "context_length": 8000, "max_tokens": 9}
    page = reverse("admin:agents_chatmodel_add")

    assert "valid JSON" in staff.post(page, form | {"extra_body": extra_body}).text
    staff.post(page, form | {"extra_body": '{"top_p": 0.5, "stop": ["끝"]}'})
    assert ChatModel.objects.get(name="m").extra_body == {"top_p": 0.5, "stop": ["끝"]}


def test_a_nul_is_refused_in_a_list_of_lines_a_filter_and_an_address(db, staff):
    form = {"name": "shop", "mcp_tools": "a\0b"}

    assert "Null characters" in staff.post(reverse("admin:access_client_add"), form).text
    for query in ["skill/?origin=%00", "skill/?domain=%00", "savedquestion/?origin=%00"]:
        assert staff.get(f"/admin/skills/{query}").status_code == 400
    for address in ["/admin/skills/skill/named/a%00/", "/admin/r/1/%00/"]:
        assert "NUL" in staff.get(address).json()["detail"]


def test_a_made_up_id_is_refused_in_an_action_and_an_autocomplete_field(db, staff):
    ticked = {"action": "delete_selected", "_selected_action": "x"}
    for page in ["history/session", "access/enduser", "access/apikey", "auth/user"]:
        assert staff.post(f"/admin/{page}/", ticked).status_code == 400
    assert staff.post(reverse("admin:agents_agent_add"), {"skills": "x"}).status_code == 400


def test_an_autocomplete_term_with_a_nul_finds_nothing(db, staff):
    Client.objects.create(name="shop")
    field = {"app_label": "access", "model_name": "apikey", "field_name": "client"}

    assert staff.get("/admin/autocomplete/", field | {"term": "shop\0"}).json()["results"] == []


def test_a_client_with_history_is_kept_without_listing_it(db, staff):
    used = add_turn("질문", session="its-session", user="its-user").session.client
    unused = Client.objects.create(name="unused")

    kept, gone = (
        staff.post(reverse("admin:access_client_delete", args=[client.pk]), {"post": "yes"})
        for client in (used, unused)
    )

    assert "sessions" in kept.context["protected"] and "its-session" not in kept.text
    assert gone.status_code == 302
    assert list(Client.objects.filter(pk__in=[used.pk, unused.pk])) == [used]


def test_a_rows_name_keeps_its_case_in_the_heading(db, staff):
    session = add_turn("hello", session="aB-1").session_id

    page = staff.get(reverse("admin:history_session_change", args=[session]))

    assert texts(page, "h1 a") == ["Conversations", "Sessions", "aB-1"]


def test_the_inbox_and_a_turn_fit_a_phone(bare, staff, page, chat_id):
    bare.ask("내 젤리 몇 개 남았어?", chatId=chat_id)
    turn = Turn.objects.get(session__external_id=chat_id)
    bare.http.post(f"/api/sessions/{chat_id}/turns/{turn.pk}/rating/", json={"score": -1})
    tab = page(bare, staff, viewport={"width": 360, "height": 700})

    for address in ["desk/inboxitem/", f"desk/inboxitem/{turn.pk}/", f"history/turn/{turn.pk}/"]:
        tab.goto(f"/admin/{address}")
        assert "jelly_balance_inquiry" in tab.content()
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
    turn.session.delete()
