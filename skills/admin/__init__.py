from skills.admin import records
from skills.admin.skill import SkillAdmin

__all__ = ["SkillAdmin", "records"]
