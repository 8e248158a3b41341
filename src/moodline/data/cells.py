"""Columns of any type as text, and as the plain values that JSON can hold."""

import json
from datetime import date, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_json(value: Any) -> str:
    return _ENCODER.encode(value)


def strings(values: list[str | None]) -> pa.Array:
    """JSON can spell half an emoji, as in a tweet that was cut short, and UTF-8 cannot."""
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        whole = [
            value and value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for value in values
        ]
        return pa.array(whole, pa.string())


def texts_of(values: list[Any]) -> pa.Array:
    """Strings stay as they are, missing values are empty, and the rest is written as in JSON."""
    return strings([value if isinstance(value, str) else _as_text(value) for value in values])


def as_text(column: pa.Array) -> pa.Array:
    if isinstance(column.type, pa.JsonType) or not _can_cast(column.type):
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


def buffers(texts: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """A string array's offsets and bytes, without a copy. Both are read-only, so a kernel compiles once."""
    _, offsets, data = (memoryview(buffer or b"").toreadonly() for buffer in texts.buffers())
    return np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), np.frombuffer(data, np.uint8)


def _can_cast(kind: pa.DataType) -> bool:
    is_bytes = (
        pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    )
    return not (is_bytes or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _as_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    return to_json(value) if isinstance(value, bool | dict | list) else _plain(value)


def _plain(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if isinstance(value, date | time) else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)
