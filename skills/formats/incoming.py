"""What every reader produces, whatever the format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from access.text import plain
from skills.formats.errors import Unreadable
from skills.models import Skill
from skills.names import skill_name

Content = dict[str, Any]

NO_SKILL = ("none", "null", "없음")


@dataclass
class Incoming:
    source: str
    name: str
    content: Content  # only the fields that the source speaks of
    warnings: list[str] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    draft_only: bool = False
    has_seen_draft: bool = False  # It was made from the stored draft, so it loses no edit.
    renames: str = ""  # the name that the stored skill had

    def __post_init__(self) -> None:
        given, self.name = self.name.strip(), skill_name(self.name)
        if not self.name:
            raise Unreadable(_("There is no name."))
        if self.name != given:
            message = _("The name '%(given)s' is not valid, so it becomes '%(name)s'.")
            self.warnings.append(message % {"given": given[:100], "name": self.name})
        if not given.isascii() and "metadata" in self.content:
            self.content["metadata"].setdefault("title", given)

    def under_another_name(self) -> Skill | None:
        """The stored skill that this is, when none has its name."""
        return None

    def applied_to(self, skill: Skill, *, overwrite: bool) -> Content | None:
        """The skill's content after the import, or None to leave the skill alone."""
        return (skill.published or skill).content() | self.content


@dataclass
class IncomingQuestion:
    source: str
    text: str
    skill: str  # empty when no skill should take it
    exported_with: str | None = None  # the skill that it had, if it comes from an export
    exported_from: str = ""  # which installation

    def __post_init__(self) -> None:
        self.text = one_line(self.text)
        self.skill = "" if self.skill.casefold() in NO_SKILL else skill_name(self.skill)


@dataclass
class Reading:
    skills: list[Incoming] = field(default_factory=list)
    questions: list[IncomingQuestion] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_whole_catalogue: bool = False  # If so, the skills that it lacks are worth listing.
    # A sheet's headers that mean nothing to us, each with a cell from below it.
    unknown_columns: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def at(self, source: str) -> Iterator[None]:
        """Note a fault and read on, so that one run names every bad file or row."""
        try:
            yield
        except Unreadable as error:
            self.errors.append(f"{source}: {error}")


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def tidy_lines(lines: Iterable[str]) -> list[str]:
    """Examples and templates are edited a line each, so none may hold a line break."""
    joined = (" ".join(part.strip() for part in plain(line).splitlines()).strip() for line in lines)
    return list(dict.fromkeys(filter(None, joined)))


def tool_names(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))
