"""Converts columns of any type to text, or to values that JSON can hold."""

import json
from datetime import date, time
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from moodline.text.repair import whole_characters


def to_json(value: Any) -> str:
    return _ENCODER.encode(value)


def strings(values: list[str | None]) -> pa.Array:
    """Build a string array, replacing lone surrogates (half an emoji), which UTF-8 cannot encode."""
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and whole_characters(value) for value in values], pa.string())


def texts_of(values: list[Any]) -> pa.Array:
    """Convert values to text: strings unchanged, missing values empty, and the rest as in JSON."""
    return strings([value if isinstance(value, str) else _as_text(value) for value in values])


def json_cells(values: list[Any]) -> pa.Array:
    """Build a JSON column, in which None is null."""
    return strings([None if value is None else to_json(value) for value in values]).cast(pa.json_())


def as_text(column: pa.Array) -> pa.Array:
    if isinstance(column.type, pa.JsonType):  # Lists and objects are text already, and slow to parse.
        nested, cells = is_nested(column), column.storage.cast(pa.string())
        return pc.if_else(
            nested, cells, texts_of(as_values(pc.if_else(nested, None, cells).cast(pa.json_())))
        )
    if not _can_cast(column.type):
        return texts_of(as_values(column))
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.string()).fill_null("")


def as_values(column: pa.Array) -> list[Any]:
    values = column.to_pylist()
    if isinstance(column.type, pa.JsonType):
        return [value and json.loads(value) for value in values]
    if pa.types.is_floating(column.type):
        return [value if value == value else None for value in values]
    return values


def is_blank(texts: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(pc.binary_length(texts), 0), pc.utf8_is_space(texts))


def is_nested(column: pa.Array) -> pa.Array:
    """Mark the cells that hold a list or an object."""
    if isinstance(column.type, pa.JsonType):
        return pc.match_substring_regex(column.storage, r"^\s*[\[{]").fill_null(False)
    return column.is_valid() if pa.types.is_nested(column.type) else pa.repeat(False, len(column))


def _can_cast(kind: pa.DataType) -> bool:
    is_bytes = (
        pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    )
    return not (is_bytes or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _as_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    return to_json(value) if isinstance(value, bool | dict | list) else _scalar_text(value)


def _scalar_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if isinstance(value, date | time) else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_scalar_text)
