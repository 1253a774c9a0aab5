"""The ready-made groups."""

from fnmatch import fnmatchcase
from typing import Any

from django.apps import apps as installed
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import connection, transaction

from desk.models import Role

_READ_CONVERSATIONS = ["history.view_session", "history.view_turn", "history.view_upload"]
_READ_CUSTOMERS = ["access.view_enduser", "history.view_note", "mcpbridge.view_auditentry"]
_READ_SET_UP = ["skills.view_*", "agents.view_agent"]

# Only the last may touch staff, groups or keys, or choose where a model's prompts are sent.
ROLES = {
    "curator": [
        *_READ_CONVERSATIONS,
        *_READ_SET_UP,
        "skills.*",
        "desk.*_inboxitem",
        "agents.change_agent",
        "history.chat",  # to try drafts
    ],
    "operator": [
        *_READ_CONVERSATIONS,
        *_READ_CUSTOMERS,
        *_READ_SET_UP,
        "desk.view_inboxitem",
        "history.chat",
        "history.watch",
    ],
    "auditor": [
        *_READ_CONVERSATIONS,
        *_READ_CUSTOMERS,
        *_READ_SET_UP,
        "history.view_numbers",
        "history.export_turn",
        "history.view_disclosure",
        "access.view_*",
        "auth.view_user",
        "auth.view_group",
    ],
    "administrator": ["*"],
}


def keep_up_to_date(**kwargs: Any) -> None:
    """Apply what has changed in ROLES since last time, and leave a site's own changes alone."""
    if Role._meta.db_table not in connection.introspection.table_names():
        return  # Only some apps were migrated.
    for app in installed.get_app_configs():  # Those after this one have not had their turn yet.
        create_permissions(app, verbosity=0, apps=kwargs.get("apps", installed))
    rows = Permission.objects.values_list("content_type__app_label", "codename", "pk")
    known = {f"{app}.{codename}": pk for app, codename, pk in rows}
    with transaction.atomic():
        for name, patterns in ROLES.items():
            role = Role.objects.filter(name=name).first() or Role(
                name=name, group=Group.objects.get_or_create(name=name)[0]
            )
            wanted = {each for each in known if any(fnmatchcase(each, p) for p in patterns)}
            before = known.keys() & role.granted
            role.group.permissions.add(*(known[each] for each in wanted - before))
            role.group.permissions.remove(*(known[each] for each in before - wanted))
            role.granted = sorted(wanted)
            role.save()
