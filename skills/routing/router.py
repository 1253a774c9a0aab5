"""Routing, as every interface calls it. These functions block: async code uses `in_background`."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import close_old_connections
from django.utils.translation import gettext as _

from access.db import in_thread
from access.errors import Refusal
from skills.embedding import provider
from skills.embedding.encoders import EmbeddingUnavailable
from skills.models import Catalogue, Skill, SkillVersion
from skills.routing import overlay, postgres
from skills.routing.index import Index
from skills.routing.results import FACETS, NO_FILTERS, Entry, Filters, Routing, same_word
from skills.routing.searcher import Searcher
from skills.routing.snapshot import Keeper, Snapshot

P = ParamSpec("P")
T = TypeVar("T")

MAX_RESULTS = 50

_keeper = Keeper()
_threads = ThreadPoolExecutor(4, thread_name_prefix="routing")


async def in_background(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await in_thread(_threads, partial(work, *args, **kwargs))


def search(
    query: str,
    *,
    top_k: int = 5,
    filters: Filters = NO_FILTERS,
    previous: str = "",
    drafts: bool = False,
) -> Routing:
    """With `drafts`, as if every unpublished edit were published. That is for staff only."""
    if not 1 <= top_k <= MAX_RESULTS:
        raise Refusal(_("top_k must be from 1 to %(limit)s.") % {"limit": MAX_RESULTS})
    snapshot, is_current = (with_drafts(), False) if drafts else _keeper.current()
    if not snapshot.index.allowed(filters).any():
        _refuse_unknown_values(filters, snapshot.index)
    # The database no longer holds the vectors of a snapshot that is behind, nor of drafts.
    searcher = Searcher(snapshot, filters, in_database=is_current and postgres.in_use())
    return searcher.rank(query, count=top_k, previous=previous)


def as_published() -> Snapshot:
    """The index as it will be once the worker has caught up."""
    return overlay.caught_up(_keeper.current()[0])


def with_drafts() -> Snapshot:
    return overlay.laid_over(as_published(), Skill.objects.drafts())


def version_named(name: str, *, drafts: bool = False) -> SkillVersion | None:
    """What an agent reads of a skill. A draft comes as an unsaved version with the number 0."""
    return Skill.objects.draft_version(name) if drafts else Skill.objects.published_version(name)


def listing(filters: Filters) -> list[Entry]:
    """Every skill that passes the filters, by name."""
    index = _keeper.current()[0].index
    allowed = index.allowed(filters)
    if not allowed.any():
        _refuse_unknown_values(filters, index)
    return [index.entries[place] for _name, place in sorted(index.places.items()) if allowed[place]]


def _refuse_unknown_values(filters: Filters, index: Index) -> None:
    entries = index.live
    known = {key: {entry.facets.get(key, "") for entry in entries} for key in FACETS}
    known["required_tool"] = {name for entry in entries for name in entry.required_tools}
    for key, values in known.items():
        if (value := getattr(filters, key)) and not any(same_word(value, v) for v in values):
            message = _("No skill has the %(key)s '%(value)s'. There are: %(values)s.")
            listed = ", ".join(sorted(values - {""})[:100]) or "-"
            raise Refusal(message % {"key": key, "value": value[:100], "values": listed})


def route(
    message: str, *, previous: str, filters: Filters, listed: int, whole: int, drafts: bool = False
) -> tuple[Routing, list[SkillVersion]]:
    """The `listed` best skills, and the text of the first `whole` and of `previous`."""
    routing = search(message, top_k=listed, filters=filters, previous=previous, drafts=drafts)
    wanted = [
        match.entry.skill_id
        for place, match in enumerate(routing.matches)
        if place < whole or match.name == previous
    ]
    live = Skill.objects.live().filter(pk__in=wanted).values("published")
    versions = {version.skill_id: version for version in SkillVersion.objects.filter(pk__in=live)}
    if drafts:
        versions |= {each.skill_id: each for each in Skill.objects.filter(pk__in=wanted).drafts()}
    return routing, [versions[skill_id] for skill_id in wanted if skill_id in versions]


@dataclass(frozen=True)
class State:
    mode: str  # "building", "lexical" or "hybrid"
    embedding: str  # "ready", "off", "downloading", "indexing" or "unavailable"
    skills: int


def state() -> State:
    """Never waits for the index."""
    snapshot, wanted = _keeper.snapshot, provider.configured_model()
    if snapshot is None:
        return State("building", "indexing", 0)
    in_use = snapshot.catalogue.embedding_model
    if not wanted:
        embedding = "off"
    elif provider.failure(wanted):
        embedding = "unavailable"
    elif not provider.is_at_hand(wanted):
        embedding = "downloading"
    else:
        embedding = "ready" if in_use == wanted else "indexing"
    is_hybrid = in_use and provider.is_at_hand(in_use) and not provider.failure(in_use)
    return State("hybrid" if is_hybrid else "lexical", embedding, len(snapshot.index.places))


def warm_up() -> None:
    """For a server: load the index and the encoder now, and follow changes from here on."""

    def load_encoder() -> None:
        if model := Catalogue.load().embedding_model:
            with suppress(EmbeddingUnavailable):
                provider.embed(model, ["hello"], hurry=True)
        close_old_connections()
        provider.download(provider.configured_model())

    _keeper.watch()
    threading.Thread(target=load_encoder, name="encoder", daemon=True).start()


def forget() -> None:
    """Drop this process's index. The next search loads it afresh."""
    _keeper.snapshot = None
