"""Who may open what, and what happens to those who guess passwords."""

import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, reverse

from access.keys import create_key
from agents.models import Agent, ChatModel, IntranetHost
from desk import roles
from desk.models import FailedLogins
from history import uploads
from history.models import Disclosure, Note
from mcpbridge.models import AuditEntry, McpServer
from skills import registry
from skills.models import Catalogue, SavedQuestion, Skill
from tests.staffing import add_turn, in_role, select

# Pages of one's own, and those that show only what their reader may open anyway.
FOR_ALL_STAFF = r"index|login|logout|password_change.*|jsi18n|search|app_list|view_on_site"
READ = "(changelist|change|history)"
CONVERSATIONS = f"history_(session|turn|upload)_{READ}"
CUSTOMERS = f"(access_enduser|history_note|mcpbridge_auditentry)_{READ}"
SET_UP = (
    f"skills_[a-z]+_{READ}|skills_skill_(try|confusion|named|file|template)"
    f"|agents_agent_({READ}|step)"
)
MAY_OPEN = {
    None: "",
    "curator": f"{CONVERSATIONS}|{SET_UP}|skills_.*|desk_.*",
    "operator": f"{CONVERSATIONS}|{CUSTOMERS}|{SET_UP}|desk_inboxitem_(changelist|change)",
    "auditor": (
        f"{CONVERSATIONS}|{CUSTOMERS}|{SET_UP}|history_.*_(export|file)"
        f"|(history_disclosure|access_[a-z]+|auth_[a-z]+)_{READ}"
    ),
    "administrator": ".*",
}
FOR_NOBODY = (
    "(history_[a-z]+|access_enduser|mcpbridge_auditentry|desk_inboxitem"
    "|skills_(skillversion|catalogue))_add"
    "|(history_(turn|upload|disclosure)|mcpbridge_auditentry|agents_agent"
    "|skills_(skill|skillversion|catalogue))_delete"
)


def named_patterns(patterns):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from named_patterns(pattern.url_patterns)
        elif pattern.name:
            yield pattern
        else:  # Django's redirect to a change page, and its catch-all
            assert str(pattern.pattern) in ("<path:object_id>/", "(?P<url>.*)$")


def admin_urls(rows):
    """Every URL that the admin has, with a real row wherever it takes one."""
    for pattern in named_patterns(admin.site.get_urls()):
        pk = next((row.pk for prefix, row in rows.items() if pattern.name.startswith(prefix)), 1)
        kind = "csv" if pattern.name.startswith("history") else "publish"
        known = {"app_label": "skills", "kind": kind, "name": "parking", "number": 1}
        values = {name: known.get(name, pk) for name in pattern.pattern.regex.groupindex}
        yield pattern.name, reverse(f"admin:{pattern.name}", kwargs=values)


@pytest.fixture
def rows(no_history, empty):
    registry.save_drafts([skill := Skill(name="parking", description="주차")], author="test")
    registry.publish([skill.pk], author="test")
    turn = add_turn("q", user="u", status="failed")
    uploads.keep(turn.session_id, [uploads.File.of_text("a", "a")])
    Note.objects.create(user=turn.session.user, text="a")
    Disclosure.objects.create(kind="view", model="history.turn", unmasked=True)
    AuditEntry.objects.create(tool="t", client=turn.session.client, source="chat")
    McpServer.objects.create(name="walked", url="http://mcp.invalid", enabled=False)
    ChatModel.objects.create(name="walked"), IntranetHost.objects.create(name="walked")
    SavedQuestion.objects.create(text="walked"), Catalogue.load()
    create_key(client_name="walked", scopes=["chat"]), User.objects.create_user("walked")
    latest = {model: model.objects.order_by("pk").last() for model in admin.site._registry}
    latest[Agent] = Agent.objects.get(name="plain")
    return {f"{m._meta.app_label}_{m._meta.model_name}_": row or turn for m, row in latest.items()}


@pytest.mark.parametrize("role", MAY_OPEN)
def test_each_role_opens_its_own_pages_and_no_others(rows, role):
    browser, stranger, wrong = in_role(*filter(None, [role])), Client(), []
    urls = list(admin_urls(rows))
    assert len(urls) > 100

    for name, url in urls:
        if re.fullmatch(FOR_ALL_STAFF, name):
            continue
        assert stranger.get(url).url.startswith("/admin/login/"), name
        is_allowed = re.fullmatch(MAY_OPEN[role], name) and not re.fullmatch(FOR_NOBODY, name)
        status = browser.get(url).status_code
        if name == "autocomplete":
            is_right = status == 403  # Without a field. With one, it asks that model's admin.
        elif is_allowed:
            is_right = status in (200, 302, 404, 405)
        else:
            is_right = {status, browser.post(url).status_code} - {405} == {403}
        wrong += [] if is_right else [(name, status)]

    assert wrong == []


