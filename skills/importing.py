"""An import is planned in full before anything is written, and then written all or not at all."""

from dataclasses import dataclass, field
from typing import Literal

from django.db import transaction
from django.utils.translation import gettext as _

from access.errors import Refusal
from skills import registry
from skills.changes import batches
from skills.checks import problems_with, warnings_about
from skills.formats.incoming import Conflict, Incoming, Reading
from skills.formats.text import Unreadable
from skills.models import CONTENT_FIELDS, Blob, Skill


@dataclass
class Change:
    action: Literal["added", "changed", "unchanged"]
    skill: Skill
    incoming: Incoming
    publish: bool = False
    fields: list[str] = field(default_factory=list)


@dataclass
class Plan:
    changes: list[Change]
    errors: list[str]
    notes: list[str]

    def count(self, action: str) -> int:
        return sum(change.action == action for change in self.changes)


def plan_import(reading: Reading, *, draft: bool = False, overwrite: bool = False) -> Plan:
    plan = Plan([], reading.errors, reading.notes)
    stored: dict[str, Skill] = {}
    for batch in batches([incoming.name for incoming in reading.skills]):
        stored |= Skill.objects.select_related("published").in_bulk(batch, field_name="name")

    sources: dict[str, str] = {}
    for incoming in reading.skills:
        with reading.at(incoming.source):
            skill = stored.get(incoming.name) or Skill(name=incoming.name)
            if (first := sources.setdefault(skill.name, incoming.source)) != incoming.source:
                message = _("The name %(name)s is also used by %(source)s.")
                raise Unreadable(message % {"name": skill.name, "source": first})
            plan.changes.append(_plan_change(incoming, skill, draft=draft, overwrite=overwrite))
    if not (reading.skills or reading.questions or reading.errors):
        plan.errors.append(_("No skill was found in it."))
    return plan


def _plan_change(incoming: Incoming, skill: Skill, *, draft: bool, overwrite: bool) -> Change:
    current = (skill.published or skill).content()
    try:
        content = incoming.applied_to(current)
    except Conflict as conflict:
        raise Unreadable(str(conflict)) from None
    fields = [name for name in CONTENT_FIELDS if content[name] != current[name]]
    is_drafted = bool(skill.pk) and content == skill.content()
    if (skill.published and not fields) or (draft and is_drafted):
        return Change("unchanged", skill, incoming)

    if problems := problems_with(content, publishing=not draft):
        raise Unreadable(" ".join(problems.values()))
    if skill.pk and skill.has_unpublished_edit and not (is_drafted or overwrite):
        message = _("%(name)s has an unpublished edit. Publish it first, or ask to overwrite it.")
        raise Unreadable(message % {"name": skill.name})
    incoming.warnings += warnings_about(content)
    if skill.retired_at:
        incoming.warnings.append(_("It is retired, and stays so until it is brought back."))
    skill.set_content(content)
    if skill.pk:
        return Change("changed", skill, incoming, publish=not draft, fields=fields)
    return Change("added", skill, incoming, publish=not draft)


def apply_import(plan: Plan, *, author: str, origin: str = "") -> None:
    if plan.errors:
        raise Refusal("\n".join(plan.errors))
    changes = [change for change in plan.changes if change.action != "unchanged"]
    for change in changes:
        change.skill.origin = change.skill.origin or origin
    blobs = {key: data for change in changes for key, data in change.incoming.blobs.items()}
    with transaction.atomic():
        registry.save_drafts([change.skill for change in changes], author=author)
        rows = (Blob(digest=digest, data=data) for digest, data in blobs.items())
        Blob.objects.bulk_create(rows, batch_size=100, ignore_conflicts=True)
        registry.publish([change.skill.pk for change in changes if change.publish], author=author)
