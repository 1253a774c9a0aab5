from django.contrib import admin
from django.urls import reverse
from unfold.admin import ModelAdmin

pytest_plugins = ["tests.browser"]


def test_every_model_has_the_theme():
    plain = [each for each in admin.site._registry.values() if not isinstance(each, ModelAdmin)]

    assert plain == []


def test_pages_load_with_no_error_and_from_no_other_host(bare, staff, page):
    tab = page(bare, staff)

    for name in ["index", "agents_agent_add", "auth_group_add", "mcpbridge_try_tool"]:
        assert tab.goto(reverse(f"admin:{name}")).ok
