"""Looks up nested fields of JSON records, whatever their types turn out to be."""

from functools import cache
from typing import Any

Record = dict[str, Any]
_SCALARS = (str, int, float)


def field(value: Any, path: tuple[str, ...]) -> Any:
    """Follow a path of names, in which `0` is a list's first item. Return None if it leads nowhere."""
    for name in path:
        if isinstance(value, dict):
            value = value.get(name)
        elif name == "0" and isinstance(value, list) and value:
            value = value[0]
        else:
            return None
    return value


def first(record: Record, paths: str) -> Any:
    """Return the first text or number at the dotted paths in `a.b|c`, preferring one that is not empty."""
    found = None
    for path, _ in _parse(paths):
        if path[0] in record and isinstance(value := field(record, path), _SCALARS):
            if value != "":
                return value
            found = value
    return found


def has(record: Record, conditions: str) -> bool:
    """Return whether every condition holds: `id a.b|type=Note` needs `id`, and `a.b` or that `type`."""
    return all(
        any(
            field(record, path) == wanted if wanted else field(record, path) is not None
            for path, wanted in _parse(alternatives)
        )
        for alternatives in conditions.split()
    )


def objects_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


@cache
def _parse(alternatives: str) -> list[tuple[tuple[str, ...], str]]:
    parts = (each.partition("=") for each in alternatives.split("|"))
    return [(tuple(path.split(".")), wanted) for path, _, wanted in parts]
