"""The fields that tools return. Tools do not declare them, so they are read from known results."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

# Functions that give, for a tool's name, the `data` of some results of it.
sources: list[Callable[[str], Iterable[Any]]] = []


def results_of(tool_name: str) -> list[Any]:
    return [data for source in sources for data in source(tool_name)]


def fields_of(results: Mapping[str, list[Any]]) -> set[str]:
    """The placeholders that these tools' results can fill, with 0 for any place in a list."""
    return {
        path
        for name, known in results.items()
        for data in known
        for path in [*_paths(data if isinstance(data, dict) else {}), *_paths({name: data})]
    }


def offered(results: Mapping[str, list[Any]]) -> list[str]:
    """The same to choose from: without the longer forms that begin with a tool's name."""
    return sorted(path for path in fields_of(results) if path.split(".")[0] not in results)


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
