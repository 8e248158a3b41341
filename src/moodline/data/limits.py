"""The largest input that is read. Each limit is far above what real exports hold."""

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 16_384
MAX_CLASSES = 100

# A workbook and a single JSON value cannot be streamed.
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_WORKBOOK_CELLS = 100_000_000
MAX_DOCUMENT_BYTES = 500_000_000


def max_unpacked_bytes(packed_bytes: int) -> int:
    """Tweets pack about three to one; only a decompression bomb comes near a hundred to one."""
    return max(100_000_000, 100 * packed_bytes)
