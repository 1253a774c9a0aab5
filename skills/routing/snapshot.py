"""Keeps this process's index in step with the database."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import close_old_connections, connection

from skills.batches import batches
from skills.models import Catalogue, Example, Skill, SkillVersion
from skills.routing.index import Index
from skills.routing.results import FACETS, Entry
from skills.routing.texts import routing_texts

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
# A search waits this long for a change to load. Past that, it uses the index as it was.
PATIENCE_SECONDS = 1


@dataclass(frozen=True)
class Snapshot:
    catalogue: Catalogue
    index: Index


def _load_entries(skills: list[Skill], catalogue: Catalogue) -> list[Entry]:
    described = [fields for batch in batches(skills) for fields in _describe(batch)]
    ends = np.cumsum([len(fields["texts"]) for fields in described], dtype=int)
    # One block, which the index takes over as it is: a copy would double the largest thing we hold.
    block = np.zeros((ends.max(initial=0), catalogue.embedding_dimensions), np.float32)
    entries = [
        Entry(**fields, vectors=block[end - len(fields["texts"]) : end])
        for fields, end in zip(described, ends, strict=True)
    ]
    for batch in batches(entries, 100):
        places = {
            (entry.indexed_id, text): vector
            for entry in batch
            for text, vector in zip(entry.texts, entry.vectors, strict=True)
        }
        versions = [entry.indexed_id for entry in batch]
        rows = Example.objects.filter(model=catalogue.embedding_model, version__in=versions)
        for version_id, text, vector in rows.values_list("version", "text", "vector"):
            if (place := places.get((version_id, text))) is not None:
                place[:] = vector
    return entries


def _describe(skills: Sequence[Skill]) -> Iterator[dict[str, Any]]:
    fields = ("name", "description", "examples", "metadata", "required_tools")
    wanted = {pk for skill in skills for pk in (skill.indexed_id, skill.published_id)}
    versions = SkillVersion.objects.only(*fields).in_bulk(wanted)
    for skill in skills:
        yield entry_fields(skill.pk, versions[skill.published_id], versions[skill.indexed_id])


def entry_fields(skill_id: int, published: SkillVersion, indexed: SkillVersion) -> dict[str, Any]:
    """All of an entry but its vectors."""
    return {
        "skill_id": skill_id,
        "indexed_id": indexed.pk,
        "name": published.name,
        "description": published.description,
        "facets": {key: published.metadata[key] for key in FACETS if key in published.metadata},
        "required_tools": published.required_tools,
        "texts": routing_texts(indexed),
    }


def _follows(earlier: Catalogue, later: Catalogue) -> bool:
    """Not if the model has changed, or a backup was restored."""
    return (
        earlier.embedding_model == later.embedding_model and earlier.generation <= later.generation
    )


def _changes(since: Catalogue | None, catalogue: Catalogue) -> dict[int, Entry | None]:
    """By skill id, with None for one that is not in the index."""
    # One query, and versions never change: so this is the catalogue as it was at one moment.
    skills = Skill.objects.only("published", "indexed").order_by("pk")
    changed = list(skills.filter(generation__gt=since.generation) if since else skills)
    entries = _load_entries([skill for skill in changed if skill.indexed_id], catalogue)
    return dict.fromkeys(skill.pk for skill in changed) | {e.skill_id: e for e in entries}


def _advance(last: Snapshot | None, catalogue: Catalogue) -> Snapshot:
    last = last if last and _follows(last.catalogue, catalogue) else None
    changes = _changes(last.catalogue if last else None, catalogue)
    # A swap meanwhile may have deleted vectors that had yet to be read. Look before building:
    # one index built on another, while a third is in use, would hold the vectors three times.
    if (latest := Catalogue.load()).generation != catalogue.generation:
        if not _follows(catalogue, latest):
            changes.clear()
            return _advance(None, latest)
        changes |= _changes(catalogue, latest)
    entries = [entry for entry in changes.values() if entry]
    if last is None:
        return Snapshot(latest, Index.of(entries))
    return Snapshot(
        latest, last.index.with_changes(entries, gone=changes) if changes else last.index
    )


def _stored_generation() -> int:
    # Asked before every search, where the ORM would cost more than the query.
    with connection.cursor() as cursor:
        cursor.execute("SELECT generation FROM skills_catalogue")
        return int((cursor.fetchone() or [0])[0])


class Keeper:
    def __init__(self) -> None:
        self.snapshot: Snapshot | None = None
        self._loading = threading.Lock()
        self._loading_since = 0.0
        self._loaded = threading.Condition()
        self._wake: threading.Event | None = None

    def current(self) -> tuple[Snapshot, bool]:
        """The index to search, and whether it is up to date."""
        generation = _stored_generation()
        seen = self.snapshot
        if seen and seen.catalogue.generation == generation:
            return seen, True
        if seen is None or self._wake is None:
            return self._refresh(), True

        def caught_up() -> bool:
            return self.snapshot is not None and self.snapshot.catalogue.generation >= generation

        self._wake.set()
        waited = time.monotonic() - self._loading_since if self._loading_since else 0
        with self._loaded:
            is_current = self._loaded.wait_for(caught_up, max(0, PATIENCE_SECONDS - waited))
        return self.snapshot or seen, is_current

    def _refresh(self) -> Snapshot:
        with self._loading:
            snapshot, catalogue = self.snapshot, Catalogue.load()
            if snapshot is None or snapshot.catalogue.generation != catalogue.generation:
                self._loading_since = time.monotonic()
                try:
                    snapshot = _advance(snapshot, catalogue)
                finally:
                    self._loading_since = 0
            with self._loaded:
                self.snapshot = snapshot
                self._loaded.notify_all()
            return snapshot

    def watch(self) -> None:
        """From now on load changes on a thread of their own, so that searches go on meanwhile."""
        self._wake = wake = threading.Event()

        def run() -> None:
            while True:
                wake.clear()
                try:
                    self._refresh()
                except Exception as error:
                    logger.error("The skill index was not refreshed: %r", error)
                close_old_connections()
                wake.wait(POLL_SECONDS)

        threading.Thread(target=run, name="index", daemon=True).start()
