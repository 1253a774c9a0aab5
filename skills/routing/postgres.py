"""The nearest-example search in pgvector: exact, or over HNSW once the catalogue is large."""

from hashlib import sha256

from django.conf import settings
from django.db import connection

from skills.embedding.encoders import Vectors
from skills.fields import as_text
from skills.models import Example

_INDEX_PREFIX = "skills_example_hnsw_"


def in_use() -> bool:
    return connection.vendor == "postgresql"


def _indexable_type(dimensions: int) -> str | None:
    """The column has no dimension, so that models can change; each index is on a cast."""
    kind = "vector" if dimensions <= 2000 else "halfvec" if dimensions <= 4000 else None
    return kind and f"{kind}({dimensions})"


def nearest(
    model: str, vector: Vectors, count: int, version_ids: list[int] | None
) -> list[tuple[float, int]]:
    """The nearest indexed texts, as cosine and version id."""
    kind = _indexable_type(len(vector)) or "vector"
    among = "SELECT indexed_id FROM skills_skill" if version_ids is None else "%(ids)s::bigint[]"
    with connection.cursor() as cursor:
        # Without an iterative scan, HNSW filters its first few hits and comes back nearly empty.
        cursor.execute(
            "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = %(count)s;"
            f" SELECT vector::{kind} <#> %(vector)s::{kind} AS distance, version_id"
            f" FROM skills_example WHERE model = %(model)s AND version_id = ANY({among})"
            " ORDER BY distance LIMIT %(count)s",
            {"model": model, "vector": as_text(vector), "count": count, "ids": version_ids},
        )
        while cursor.nextset():
            pass
        return [(-distance, version_id) for distance, version_id in cursor.fetchall()]


def _index_name(model: str) -> str:
    return _INDEX_PREFIX + sha256(model.encode()).hexdigest()[:12]


def _indexes() -> dict[str, bool]:
    """Ours, and whether each is valid: a build that was killed leaves one that is not."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT indexrelid::regclass::text, indisvalid FROM pg_index"
            " WHERE indrelid = 'skills_example'::regclass"
        )
        return {name: valid for name, valid in cursor.fetchall() if name.startswith(_INDEX_PREFIX)}


def index_vectors(model: str) -> None:
    name = _index_name(model)
    if not in_use() or _indexes().get(name):
        return
    vectors = Example.objects.filter(model=model).values_list("vector", flat=True)
    if vectors.count() < settings.HNSW_MIN_TEXTS or not (kind := _indexable_type(len(vectors[0]))):
        return
    with connection.cursor() as cursor:
        # Another machine's build in progress looks invalid too, and must be left to finish.
        cursor.execute("SELECT pg_try_advisory_lock(hashtext(%s))", [name])
        if not cursor.fetchone()[0]:
            return
        try:
            cursor.execute("SET maintenance_work_mem = '512MB'")
            cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            cursor.execute(
                f"CREATE INDEX CONCURRENTLY {name} ON skills_example"
                f" USING hnsw ((vector::{kind}) {kind.partition('(')[0]}_ip_ops) WHERE model = %s",
                [model],
            )
            cursor.execute("ANALYZE skills_example, skills_skill")
        finally:
            cursor.execute("RESET maintenance_work_mem")
            cursor.execute("SELECT pg_advisory_unlock(hashtext(%s))", [name])


def drop_indexes(*, keep: str) -> None:
    for name in _indexes().keys() - {_index_name(keep)} if in_use() else ():
        with connection.cursor() as cursor:
            cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
