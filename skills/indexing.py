"""Embeds published versions, then swaps them into the index in one short transaction.

Vectors belong to a version and a model, and count only once `Skill.indexed` and
`Catalogue.embedding_model` name both. So a run can be repeated, overlapped or killed.
"""

from collections.abc import Sequence
from contextlib import suppress

from django.db.models import Exists, F, OuterRef
from tqdm import tqdm

from skills.batches import batches
from skills.changes import changing_catalogue
from skills.embedding import provider
from skills.embedding.encoders import EmbeddingUnavailable
from skills.models import Catalogue, Example, Skill, SkillVersion
from skills.routing import postgres
from skills.routing.texts import routing_texts


def _unembedded(model: str) -> list[int]:
    """The indexed versions that have no vectors from `model`."""
    vectors = Example.objects.filter(version=OuterRef("indexed"), model=model)
    skills = Skill.objects.filter(~Exists(vectors), indexed__isnull=False).order_by()
    return list(skills.values_list("indexed", flat=True)) if model else []


def _store_vectors(
    version_ids: Sequence[int], model: str, dimensions: int, *, progress: bool
) -> None:
    quiet = not progress or len(version_ids) < 20
    with tqdm(total=len(version_ids), desc="Embedding", unit=" skills", disable=quiet) as bar:
        for batch in batches(version_ids, 50):
            versions = SkillVersion.objects.filter(pk__in=batch).defer("body")
            rows = [
                Example(version=version, model=model, position=position, text=text)
                for version in versions
                for position, text in enumerate(routing_texts(version))
            ]
            earlier = Example.objects.filter(
                model=model, version__skill__in=[version.skill_id for version in versions]
            )
            vectors = dict(earlier.values_list("text", "vector"))
            if new := list({row.text: None for row in rows if row.text not in vectors}):
                vectors.update(zip(new, provider.embed(model, new, dimensions), strict=True))
            for row in rows:
                row.vector = vectors[row.text]
            Example.objects.bulk_create(rows, ignore_conflicts=True)
            bar.update(len(batch))


def index_published(*, progress: bool = False) -> None:
    """Make what has been published searchable, by its words alone if there is no model to ask."""
    while waiting := list(Skill.objects.awaiting_index().values_list("published", flat=True)):
        in_use = Catalogue.load()
        if model := in_use.embedding_model:
            with suppress(EmbeddingUnavailable):
                _store_vectors(waiting, model, in_use.embedding_dimensions, progress=progress)
        with changing_catalogue() as catalogue:
            if catalogue.embedding_model != model:
                continue
            for batch in batches(waiting):
                swapped = Skill.objects.awaiting_index().filter(published__in=batch)
                skill_ids = list(swapped.values_list("pk", flat=True))
                swapped.update(indexed=F("published"), generation=catalogue.generation)
                current = Skill.objects.filter(pk__in=skill_ids).values("indexed")
                stale = Example.objects.filter(version__skill__in=skill_ids)
                stale.exclude(version__in=current).delete()


def adopt_configured_model(*, progress: bool = False) -> None:
    """Give every indexed text a vector from EMBEDDING_MODEL, then route with that model."""
    model = provider.configured_model()
    if not provider.download(model):
        return
    while True:
        missing, in_use = _unembedded(model), Catalogue.load()
        if not missing and in_use.embedding_model == model:
            break
        dimensions, floor = in_use.embedding_dimensions, in_use.embedding_floor
        try:
            if in_use.embedding_model != model:
                dimensions, floor = provider.measure(model) if model else (0, 0)
            _store_vectors(missing, model, dimensions, progress=progress)
        except EmbeddingUnavailable:
            return
        postgres.index_vectors(model)
        with changing_catalogue() as catalogue:
            for batch in batches(missing):
                Skill.objects.filter(indexed__in=batch).update(generation=catalogue.generation)
            if _unembedded(model):
                continue
            if switched := catalogue.embedding_model != model:
                if not (model and catalogue.embedding_model):
                    catalogue.threshold = None  # Lexical and hybrid scores have different scales.
                catalogue.embedding_model = model
                catalogue.embedding_dimensions, catalogue.embedding_floor = dimensions, floor
                catalogue.save()
        if switched:
            _forget_other_models(model)
    postgres.index_vectors(model)


def _forget_other_models(model: str) -> None:
    postgres.drop_indexes(keep=model)
    others = list(Example.objects.exclude(model=model).values_list("pk", flat=True))
    for batch in batches(others):  # A long write would stall every turn on SQLite.
        Example.objects.filter(pk__in=batch).delete()
