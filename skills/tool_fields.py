"""The fields that tools return. Tools do not declare them, so they are read from known results."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outline:
    """Stands for results that are customers' own. It has none of their values."""

    fields: frozenset[str]  # what a template is checked against
    shown: frozenset[str]  # those of them that give nothing away


# Functions that give, for a tool's name, the `data` of some results of it, or outlines.
sources: list[Callable[[str], Iterable[Any]]] = []


def results_of(tool_name: str) -> list[Any]:
    return [data for source in sources for data in source(tool_name)]


def samples_in(known: list[Any]) -> list[Any]:
    return [data for data in known if not isinstance(data, Outline)]


def fields_of(results: Mapping[str, list[Any]], *, to_show: bool = False) -> set[str]:
    """The placeholders that these tools' results can fill, with 0 for any place in a list."""
    fields: set[str] = set()
    for name, known in results.items():
        for data in known:
            if isinstance(data, Outline):
                fields |= data.shown if to_show else data.fields
            else:
                fields.update(_paths(data if isinstance(data, dict) else {}), _paths({name: data}))
    return fields


def offered(results: Mapping[str, list[Any]]) -> list[str]:
    """The same to choose from: without the longer forms that begin with a tool's name."""
    fields = fields_of(results, to_show=True)
    return sorted(path for path in fields if path.split(".")[0] not in results)


def may_fill(placeholder: str, fields: set[str]) -> bool:
    """Also if it looks into a list that was only seen empty, which says nothing of its rows."""
    path = _any_place(placeholder)
    return path in fields or any(
        path.startswith(f"{field}.0") and not any(f.startswith(f"{field}.") for f in fields)
        for field in fields
    )


def _any_place(placeholder: str) -> str:
    return ".".join("0" if key.isdecimal() else key for key in placeholder.split("."))


def _paths(value: Any, *at: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, *at, key)
        return
    items = value if isinstance(value, list) else []
    for item in items:
        yield from _paths(item, *at, "0")
    if not any(isinstance(item, dict | list) for item in items):
        yield _any_place(".".join(at))
