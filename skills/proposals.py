"""A change to what agents see, described before it is made, so that it can be checked first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from skills import registry
from skills.importing import Plan, apply_import
from skills.models import Catalogue, Skill, SkillQuerySet, SkillVersion


@dataclass(frozen=True)
class Proposal:
    skills: Sequence[Skill]  # all that it writes, as they were read
    make: Callable[..., object]  # called with `author`
    versions: Sequence[SkillVersion] = ()  # what agents would see of them
    retired: Sequence[Skill] = ()
    questions: dict[str, str] = field(default_factory=dict)  # new or changed: text -> skill name
    blobs: dict[str, bytes] = field(default_factory=dict)  # files that are not stored yet
    catalogue: Catalogue | None = None  # with a new threshold

    @property
    def is_empty(self) -> bool:
        return not (self.skills or self.questions or self.catalogue)


def _ids(skills: Sequence[Skill]) -> list[int]:
    return [skill.pk for skill in skills]


def publishing(selection: SkillQuerySet) -> Proposal:
    """Raises Refusal if a draft is not fit to publish. Retired skills are left out."""
    skills = selection.edited()
    registry.refuse_problems(skills, publishing=True)
    versions = [skill.as_version() for skill in skills]
    return Proposal(skills, partial(registry.publish, _ids(skills)), versions)


def retiring(selection: SkillQuerySet) -> Proposal:
    skills = list(selection.filter(retired_at=None))
    return Proposal(skills, lambda author: registry.retire(_ids(skills)), retired=skills)


def reinstating(selection: SkillQuerySet) -> Proposal:
    skills = list(selection.exclude(retired_at=None).select_related("published"))
    versions = [skill.published for skill in skills if skill.published]
    return Proposal(skills, lambda author: registry.reinstate(_ids(skills)), versions)


def restoring(version: SkillVersion) -> Proposal:
    skill = version.skill
    if skill.retired_at or not skill.published or skill.published.content() == version.content():
        return Proposal([], lambda author: None)
    again = SkillVersion(skill=skill, name=skill.name, number=0, **version.content())
    return Proposal([skill], partial(registry.restore, version), [again])


def importing(plan: Plan) -> Proposal:
    changes = [change for change in plan.changes if change.action != "unchanged"]
    return Proposal(
        [change.skill for change in changes],
        partial(apply_import, plan),
        [c.skill.as_version() for c in changes if c.publish and not c.skill.retired_at],
        questions=plan.questions,
        blobs=plan.blobs,
    )


def setting_threshold(threshold: float | None) -> Proposal:
    catalogue = Catalogue.load()
    if catalogue.threshold == threshold:
        return Proposal([], lambda author: None)
    catalogue.threshold = threshold
    return Proposal([], lambda author: registry.set_threshold(threshold), catalogue=catalogue)
