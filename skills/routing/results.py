from dataclasses import dataclass, field
from typing import Any

from skills.embedding.encoders import Vectors
from skills.routing.texts import sentences_of

FACETS = ("domain", "sector", "case_type")


def same_word(one: str, other: str) -> bool:
    """Facets are typed into spreadsheets, where `Card` is soon beside `card`."""
    return one.casefold() == other.casefold()


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A live skill, as the router holds it."""

    skill_id: int
    indexed_id: int  # the version that `texts` are from
    name: str
    description: str
    facets: dict[str, str]
    required_tools: list[str]
    texts: list[str]
    vectors: Vectors  # a row a text; zeros until they are embedded

    @property
    def examples(self) -> list[str]:
        return self.texts[len(sentences_of(self.description)) :]


@dataclass(frozen=True)
class Filters:
    """Values that must all hold. They apply before ranking."""

    domain: str = ""
    sector: str = ""
    case_type: str = ""
    required_tool: str = ""
    skill_ids: frozenset[int] | None = None

    def allows_id(self, skill_id: int) -> bool:
        return self.skill_ids is None or skill_id in self.skill_ids

    def allows(self, entry: Entry) -> bool:
        return (
            self.allows_id(entry.skill_id)
            and (
                not self.required_tool
                or any(same_word(self.required_tool, name) for name in entry.required_tools)
            )
            and all(
                not (wanted := getattr(self, key)) or same_word(wanted, entry.facets.get(key, ""))
                for key in FACETS
            )
        )


NO_FILTERS = Filters()


@dataclass(frozen=True, slots=True)
class Match:
    entry: Entry
    score: float  # orders the matches of one search
    confidence: float  # comparable between searches, and with the threshold
    nearest: list[tuple[str, float]] = field(default_factory=list)  # texts, with similarity

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def description(self) -> str:
        return self.entry.description


@dataclass(frozen=True)
class Routing:
    matches: list[Match]
    mode: str  # "hybrid" or "lexical"
    threshold: float
    is_follow_up: bool = False

    @property
    def claimed(self) -> str:
        """The skill that takes the message, or "" if none is close enough."""
        best = self.matches[0] if self.matches else None
        return (
            best.name if best and (self.is_follow_up or best.confidence >= self.threshold) else ""
        )

    def as_result(self, query: str) -> dict[str, Any]:
        """As callers of a search get it."""
        return {
            "query": query,
            "count": len(self.matches),
            "skill": self.claimed or None,
            "mode": self.mode,
            "threshold": self.threshold,
            "results": [
                {
                    "name": match.name,
                    "description": match.description,
                    "score": match.score,
                    "confidence": match.confidence,
                    **{key: match.entry.facets.get(key) for key in FACETS},
                    "required_tools": match.entry.required_tools,
                    "nearest": [{"text": t, "similarity": s} for t, s in match.nearest],
                }
                for match in self.matches
            ],
        }

    def as_data(self) -> dict[str, Any]:
        """As a turn's step keeps it."""
        return {
            "mode": self.mode,
            "threshold": self.threshold,
            "follow_up": self.is_follow_up,
            "matches": [
                {
                    "name": match.name,
                    "score": match.score,
                    "confidence": match.confidence,
                    "nearest": [text for text, _similarity in match.nearest[:1]],
                }
                for match in self.matches
            ],
        }
