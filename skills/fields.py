from typing import Any

import msgspec
import numpy as np
from pgvector import Vector
from pgvector.django import VectorField


class EmbeddingField(VectorField):
    """A pgvector column, or on SQLite a blob in pgvector's binary form. Reads as a numpy array."""

    def db_type(self, connection: Any) -> str:
        return "vector" if connection.vendor == "postgresql" else "blob"

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        # Parsing the text form would be most of the time that a large index takes to load.
        return (
            f"vector_send({sql})" if compiler.connection.vendor == "postgresql" else sql
        ), params

    def from_db_value(self, value: bytes, expression: Any, connection: Any) -> Any:
        return np.frombuffer(value, ">f4", offset=4).astype(np.float32)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return as_text(value) if connection.vendor == "postgresql" else Vector(value).to_binary()


def as_text(vector: Any) -> str:
    return msgspec.json.encode(np.asarray(vector).tolist()).decode()
