"""An import is planned in full before anything is written, and then written all or not at all."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import transaction
from django.utils.translation import gettext as _

from access.errors import Refusal
from access.text import decode
from skills import registry
from skills.advice import why_hook_cannot_load
from skills.batches import batches
from skills.checks import problems_with, question_problem, tidied, warnings_about
from skills.formats.errors import Unreadable
from skills.formats.incoming import Incoming, IncomingQuestion, Reading
from skills.formats.sheet import installation
from skills.hooks import script
from skills.models import CONTENT_FIELDS, SavedQuestion, Skill
from skills.tools import all_tools


@dataclass
class Change:
    action: Literal["added", "changed", "unchanged"]
    skill: Skill
    incoming: Incoming
    publish: bool = False
    fields: list[str] = field(default_factory=list)


@dataclass
class Plan:
    errors: list[str]
    notes: list[str]
    changes: list[Change] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)  # new or changed: text -> skill name
    missing: list[str] = field(default_factory=list)

    @property
    def blobs(self) -> dict[str, bytes]:
        written = (change.incoming for change in self.changes if change.action != "unchanged")
        return {digest: data for each in written for digest, data in each.blobs.items()}

    def summary(self) -> dict[str, Any]:
        """The report that every interface shows."""
        actions = Counter(change.action for change in self.changes)
        return {
            "added": actions["added"],
            "changed": actions["changed"],
            "unchanged": actions["unchanged"],
            "test_questions": len(self.questions),
            "skills": [
                {
                    "name": change.skill.name,
                    "source": change.incoming.source,
                    "action": change.action,
                    "published": change.publish,
                    "fields": change.fields,
                    "warnings": change.incoming.warnings,
                }
                for change in self.changes
                if change.action != "unchanged" or change.incoming.warnings
            ],
            "missing": self.missing,
            "notes": self.notes,
            "errors": self.errors,
        }


def plan_import(reading: Reading, *, draft: bool = False, overwrite: bool = False) -> Plan:
    plan = Plan(reading.errors, reading.notes)
    stored: dict[str, Skill] = {}
    for batch in batches([incoming.name for incoming in reading.skills]):
        stored |= Skill.objects.select_related("published").in_bulk(batch, field_name="name")

    sources: dict[object, str] = {}
    for incoming in reading.skills:
        with reading.at(incoming.source):
            name = incoming.name
            skill = stored.get(name) or incoming.under_another_name() or Skill(name=name)
            for key in filter(None, (name, skill.pk)):
                if (first := sources.setdefault(key, incoming.source)) != incoming.source:
                    message = _("The name %(name)s is also used by %(source)s.")
                    raise Unreadable(message % {"name": skill.name, "source": first})
            plan.changes.append(_plan_change(incoming, skill, draft=draft, overwrite=overwrite))
    tools, names = all_tools(), Skill.objects.current_names()
    for change in plan.changes:
        if change.action == "added" and change.skill.name in names:
            message = _("This was the name of %(name)s, which now has a twin.")
            change.incoming.warnings.append(message % {"name": names[change.skill.name]})
        if change.action != "unchanged":
            change.incoming.warnings += warnings_about(change.skill.content(), tools).values()
    if reading.is_whole_catalogue:
        others = Skill.objects.filter(retired_at=None).values_list("pk", "name")
        plan.missing = [name for pk, name in others if pk not in sources]
    if reading.questions:
        _plan_questions(reading, plan, overwrite=overwrite)
    if not (reading.skills or reading.questions or reading.errors):
        # What was passed over is the likely cause, and a refusal shows only its errors.
        plan.errors += [_("No skill was found in it."), *plan.notes]
        plan.notes = []
    return plan


def _plan_change(incoming: Incoming, skill: Skill, *, draft: bool, overwrite: bool) -> Change:
    content = incoming.applied_to(skill, overwrite=overwrite)
    if content is None:
        return Change("unchanged", skill, incoming)
    if skill.retired_at:
        incoming.warnings.append(_("It is retired, and stays so until it is brought back."))
    content = tidied(content)
    draft, current = draft or incoming.draft_only, (skill.published or skill).content()
    fields = ["name"] if incoming.renames else []
    fields += [name for name in CONTENT_FIELDS if content[name] != current[name]]
    is_drafted = bool(skill.pk) and content == skill.content()
    if (skill.published and not fields) or (draft and is_drafted and not incoming.renames):
        return Change("unchanged", skill, incoming)

    if problems := problems_with(content, publishing=not draft):
        raise Unreadable(" ".join(problems.values()))
    loses_nothing = is_drafted or incoming.has_seen_draft
    if skill.pk and skill.has_unpublished_edit and not (loses_nothing or overwrite):
        message = _("%(name)s has an unpublished edit. Publish it first, or ask to overwrite it.")
        raise Unreadable(message % {"name": skill.name})
    hook = incoming.blobs.get(content["files"].get(script.PATH, ""))
    if hook and (reason := why_hook_cannot_load(decode(hook))):
        incoming.warnings.append(reason)
    skill.set_content(content)
    if skill.pk:
        return Change("changed", skill, incoming, publish=not draft, fields=fields)
    return Change("added", skill, incoming, publish=not draft)


def _plan_questions(reading: Reading, plan: Plan, *, overwrite: bool) -> None:
    names = Skill.objects.current_names()
    names |= {
        incoming.name: incoming.name for incoming in reading.skills if incoming.name not in names
    }
    names |= {c.incoming.renames: c.skill.name for c in plan.changes if c.incoming.renames}
    saved = {
        text: name or "" for text, name in SavedQuestion.objects.values_list("text", "skill__name")
    }
    arriving = {change.skill.name for change in plan.changes if change.action == "added"}
    here = installation()
    seen: dict[str, IncomingQuestion] = {}
    kept = 0
    for question in reading.questions:
        with reading.at(question.source):
            if problem := question_problem(question.text):
                raise Unreadable(problem)
            if question.skill and question.skill not in names:
                raise Unreadable(_("There is no skill named %(name)s.") % {"name": question.skill})
            if (first := seen.setdefault(question.text, question)).skill != question.skill:
                message = _("%(source)s gives the same question to another skill.")
                raise Unreadable(message % {"source": first.source})
            name, now = names.get(question.skill, ""), saved.get(question.text)
            if now == name:
                continue
            # One that is not saved has been deleted, unless it or its skill is new here.
            is_new = now is None and (question.exported_from != here or name in arriving)
            if question.exported_with is not None and not is_new:
                exported = names.get(question.exported_with, question.exported_with)
                if name == exported:
                    kept += 1
                    continue
                if now != exported and not overwrite:
                    message = _(
                        "Conflict: this test question has been changed or deleted since the export."
                        " Export again, or ask to overwrite it."
                    )
                    raise Unreadable(message)
            plan.questions[question.text] = name
    if kept:
        message = _("Test questions changed or deleted since the export, and not put back: %(n)s.")
        plan.notes.append(message % {"n": kept})


def apply_import(plan: Plan, *, author: str, origin: str = "") -> None:
    if plan.errors:
        raise Refusal("\n".join(plan.errors))
    changes = [change for change in plan.changes if change.action != "unchanged"]
    for change in changes:
        # Teams have real skills with the demo's names, which must outlast it.
        is_replaced = change.publish and {"description", "body"} <= {*change.fields}
        if change.action == "added" or is_replaced:
            change.skill.origin = origin
    with transaction.atomic():
        registry.save_drafts([change.skill for change in changes], author=author)
        registry.store_files(plan.blobs)
        registry.publish([change.skill.pk for change in changes if change.publish], author=author)
        if plan.questions:
            ids = dict(Skill.objects.values_list("name", "pk"))
            SavedQuestion.objects.bulk_create(
                [
                    SavedQuestion(text=t, skill_id=ids.get(name), origin=origin)
                    for t, name in plan.questions.items()
                ],
                batch_size=500,
                update_conflicts=True,
                unique_fields=["text"],
                update_fields=["skill"],
            )
