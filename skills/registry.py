"""Every change to a skill. The admin, REST and imports all come through here."""

from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from access.errors import Refusal
from skills.batches import batches
from skills.changes import changing_catalogue
from skills.checks import problems_with, tidied
from skills.models import CONTENT_FIELDS, Blob, Skill, SkillVersion
from skills.tasks import reindex


def _reindex_after_commit() -> None:
    # If the broker is down the change still stands, and the periodic run indexes it.
    transaction.on_commit(lambda: reindex.delay(), robust=True)


def refuse_problems(skills: Iterable[Skill], *, publishing: bool) -> None:
    problems = [
        f"{skill.name}: {problem}"
        for skill in skills
        for problem in problems_with(skill.content(), publishing=publishing).values()
    ]
    if problems:
        raise Refusal("\n".join(problems))


def save_drafts(skills: Sequence[Skill], *, author: str) -> None:
    """Store new or edited drafts, unless someone else has saved one since it was read.

    A name is a skill's identity, so a new one takes effect at once.
    """
    refuse_problems(skills, publishing=False)
    for skill in skills:
        skill.set_content(tidied(skill.content()))
    with changing_catalogue() as catalogue:
        for batch in batches(skills):
            stored = Skill.objects.only("name", "revision").in_bulk([s.pk for s in batch if s.pk])
            names = Skill.objects.filter(name__in=[skill.name for skill in batch])
            holders = dict(names.values_list("name", "pk"))
            for skill in batch:
                if holders.get(skill.name, skill.pk) != skill.pk:
                    message = _("A skill named %(name)s already exists.")
                    raise Refusal(message % {"name": skill.name}, status=409)
                if skill.pk and stored[skill.pk].revision != skill.revision:
                    message = _("Someone else has changed %(name)s meanwhile. Open it again.")
                    raise Refusal(message % {"name": skill.name}, status=409)
                skill.revision = catalogue.generation
                if skill.pk:
                    skill.save(update_fields=["name", "origin", "revision", *CONTENT_FIELDS])
                    if skill.name != stored[skill.pk].name:
                        _publish_new_name(skill, author=author)
            Skill.objects.bulk_create([skill for skill in batch if not skill.pk])


def store_files(blobs: Mapping[str, bytes]) -> None:
    """The bytes that drafts name by digest."""
    rows = (Blob(digest=digest, data=data) for digest, data in blobs.items())
    Blob.objects.bulk_create(rows, batch_size=100, ignore_conflicts=True)


def discard_draft(skill: Skill, *, author: str) -> None:
    """Make the draft what is published again, unless someone has saved one since it was read."""
    if skill.published:
        skill.set_content(skill.published.content())
        save_drafts([skill], author=author)


def _publish_new_name(skill: Skill, *, author: str) -> None:
    with changing_catalogue() as catalogue:
        renamed = Skill.objects.get(pk=skill.pk)
        if renamed.published:
            renamed.set_content(renamed.published.content())
            _add_versions([renamed], author=author, generation=catalogue.generation)


def publish(skill_ids: Sequence[int], *, author: str) -> int:
    """Make these drafts what agents see. Returns how many differed from their last version."""
    count = 0
    with changing_catalogue() as catalogue:
        for batch in batches(skill_ids):
            skills = Skill.objects.filter(pk__in=batch).select_related("published")
            edited = [skill for skill in skills if skill.has_unpublished_edit]
            refuse_problems(edited, publishing=True)
            _add_versions(edited, author=author, generation=catalogue.generation)
            count += len(edited)
    return count


def _add_versions(skills: Sequence[Skill], *, author: str, generation: int) -> None:
    SkillVersion.objects.bulk_create(
        SkillVersion(
            skill=skill,
            name=skill.name,
            number=skill.published.number + 1 if skill.published else 1,
            author=author,
            **skill.content(),
        )
        for skill in skills
    )
    newest = SkillVersion.objects.filter(skill=OuterRef("pk")).order_by("-number").values("pk")[:1]
    Skill.objects.filter(pk__in=[skill.pk for skill in skills]).update(
        published=Subquery(newest), generation=generation
    )
    _reindex_after_commit()


def restore(version: SkillVersion, *, author: str) -> None:
    """Publish an earlier version again, as a new one. An unpublished edit stays in the draft."""
    with changing_catalogue() as catalogue:
        skill = Skill.objects.get(pk=version.skill_id)
        keep_draft = skill.has_unpublished_edit
        skill.set_content(version.content())
        if not keep_draft:
            save_drafts([skill], author=author)
        if skill.has_unpublished_edit:
            _add_versions([skill], author=author, generation=catalogue.generation)


def retire(skill_ids: Sequence[int]) -> int:
    """Take skills from agents at once, with no wait for a worker. Their versions are kept."""
    with changing_catalogue() as catalogue:
        return Skill.objects.filter(pk__in=skill_ids, retired_at=None).update(
            retired_at=timezone.now(), indexed=None, generation=catalogue.generation
        )


def reinstate(skill_ids: Sequence[int]) -> int:
    with changing_catalogue() as catalogue:
        _reindex_after_commit()
        return Skill.objects.filter(pk__in=skill_ids, retired_at__isnull=False).update(
            retired_at=None, generation=catalogue.generation
        )


def set_threshold(threshold: float | None) -> None:
    with changing_catalogue() as catalogue:
        catalogue.threshold = threshold
        catalogue.save()
