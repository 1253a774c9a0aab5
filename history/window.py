"""How much of a conversation the next turn gets to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

CUT_MARK = " […] "


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str
    skill: str = ""

    def __len__(self) -> int:
        return len(self.question) + len(self.answer)


def shorten(text: str, limit: int) -> str:
    """Cut the middle out: a long text says what it is at the start and what it wants at the end."""
    if len(text) <= limit:
        return text
    room = limit - len(CUT_MARK)
    if room < 2:
        return text[:limit]
    return text[: room - room // 2] + CUT_MARK + text[-(room // 2) :]


def fit_window(exchanges: Sequence[Exchange], *, chars: int) -> list[Exchange]:
    """The newest exchanges that fit in `chars`, oldest first.

    The newest is shortened rather than dropped, since a follow-up means nothing without it.
    """
    kept: list[Exchange] = []
    room = chars
    for exchange in reversed(exchanges):
        room -= len(exchange)
        if room < 0:
            break
        kept.append(exchange)
    if kept or not exchanges or chars < 2:
        return kept[::-1]
    last = exchanges[-1]
    question = shorten(last.question, max(chars // 2, chars - len(last.answer)))
    return [replace(last, question=question, answer=shorten(last.answer, chars - len(question)))]
