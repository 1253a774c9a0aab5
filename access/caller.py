from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    """Who is asking, as the server established it. A model's arguments never set this."""

    client_id: int
    client: str
    scopes: frozenset[str] = frozenset()
    user: str | None = None
    session: str | None = None
