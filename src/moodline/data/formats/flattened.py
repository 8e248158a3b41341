"""Reads posts that were flattened into a table, where a cut text has its whole in another column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from moodline.data.formats.base import Reader, RecordChunk
from moodline.data.formats.shapes import PLATFORMS
from moodline.data.keywords import name_key

_MISSING = ["", "NA", "nan", "NaN", "None", "null", "NULL"]


def with_whole_texts(reader: Reader) -> Reader:
    """Wrap the reader if its columns are twarc-csv's, or include one such as `retweeted_status.text`."""
    positions = {name_key(name): position for position, name in enumerate(reader.names)}
    is_escaped = any(name.startswith("__twarc.") for name in reader.names)
    for platform in () if reader.candidates else PLATFORMS:
        paths = [path for path in platform.columns["text"].split("|") if name_key(path) in positions]
        own = [positions[name_key(path)] for path in paths if "." not in path]
        whole = [positions[name_key(path)] for path in paths if "." in path]
        if own and (whole or is_escaped):
            return _WholeTextReader(reader, own, whole, is_escaped)
    return reader


class _WholeTextReader(Reader):
    """Picking one of the `own` columns gives the first of the `whole` columns that is filled, if any is."""

    def __init__(self, reader: Reader, own: list[int], whole: list[int], is_escaped: bool) -> None:
        self._reader, self._own, self._whole, self._is_escaped = reader, own, whole, is_escaped
        self.names, self.sample, self.column_offset = reader.names, reader.sample, reader.column_offset

    @property
    def choices(self) -> dict[str, str]:
        names = ", ".join(self.names[n] for n in self._whole)
        return self._reader.choices | ({"whole texts from": names} if names else {})

    def batches(self, picks: Sequence[int], whole: bool = False) -> Iterator[RecordChunk]:
        self._reader.text_column = self.text_column
        for chunk in self._reader.batches([*picks, *self._whole], whole):
            others, pairs = chunk.picked[len(picks) :], zip(picks, chunk.picked, strict=False)
            picked = [self._texts(cells, others) if pick in self._own else cells for pick, cells in pairs]
            yield replace(chunk, picked=picked)

    def _texts(self, own: pa.Array, others: list[pa.Array]) -> pa.Array:
        filled = [pc.if_else(pc.is_in(cells, pa.array(_MISSING)), None, cells) for cells in others]
        texts = pc.coalesce(*filled, own)
        # Left as it is, `\n` would put an n before the next word.
        return pc.replace_substring(texts, "\\n", "\n") if self._is_escaped else texts
