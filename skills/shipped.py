"""Skills that come with an installed app, in its `skills/` folder."""

from pathlib import Path

from django.apps import apps

from skills.formats.readers import read_path
from skills.importing import apply_import, plan_import
from skills.models import Skill, SkillVersion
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
        reading.skills = [skill for skill in reading.skills if skill.name not in known]
        if reading.skills or reading.errors:
            apply_import(plan_import(reading), author=app.label, origin=str(app.verbose_name))
            added += len(reading.skills)
    if added:
        index_now(download=False)
    return added
