"""django-unfold's settings. This is read with Django's, before any app has loaded."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

# The sidebar's order. Apps and models that are not named follow those that are.
APPS = ["desk", "skills", "history", "agents", "mcpbridge", "access", "auth"]
ICONS = {
    "desk_inboxitem_changelist": "inbox",
    "skills_skill_changelist": "school",
    "skills_skill_try": "science",
    "skills_savedquestion_changelist": "checklist",
    "skills_skill_confusion": "compare_arrows",
    "skills_skillversion_changelist": "history",
    "skills_catalogue_changelist": "tune",
    "history_session_changelist": "forum",
    "history_turn_changelist": "chat",
    "history_upload_changelist": "attach_file",
    "history_note_changelist": "sticky_note_2",
    "history_disclosure_changelist": "policy",
    "agents_agent_changelist": "smart_toy",
    "agents_chatmodel_changelist": "neurology",
    "agents_intranethost_changelist": "lan",
    "mcpbridge_mcpserver_changelist": "dns",
    "mcpbridge_try_tool": "build",
    "mcpbridge_auditentry_changelist": "receipt_long",
    "access_client_changelist": "apartment",
    "access_enduser_changelist": "badge",
    "access_apikey_changelist": "key",
    "auth_user_changelist": "person",
    "auth_group_changelist": "group",
}
# Pages that are no model's list: their title, and the permissions of which one is needed.
PAGES = {
    "skills_skill_try": (_("Try it"), ["skills.view_skill", "skills.change_skill"]),
    "skills_skill_confusion": (_("Confused skills"), ["skills.view_skill", "skills.change_skill"]),
    "mcpbridge_try_tool": (_("Try a tool"), ["mcpbridge.try_tools"]),
}
BESIDE_THE_ADMIN = {
    "history.chat": {"title": _("Chat"), "link": "/", "icon": "chat_bubble"},
    "history.watch": {"title": _("Live view"), "link": "/live/", "icon": "sensors"},
}


def _place(name: str, order: list[str]) -> int:
    return order.index(name) if name in order else len(order)


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    home: dict[str, Any] = {
        "title": _("Front page"),
        "link": reverse("admin:index"),
        "icon": "home",
    }
    beside = [page for needed, page in BESIDE_THE_ADMIN.items() if request.user.has_perm(needed)]
    top = [home]
    groups: list[dict[str, Any]] = [{"items": top}]
    for app in sorted(admin.site.get_app_list(request), key=lambda a: _place(a["app_label"], APPS)):
        titles = {
            f"{app['app_label']}_{model['object_name'].lower()}_changelist": model["name"]
            for model in app["models"]
            if model["admin_url"]
        }
        for name, (title, permissions) in PAGES.items():
            if name.startswith(f"{app['app_label']}_") and any(
                map(request.user.has_perm, permissions)
            ):
                titles[name] = title
        items = [
            {
                "title": titles[name],
                "link": reverse(f"admin:{name}"),
                "icon": ICONS.get(name, "list"),
            }
            for name in sorted(titles, key=lambda name: _place(name, list(ICONS)))
        ]
        if app["app_label"] == "desk":
            top += items
        else:
            groups.append({"title": app["name"], "items": items})
    top += map(dict, beside)
    # A page's address begins with its list's, and unfold would light both.
    links = [item for group in groups for item in group["items"]]
    here = max(
        (i["link"] for i in links if request.path.startswith(i["link"])), key=len, default=""
    )
    for item in links:
        item["active"] = item["link"] == here
    home["active"] = request.path == home["link"]
    return groups


UNFOLD = {
    "SITE_TITLE": "skilldesk",
    "SITE_HEADER": "skilldesk",
    "SITE_SYMBOL": "support_agent",
    "SITE_FAVICONS": [{"rel": "icon", "href": "data:,"}],
    "STYLES": [
        lambda request: static("desk/admin.css"),
        lambda request: static("desk/records.css"),
    ],
    "DASHBOARD_CALLBACK": "desk.front.page.fill",
    "SIDEBAR": {"navigation": sidebar},
    "SHOW_LANGUAGES": True,
    "LANGUAGES": {"action": "/i18n/setlang/"},
}
