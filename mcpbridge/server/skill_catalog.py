"""The published skills, as MCP's skills extension serves them: a page, or one skill, at a time.

Served bytes are an export's, but for names: the extension takes no underscores.
"""

import base64
import logging
import re
from bisect import bisect
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, TypeVar
from urllib.parse import unquote

from mcp import MCPError, types
from mcp.extensions.skills import types as extension
from mcp.extensions.skills.catalog import SkillCatalog

from access.db import in_thread
from skills.formats import bundles
from skills.models import Catalogue, Skill, SkillVersion
from skills.tools import Tool, all_tools

logger = logging.getLogger(__name__)

T = TypeVar("T")

PAGE = 250

# Their own, since a page that is not cached takes a while, and routing must not wait for it.
_threads = ThreadPoolExecutor(2, thread_name_prefix="skill-files")


async def list_skills(ctx: Any, params: types.PaginatedRequestParams) -> extension.ListSkillsResult:
    page, cursor = await in_thread(_threads, partial(_page, params.cursor))
    skills = [skill for skills, _files in page for skill in skills]
    return extension.ListSkillsResult(skills=skills, next_cursor=cursor)


async def list_resources(ctx: Any, params: Any) -> types.ListResourcesResult:
    page, cursor = await in_thread(_threads, partial(_page, params.cursor))
    resources = [file for _skills, files in page for file in files]
    return types.ListResourcesResult(resources=resources, next_cursor=cursor)


async def get_skill(ctx: Any, params: extension.GetSkillRequestParams) -> extension.GetSkillResult:
    skill = await _look_up(params.uri, lambda catalog: catalog.skills[params.uri])
    return extension.GetSkillResult(skill=skill)


async def read_directory(
    ctx: Any, params: extension.ReadResourceDirectoryRequestParams
) -> extension.ReadResourceDirectoryResult:
    children = await _look_up(params.uri, lambda catalog: catalog.directories[params.uri])
    return extension.ReadResourceDirectoryResult(resources=list(children))


async def read_resource(
    ctx: Any, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    def read(catalog: SkillCatalog) -> types.TextResourceContents | types.BlobResourceContents:
        uri, kind = params.uri, catalog.resources[params.uri].mime_type
        data = catalog.files[unquote(uri.removeprefix("skill://"))]
        if isinstance(data, str):
            return types.TextResourceContents(uri=uri, mime_type=kind, text=data)
        blob = base64.b64encode(data).decode()
        return types.BlobResourceContents(uri=uri, mime_type=kind, blob=blob)

    return types.ReadResourceResult(contents=[await _look_up(params.uri, read)])


async def _look_up(uri: str, pick: Callable[[SkillCatalog], T]) -> T:
    def find() -> T:
        name = uri.removeprefix("skill://").partition("/")[0]
        return pick(_last_read(name, _versions(Catalogue.load().generation)[name], _kinds()))

    try:
        return await in_thread(_threads, find)
    except KeyError:
        raise MCPError(types.INVALID_PARAMS, f"Unknown resource: {uri}", {"uri": uri}) from None


_Listing = tuple[list[extension.Skill], list[types.Resource]]


def _page(after: str | None) -> tuple[list[_Listing], str | None]:
    versions = _versions(Catalogue.load().generation)
    names = sorted(versions)
    names = names[bisect(names, after or "") :]
    listing = _lister(_kinds())
    page = [listing(name, versions[name]) for name in names[:PAGE]]
    return page, names[PAGE - 1] if len(names) > PAGE else None


def _kinds() -> Hashable:
    """Caches last for as long as this stays the same, since a generated hook names the actions."""
    return tuple((name, tool.read_only) for name, tool in all_tools().items())


@lru_cache(maxsize=2)
def _last_read(name: str, version_id: int, kinds_of_tools: Hashable) -> SkillCatalog:
    """A client fetches a skill's files one after another."""
    return _catalog(name, version_id, all_tools())


@lru_cache(maxsize=1)
def _lister(kinds_of_tools: Hashable) -> Callable[[str, int], _Listing]:
    tools = all_tools()

    @lru_cache(maxsize=8 * PAGE)
    def listing(name: str, version_id: int) -> _Listing:
        catalog = _catalog(name, version_id, tools)
        return list(catalog.skills.values()), list(catalog.resources.values())

    return listing


def _catalog(name: str, version_id: int, tools: dict[str, Tool]) -> SkillCatalog:
    version = SkillVersion.objects.get(pk=version_id)
    version.name = name
    try:
        return SkillCatalog(dict(bundles.write([version], tools)))
    except ValueError as error:  # One skill must not take the others with it.
        logger.warning("The skill %s cannot be served over MCP: %s", name, error)
        return SkillCatalog()


@lru_cache(maxsize=1)
def _versions(generation: int) -> dict[str, int]:
    """The id of each published version, by the name that it is served under."""
    live = list(Skill.objects.live().values_list("pk", "name", "published"))
    own_names, versions = {name for _pk, name, _version in live}, dict[str, int]()
    for pk, name, version_id in live:
        served = re.sub("[-_]+", "-", name)
        if served != name and (served in own_names or served in versions):
            served = f"{served[:50].rstrip('-')}-{pk}"
        versions[served] = version_id
    return versions
