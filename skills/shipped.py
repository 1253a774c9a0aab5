"""Skills and test questions that come with an installed app, in its `skills/` folder."""

from pathlib import Path

from django.apps import apps
from django.db import transaction

from skills import registry
from skills.formats.incoming import Reading
from skills.formats.readers import read_path
from skills.importing import apply_import, plan_import
from skills.models import SavedQuestion, Skill, SkillVersion
from skills.names import DEMO_ORIGIN
from skills.tasks import index_now


def load_shipped_skills() -> int:
    """Add those that this installation has never had. From then on they are the curators'."""
    known = set(SkillVersion.objects.values_list("name", flat=True))
    known |= set(Skill.objects.values_list("name", flat=True))
    added = 0
    for app in apps.get_app_configs():
        folder = Path(app.path, "skills")
        if all(path.parent.name in known for path in folder.glob("*/SKILL.md")):
            continue
        reading = read_path(folder)
        is_new_app = known.isdisjoint(skill.name for skill in reading.skills)
        reading.skills = [skill for skill in reading.skills if skill.name not in known]
        _add_questions(folder / "questions.jsonl", reading, with_unclaimed=is_new_app)
        if reading.skills or reading.errors:
            apply_import(plan_import(reading), author=app.label, origin=str(app.verbose_name))
            added += len(reading.skills)
    if added:
        index_now(download=False)
    return added


def _add_questions(path: Path, reading: Reading, *, with_unclaimed: bool) -> None:
    """A question arrives with its skill, so one that a curator has deleted stays deleted."""
    if not path.exists():
        return
    names = {skill.name for skill in reading.skills} | ({""} if with_unclaimed else set())
    saved, shipped = set(SavedQuestion.objects.values_list("text", flat=True)), read_path(path)
    reading.errors += shipped.errors
    reading.questions = [q for q in shipped.questions if q.skill in names and q.text not in saved]


def demo_in_use() -> tuple[int, int]:
    """How many of its skills, and of its test questions."""
    skills = Skill.objects.filter(origin=DEMO_ORIGIN, retired_at=None)
    return skills.count(), SavedQuestion.objects.filter(origin=DEMO_ORIGIN).count()


@transaction.atomic
def remove_demo() -> None:
    """Its skills are retired, since turns refer to them, and so no later start adds them again."""
    registry.retire(list(Skill.objects.filter(origin=DEMO_ORIGIN).values_list("pk", flat=True)))
    SavedQuestion.objects.filter(origin=DEMO_ORIGIN).delete()
