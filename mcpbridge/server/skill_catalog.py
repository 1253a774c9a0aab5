"""The published skills, as MCP's skills extension serves them."""

import copy
import logging
import re
from functools import lru_cache
from itertools import groupby

from mcp.extensions.skills.catalog import SkillCatalog

from skills import exporting
from skills.formats import bundles
from skills.models import Catalogue, Skill, SkillVersion

logger = logging.getLogger(__name__)


def current() -> SkillCatalog:
    return _catalog(Catalogue.load().generation)


@lru_cache(maxsize=1)
def _catalog(generation: int) -> SkillCatalog:
    """Served bytes are an export's, but for names: the extension takes no underscores."""
    versions = list(exporting.published(Skill.objects.all()))
    taken = {version.name for version in versions}
    renamed = [_with_hyphens(version, taken) for version in versions]
    valid = []
    for name, files in groupby(bundles.write(renamed), key=lambda file: file[0].partition("/")[0]):
        try:
            valid.append(SkillCatalog(dict(files)))
        except ValueError as error:  # One skill must not take the others with it.
            logger.warning("The skill %s cannot be served over MCP: %s", name, error)
    return SkillCatalog(*valid)


def _with_hyphens(version: SkillVersion, taken: set[str]) -> SkillVersion:
    name = re.sub("[-_]+", "-", version.name)
    if name != version.name and name in taken:
        name = f"{name[:50].rstrip('-')}-{version.skill_id}"
    taken.add(name)
    renamed = copy.copy(version)
    renamed.name = name
    return renamed