def test_the_sidebar_offers_what_the_role_may_open(db):
    def links(role):
        return {a["href"] for a in select(in_role(role).get("/admin/"), "#nav-sidebar-apps a")}

    assert {"/admin/", "/", "/live/"} <= links("operator")
    assert {"/", "/admin/desk/inboxitem/"} <= links("curator") and "/live/" not in links("curator")
    assert not {"/", "/admin/desk/inboxitem/"} & links("auditor")


def test_migrate_updates_roles_and_keeps_a_sites_own_changes(db, monkeypatch):
    group = Group.objects.get(name="operator")
    group.permissions.add(Permission.objects.get(codename="export_turn"))
    group.permissions.remove(Permission.objects.get(codename="view_note"))
    Group.objects.filter(pk=group.pk).update(name="상담원")
    newer = {*roles.ROLES["operator"], "history.view_disclosure"} - {"history.watch"}
    monkeypatch.setitem(roles.ROLES, "operator", newer)

    call_command("migrate", verbosity=0)

    held = set(group.permissions.values_list("codename", flat=True))
    assert {"export_turn", "view_disclosure", "chat"} <= held and not {"view_note", "watch"} & held
    assert not Group.objects.filter(name="operator").exists()


def test_nobody_grants_or_takes_over_more_than_they_have(db):
    manager, administrator = in_role("curator"), in_role("administrator")
    manager.user.user_permissions.set(Permission.objects.filter(content_type__app_label="auth"))
    root, groups = (
        User.objects.create_superuser("root"),
        dict(Group.objects.values_list("name", "pk")),
    )
    numbers = Permission.objects.get(codename="view_numbers").pk

    def edit_self(browser, **fields):
        form = {"username": browser.user.username, "is_staff": "on", "is_active": "on"}
        form |= {"date_joined_0": "2026-01-01", "date_joined_1": "00:00", **fields}
        return browser.post(f"/admin/auth/user/{browser.user.pk}/change/", form)

    assert edit_self(manager, groups=groups["administrator"]).context["errors"]
    assert edit_self(manager, user_permissions=numbers).context["errors"]
    wider = {"name": "curator", "permissions": numbers}
    assert manager.post(f"/admin/auth/group/{groups['curator']}/change/", wider).context["errors"]
    assert manager.post(f"/admin/auth/group/{groups['auditor']}/change/").status_code == 403
    assert manager.get(f"/admin/auth/user/{administrator.user.pk}/password/").status_code == 403
    assert administrator.get(f"/admin/auth/user/{root.pk}/password/").status_code == 403
    raised = edit_self(administrator, is_superuser="on", groups=groups["administrator"])
    assert raised.status_code == 302
    assert not User.objects.get(pk=administrator.user.pk).is_superuser


def test_a_colleague_is_added_with_a_role_in_one_step(db):
    form = {"username": "new", "password1": "long-enough-7", "password2": "long-enough-7"}
    form["groups"] = Group.objects.get(name="curator").pk

    in_role("administrator").post("/admin/auth/user/add/", form)

    (browser := Client()).post("/admin/login/", {"username": "new", "password": "long-enough-7"})
    assert browser.get("/admin/desk/inboxitem/").status_code == 200


def log_in(browser, password, address="127.0.0.1"):
    form = {"username": "boss", "password": password}
    response = browser.post("/admin/login/", form, REMOTE_ADDR=address)
    if response.status_code == 302:
        browser.post("/admin/logout/")
        return "in"
    return response.context["form"].errors.as_data()["__all__"][0].code


def let_pass(seconds):
    FailedLogins.objects.update(last_at=F("last_at") - timedelta(seconds=seconds))


def test_failed_logins_are_slowed_without_locking_the_owner_out(db):
    User.objects.create_superuser("boss", password="right")
    owner, stranger = Client(), Client()
    assert log_in(owner, "right") == "in"

    assert [log_in(stranger, "wrong") for _ in range(6)] == ["invalid_login"] * 5 + ["slowed"]
    assert log_in(stranger, "right") == "slowed"
    assert log_in(owner, "right") == "in"
    for _ in range(12):
        let_pass(600)
        assert [log_in(stranger, "wrong") for _ in range(2)] == ["invalid_login", "slowed"]
    assert log_in(Client(), "right", "192.0.2.1") == "in"


def test_guesses_from_many_addresses_are_slowed_too(db):
    User.objects.create_superuser("boss", password="right")
    strangers = Client()

    outcomes = [log_in(strangers, "wrong", f"192.0.2.{n}") for n in range(31)]

    assert outcomes == ["invalid_login"] * 30 + ["slowed"]
    let_pass(30)
    assert log_in(Client(), "right") == "in"
