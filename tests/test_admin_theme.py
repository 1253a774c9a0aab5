from django.contrib import admin
from django.urls import reverse
from unfold.admin import ModelAdmin

from tests.curating import someone_who_may, text_of


def test_every_model_has_the_theme():
    plain = [each for each in admin.site._registry.values() if not isinstance(each, ModelAdmin)]

    assert plain == []


def test_pages_load_with_no_error_and_from_no_other_host(bare, staff, page):
    tab = page(bare, staff)

    for name in ["index", "agents_agent_add", "auth_group_add", "mcpbridge_try_tool"]:
        assert tab.goto(reverse(f"admin:{name}")).ok


def test_the_sidebar_offers_only_what_someone_may_open(db):
    front = someone_who_may("view_skill").get(reverse("admin:index"))

    assert text_of(front, "#nav-sidebar-apps a span:not(.material-symbols-outlined)") == (
        "Front page Skills Try it Confused skills"
    )
