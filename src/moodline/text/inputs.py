"""Converts any container of texts to one array of code points."""

from codecs import utf_32_le_encode
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError

if TYPE_CHECKING:
    import pyarrow as pa

Texts: TypeAlias = "Sequence[Any] | pa.Array | pa.ChunkedArray"


class Points(NamedTuple):
    """Texts end to end: text `i` is `values[bounds[i]:bounds[i + 1]]`."""

    values: NDArray[np.uint32]
    bounds: NDArray[np.int64]

    def strings(self) -> list[str]:
        joined = self.values.tobytes().decode("utf-32-le", "replace")
        return list(map(joined.__getitem__, map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist())))


def as_texts(texts: Any) -> Texts:
    """Convert a string, a sequence, a Series or a one-column table to a list or an Arrow array."""
    if isinstance(texts, list):
        return texts
    if isinstance(texts, str):
        return [texts]
    if isinstance(texts, bytes | Mapping) or not (isinstance(texts, Iterable) or hasattr(texts, "shape")):
        raise MoodlineError(f"Expected texts, such as a list of strings, but got {type(texts).__name__}.")
    shape: tuple[int, ...] = getattr(texts, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise MoodlineError(f"Expected one column of texts, but got {shape[1]}: pass only that column.")
        texts = texts[:, 0] if isinstance(texts, np.ndarray) else texts[_column_names(texts)[0]]
    if hasattr(texts, "null_count") and hasattr(texts, "type"):
        return texts
    if getattr(getattr(texts, "dtype", None), "storage", None) == "pyarrow":
        return texts.array.__arrow_array__()
    if hasattr(texts, "isna"):
        return texts.astype(object).where(~texts.isna(), None).tolist()
    return list(texts)


def code_points(texts: Texts) -> Points:
    """Join the texts' code points. Missing values count as empty texts, and numbers as their digits."""
    if isinstance(texts, (list, Sequence)):  # A list is much the quicker to recognise.
        try:
            joined = "".join(texts)
        except TypeError:
            return code_points([_as_string(value) for value in texts])
        bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    else:
        joined, lengths = _joined_arrow(texts)
        bounds = np.append(0, lengths.cumsum())
    return Points(np.frombuffer(bytearray(utf_32_le_encode(joined, "replace")[0]), np.uint32), bounds)


def blank_among(texts: Texts, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return those of `rows` whose text is missing, empty or only white space."""
    some = [texts[row] for row in rows] if isinstance(texts, Sequence) else texts.take(rows).to_pylist()
    return rows[[not _as_string(text).strip() for text in some]]


def _column_names(table: Any) -> Sequence[Any]:
    return table.column_names if hasattr(table, "column_names") else table.columns


def _as_string(value: Any) -> str:
    if value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and np.isnan(value)):
        return ""
    if isinstance(value, str | int | float | np.number):
        return str(value)
    raise MoodlineError(f"Expected each text to be a string, but got {type(value).__name__}.")


def _joined_arrow(texts: "pa.Array | pa.ChunkedArray") -> tuple[str, NDArray[np.int64]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = texts.cast(pa.large_string())
    if texts.null_count:
        texts = texts.fill_null("")
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    if not len(texts):
        return "", np.zeros(0, np.int64)
    _, offsets, content = texts.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return str(content[first:last], "utf-8"), np.from_dlpack(pc.utf8_length(texts)).astype(np.int64)
