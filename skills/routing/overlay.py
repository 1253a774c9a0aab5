"""Indexes that only staff search: the real one, with unpublished skills laid over it."""

from collections.abc import Collection, Sequence

import numpy as np

from skills.embedding import provider
from skills.embedding.encoders import EmbeddingUnavailable, Vectors
from skills.models import Catalogue, Skill, SkillVersion
from skills.routing.results import Entry
from skills.routing.snapshot import Snapshot, entry_fields

_MOST_FLOATS_KEPT = 4_000_000  # 16 MB: 10,000 texts with the default model

_embedded: dict[tuple[str, str], Vectors] = {}


def vectors_in(entries: Sequence[Entry], texts: Collection[str]) -> dict[str, Vectors]:
    """By text, for those that the entries have embedded."""
    return {
        text: entry.vectors[row]
        for entry in entries
        for row, text in enumerate(entry.texts)
        if text in texts and entry.vectors[row].any()
    }


def vectors_for(catalogue: Catalogue, texts: Collection[str]) -> dict[str, Vectors]:
    """By text, and without those that the model cannot be asked for now.

    They are kept, since a curator checks the same questions and drafts again and again.
    """
    model, dimensions = catalogue.embedding_model, catalogue.embedding_dimensions
    found = {text: kept for text in texts if (kept := _embedded.get((model, text))) is not None}
    missing = list({text: None for text in texts if text not in found})
    if not (model and missing):
        return found
    try:
        fresh = provider.embed(model, missing, dimensions, hurry=True)
    except EmbeddingUnavailable:
        return found
    if len(_embedded) * dimensions > _MOST_FLOATS_KEPT:
        _embedded.clear()
    _embedded.update(((model, text), row) for text, row in zip(missing, fresh, strict=True))
    return found | dict(zip(missing, fresh, strict=True))


def laid_over(
    snapshot: Snapshot, versions: Sequence[SkillVersion], *, gone: Collection[int] = ()
) -> Snapshot:
    """As if these versions were published, and the skills with the ids in `gone` retired."""
    if not (versions or gone):
        return snapshot
    catalogue, index = snapshot.catalogue, snapshot.index
    # A skill that is not stored yet gets an id above the others, as it will.
    spare = max([index.skill_ids.max(initial=0), *(each.skill_id or 0 for each in versions)]) + 1
    described = [
        entry_fields(version.skill_id or spare + number, version, version)
        for number, version in enumerate(versions)
    ]
    ids = {fields["skill_id"] for fields in described}
    texts = {text: None for fields in described for text in fields["texts"]}
    vectors = vectors_in([entry for entry in index.live if entry.skill_id in ids], texts)
    new = [text for text in texts if text not in vectors]
    vectors |= vectors_for(catalogue, new)
    blank = np.zeros(catalogue.embedding_dimensions, np.float32)
    entries = [
        Entry(**fields, vectors=np.stack([vectors.get(text, blank) for text in fields["texts"]]))
        for fields in described
    ]
    return Snapshot(catalogue, index.with_changes(entries, gone=[*ids, *gone]))


def caught_up(snapshot: Snapshot) -> Snapshot:
    """With whatever has been published or retired but has not reached this index yet."""
    live = dict(Skill.objects.live().values_list("pk", "published"))
    held = {entry.skill_id: entry.indexed_id for entry in snapshot.index.live}
    behind = [version for skill, version in live.items() if held.get(skill) != version]
    versions = list(SkillVersion.objects.defer("body").in_bulk(behind).values())
    return laid_over(snapshot, versions, gone=held.keys() - live.keys())
