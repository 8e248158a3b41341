"""Searches a short array, inside a kernel."""

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel


@kernel
def contains(values: NDArray[np.integer], wanted: int) -> bool:
    # No early exit: without branches, the comparisons are made several at a time.
    found = False
    for position in range(len(values)):
        found |= values[position] == wanted
    return found


@kernel
def count_bits(word: int) -> int:
    """Count the set bits of a 32-bit number."""
    word -= word >> 1 & 0x55555555
    word = (word & 0x33333333) + (word >> 2 & 0x33333333)
    return ((word + (word >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF
