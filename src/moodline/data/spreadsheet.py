"""Keeping a tweet from becoming a formula when a CSV file is opened in a spreadsheet, and undoing that."""

import pyarrow as pa
import pyarrow.compute as pc

# Cells that already start with apostrophes get one more, so that exactly one can always be taken off.
_FORMULA = r"^'*[=+\-@\t\r]"
_ESCAPED = r"^'+[=+\-@\t\r]"
_NUMBER = r"^[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"


def needs_escape(cells: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))


def unescape(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(cells, _ESCAPED), pc.utf8_slice_codeunits(cells, 1), cells)


def was_escaped(cells: pa.Array, scored: bool) -> bool:
    """Whether a sample of cells is from a file that was escaped. Elsewhere, `'@name said'` is a quotation."""
    escaped = pc.match_substring_regex(cells, _ESCAPED)
    return not pc.and_not(needs_escape(cells), escaped).true_count and (scored or escaped.true_count >= 3)
