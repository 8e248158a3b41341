"""Keeping a tweet from becoming a formula when a CSV file is opened in a spreadsheet, and undoing that."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.cells import buffers

# Cells that already start with apostrophes get one more, so that exactly one can always be taken off.
_FORMULA = r"^'*[=+\-@\t\r]"
_ESCAPED = r"^'+[=+\-@\t\r]"
_NUMBER = r"^[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"


def needs_escape(cells: pa.Array) -> NDArray[np.bool_]:
    """The first byte settles nearly every cell, which spares them the patterns."""
    offsets, data = buffers(cells)
    first = np.where(np.diff(offsets), data.take(offsets[:-1], mode="clip") if len(data) else 0, 0)
    needed = np.isin(first, list(b"=@\t\r"))
    unsure = np.flatnonzero(np.isin(first, list(b"+-'")))
    some = cells.take(unsure)
    needed[unsure] = pc.and_not(
        pc.match_substring_regex(some, _FORMULA), pc.match_substring_regex(some, _NUMBER)
    )
    return needed


def unescape(cells: pa.Array) -> pa.Array:
    if not pc.starts_with(cells, "'").true_count:
        return cells
    return pc.if_else(pc.match_substring_regex(cells, _ESCAPED), pc.utf8_slice_codeunits(cells, 1), cells)


def was_escaped(cells: pa.Array, scored: bool) -> bool:
    """Whether a sample of cells is from a file that was escaped. Elsewhere, `'@name said'` is a quotation."""
    escaped = pc.match_substring_regex(cells, _ESCAPED).true_count
    return np.count_nonzero(needs_escape(cells)) == escaped and (scored or escaped >= 3)
