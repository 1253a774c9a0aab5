"""How much of a conversation the next turn gets to see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

CUT_MARK = " […] "


@dataclass(frozen=True, slots=True)
class Attachment:
    """An upload, with as much of its text as there is room for."""

    id: int
    name: str
    text: str
    length: int  # of the whole text
    pages: int = 1
    turn: int | None = None  # the number of the turn that brought it
    refusal: str = ""
    digest: str = ""

    def cut(self, chars: int) -> "Attachment":
        return replace(self, text=self.text[:chars])


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str
    skill: str = ""
    files: Sequence[Attachment] = ()
    number: int = 0

    def __len__(self) -> int:
        return len(self.question) + len(self.answer) + sum(len(file.text) for file in self.files)


E = TypeVar("E", bound=Exchange)


def shorten(text: str, limit: int) -> str:
    """Cut the middle out: a long text says what it is at the start and what it wants at the end."""
    if len(text) <= limit:
        return text
    room = limit - len(CUT_MARK)
    if room < 2:
        return text[:limit]
    return text[: room - room // 2] + CUT_MARK + text[-(room // 2) :]


def fit_files(files: Sequence[Attachment], *, chars: int) -> list[Attachment]:
    """Short files stay whole, and the others share what is left."""
    shares = [0] * len(files)
    for done, place in enumerate(sorted(range(len(files)), key=lambda i: len(files[i].text))):
        shares[place] = min(len(files[place].text), chars // (len(files) - done))
        chars -= shares[place]
    return [file.cut(share) for file, share in zip(files, shares, strict=True)]


def fit_window(exchanges: Sequence[E], *, chars: int, size: Callable[[E], int] = len) -> list[E]:
    """The newest exchanges that fit in `chars`, oldest first.

    The newest is shortened rather than dropped, since a follow-up means nothing without it. Its
    files give way before its words do.
    """
    kept: list[E] = []
    room = chars
    for exchange in reversed(exchanges):
        room -= size(exchange)
        if room < 0:
            break
        kept.append(exchange)
    if kept or not exchanges:
        return kept[::-1]
    last = exchanges[-1]
    room = chars - (size(last) - len(last))
    if room < 2:
        return []
    question = shorten(last.question, max(room // 2, room - len(last.answer)))
    answer = shorten(last.answer, room - len(question))
    files = fit_files(last.files, chars=room - len(question) - len(answer))
    return [replace(last, question=question, answer=answer, files=files)]
