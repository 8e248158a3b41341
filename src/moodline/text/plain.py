"""Skips plain characters many at a time, so that the rest alone needs a closer look."""

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel

_AMPERSAND, _BACKSLASH = map(np.uint32, b"&\\")
_STRIDE = 64


@kernel
def plain_end(values: NDArray[np.uint32], at: int, limit: int) -> int:
    """Return the first position from `at` that may start an entity or an escape, or is `limit` or above."""
    while at < len(values):
        # No branches and no constant length, so that the compiler vectorises this loop.
        block, plain = values[at : at + _STRIDE], np.uint32(0)
        for step in range(len(block)):
            plain = np.uint32(plain + _is_plain(block[step], limit))
        if plain < len(block):
            break
        at += len(block)
    while at < len(values) and _is_plain(values[np.uint64(at)], limit):
        at += 1
    return at


@kernel
def shift_bounds(bounds: NDArray[np.int64], row: int, end: int, shift: int) -> int:
    """Add `shift` to the bounds, from `row` on, that are at or before `end`. Return the next row."""
    while row < len(bounds) and bounds[row] <= end:
        bounds[row] += shift
        row += 1
    return row


@kernel
def _is_plain(point: np.uint32, limit: int) -> bool:
    return (point < np.uint32(limit)) & (point != _AMPERSAND) & (point != _BACKSLASH)
