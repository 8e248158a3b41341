"""Undoes HTML entities such as `&amp;` and literal escapes such as `\\u2019`."""

from html.entities import name2codepoint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.text.inputs import Points
from moodline.text.plain import plain_end, shift_bounds

_MAX_NAME_LENGTH, _ALL_POINTS = 8, 0x110000
_AMPERSAND, _SEMICOLON, _HASH, _BACKSLASH, _U, _X, _ZERO, _A = map(ord, "&;#\\ux0a")
_NAMED = sorted(
    (int.from_bytes(name.encode()), point) for name, point in (name2codepoint | {"apos": 39}).items()
)
_NAMES, _NAMED_POINTS = np.array(_NAMED, np.int64).T.copy()


def unescape(points: Points) -> Points:
    """Decode entities and escapes. This rewrites `points` in place, since no text grows."""
    size = _unescape(points.values, points.bounds)
    return points if size == len(points.values) else Points(points.values[:size], points.bounds)


@kernel
def _unescape(values: NDArray[np.uint32], bounds: NDArray[np.int64]) -> int:
    at = written = row = 0
    while True:
        end = plain_end(values, at, _ALL_POINTS)
        row = shift_bounds(bounds, row, end, written - at)
        for step in range(end - at if written < at else 0):
            values[np.uint64(written + step)] = values[np.uint64(at + step)]
        written += end - at
        if row == len(bounds):
            return written
        point, at, stop = np.int64(values[end]), end + 1, bounds[row]
        if point == _BACKSLASH:
            point, at = _escape(values, end, stop)
        # Exports are often escaped twice, as in `&amp;lt;`.
        while point == _AMPERSAND:
            named, after = _entity(values, at, stop)
            if named < 0:
                break
            point, at = named, after
        values[written] = point
        written += 1


@kernel
def _entity(values: NDArray[np.uint32], start: int, stop: int) -> tuple[int, int]:
    """Return the character named from `start` to the next semicolon, or -1, and where the name ends."""
    end, name = start, 0
    while end < min(stop, start + _MAX_NAME_LENGTH) and values[end] != _SEMICOLON and 32 < values[end] < 128:
        name = name << 8 | values[end]
        end += 1
    if end == stop or end == start or values[end] != _SEMICOLON:
        return -1, start
    if values[start] == _HASH:
        is_hex = values[start + 1] | 32 == _X
        point = _number(values, start + 1 + is_hex, end, 16 if is_hex else 10)
        return (point if _is_character(point) else -1), end + 1
    for position in range(len(_NAMES)):
        if _NAMES[position] == name:
            return _NAMED_POINTS[position], end + 1
    return -1, start


@kernel
def _escape(values: NDArray[np.uint32], at: int, stop: int) -> tuple[int, int]:
    unit = _escaped_unit(values, at, stop)
    if _is_character(unit):
        return unit, at + 6
    low = _escaped_unit(values, at + 6, stop)
    if 0xD800 <= unit < 0xDC00 <= low < 0xE000:
        return 0x10000 + ((unit - 0xD800) << 10) + low - 0xDC00, at + 12
    return _BACKSLASH, at + 1


@kernel
def _escaped_unit(values: NDArray[np.uint32], at: int, stop: int) -> int:
    if at + 6 > stop or values[at] != _BACKSLASH or values[at + 1] != _U:
        return -1
    return _number(values, at + 2, at + 6, 16)


@kernel
def _number(values: NDArray[np.uint32], start: int, stop: int, base: int) -> int:
    number: Any = 0
    for at in range(start, stop):
        digit, letter = np.int64(values[at]) - _ZERO, np.int64(values[at] | 32) - _A
        if 0 <= digit < 10:
            number = number * base + digit
        elif 0 <= letter < base - 10:
            number = number * base + letter + 10
        else:
            return -1
    return number


@kernel
def _is_character(point: int) -> bool:
    return 0 < point < 0xD800 or 0xE000 <= point < 0x110000
