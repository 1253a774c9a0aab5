"""What the business areas share: number types, name matching and result shapes."""

from collections.abc import Callable, Iterable, Sized
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from skills.tools import Notice

Row = TypeVar("Row")
Data = dict[str, Any]

CUSTOMER = "김*수"
MONIMO, LIFE, FIRE, CARD, SECURITIES = "모니모", "삼성생명", "삼성화재", "삼성카드", "삼성증권"


def _refuse_boolean(value: Any) -> Any:
    # Pydantic would read true as 1. Its strict mode would also refuse "1000", which models send.
    if isinstance(value, bool):
        raise ValueError("참/거짓이 아닌 숫자를 적어 주세요.")
    return value


NotBoolean = BeforeValidator(_refuse_boolean)
Integer = Annotated[int, NotBoolean]
Won = Annotated[int, Field(gt=0, le=10**12, description="In won"), NotBoolean]


def squash(text: str) -> str:
    """Customers space and capitalise names freely: iD ON, idon."""
    return "".join(text.casefold().split())


def matches(wanted: str | None, *texts: str) -> bool:
    """Whether each word of a filter occurs in the texts. No filter lets everything through."""
    if wanted is None:
        return True
    words = wanted.casefold().split()
    haystack = "\n".join(map(squash, texts))
    return bool(words) and all(word in haystack for word in words)


def ranked(sentence: str, rows: Iterable[Row], words: Callable[[Row], Iterable[str]]) -> list[Row]:
    """The rows whose keywords a sentence mentions, by how much of it they account for."""
    said = squash(sentence)
    scored = [(sum(len(w) for w in map(squash, words(row)) if w in said), row) for row in rows]
    return [row for score, row in sorted(scored, key=lambda pair: -pair[0]) if score]


def pick(wanted: str, rows: Iterable[Row], names: Callable[[Row], Iterable[str]]) -> Row | None:
    """The one row that a name means. A name that fits several rows picks none of them."""
    found = [row for row in rows if matches(wanted, *names(row))]
    exact = [row for row in found if squash(wanted) in map(squash, names(row))]
    found = exact or found
    return found[0] if len(found) == 1 else None


def record(row: Any, *fields: str) -> Data:
    """A copy of a fixture row's fields (by default all), without those that have no value."""
    values = vars(row)
    return {name: values[name] for name in fields or values if values[name] is not None}


def empty_unless(rows: Sized, data: Data) -> Data | Notice:
    return data if rows else Notice("empty", data)
