"""CSV and its relatives, down to plain text with a tweet a line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodline.data.formats.decoding import Text
from moodline.data.formats.dialect import SEPARATORS, best_dialect, cut_head, is_table, with_quoting
from moodline.data.formats.grid import GridReader, first_rows, layout_of
from moodline.data.formats.records import MULTILINE, NO_SEPARATOR, QUOTED, STRAY, Dialect, Records, cut
from moodline.data.limits import MAX_COLUMNS
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

_STAND_IN = b"\x1f"
"""The scanner takes a separator of one byte, so ASCII's unit separator stands in for a longer one."""


class DelimitedReader(GridReader):
    def __init__(self, text: Text, options: ReadOptions) -> None:
        self._text, self._given = text, _parse_separator(options.separator)
        head = self._shorten(text.head)
        dialect = best_dialect(head, self._shorten(self._given) or "".join(SEPARATORS.values()).encode())
        records = self._lengthen(cut_head(head, dialect))
        _check_shape(records, text.file.name)
        layout = layout_of(records, options)
        declared = text.file.extension in (".csv", ".tsv")
        self._is_plain = False
        if not self._given and not is_table(records, layout, declared or dialect.separator == ord("\t")):
            dialect = Dialect(NO_SEPARATOR, ord(text.newline))
            records = cut_head(head, dialect)
            _check_shape(records, text.file.name)
            layout = layout_of(records, options)
            if layout.header is None:
                layout, self._is_plain = replace(layout, names=["text"]), not declared
        self._dialect = replace(dialect, quoting=False) if self._is_plain else with_quoting(dialect, records)
        super().__init__(records, layout, may_be_escaped=not self._is_plain)

    @property
    def choices(self) -> dict[str, str]:
        separator = self._given.decode() or chr(self._dialect.separator)
        name = next((name for name, sign in SEPARATORS.items() if sign == separator), repr(separator))
        form = "a text a line" if self._dialect.separator == NO_SEPARATOR else f"{name}-separated"
        return {"format": form, "encoding": self._text.encoding, **super().choices}

    def _records(self) -> Iterator[Records]:
        rest, line = b"", 1
        for block in self._text.whole_lines(bytes([self._dialect.newline])):
            records, rest = self._cut(rest + self._shorten(block), line, final=False)
            line = int(records.lines[-1])
            yield self._lengthen(records)
        if rest:
            yield self._lengthen(self._cut(rest, line, final=True)[0])

    def _cut(self, block: bytes, line: int, final: bool) -> tuple[Records, bytes]:
        """Cut once, and again if two stray quotes have passed for one text of several lines."""
        records, rest = cut(block, self._dialect, line, final)
        sound = self._is_sound(records)
        suspects = records.flags & MULTILINE > 0
        if np.any(records.flags == QUOTED) and not records.count(STRAY):
            suspects &= ~sound  # This file's writer knew how to quote.
        rows = [
            row for row in np.flatnonzero(suspects) if self._swallows(records.raw[row].as_py(), sound[row])
        ]
        if not rows:
            return records, rest
        alone = np.zeros(block.count(self._dialect.newline), np.bool_)
        for row in rows:
            alone[records.lines[row] - line : records.lines[row + 1] - line] = True
        return cut(block, self._dialect, line, final, alone)

    def _swallows(self, record: str, sound: bool) -> bool:
        """Whether its lines are records by themselves. In a true one, the first or the last may seem so."""
        if len(self.names) == 1:
            return self._is_plain
        lines = record.split(chr(self._dialect.newline))[:-1]
        first, *middle, last = (
            self.layout.resembles_record(line.split(chr(self._dialect.separator))) for line in lines
        )
        return any(middle) or (last and (first or not sound))

    def _shorten(self, block: bytes) -> bytes:
        return block.replace(self._given, _STAND_IN) if len(self._given) > 1 else block

    def _lengthen(self, records: Records) -> Records:
        if len(self._given) <= 1:
            return records
        cells, raw = (
            pc.replace_substring(part, _STAND_IN, self._given) for part in (records.cells.values, records.raw)
        )
        return replace(records, cells=pa.ListArray.from_arrays(records.cells.offsets, cells), raw=raw)


def _parse_separator(option: str | None) -> bytes:
    separator = SEPARATORS.get(option, option.replace("\\t", "\t")) if option else ""
    if set(separator) & set('"\r\n'):
        raise MoodlineError("--separator cannot be a quote or a line end; give what stands between columns.")
    return separator.encode()


def _check_shape(head: Records, name: str) -> None:
    if not head.filled.any():
        raise MoodlineError(f"{name} is empty; give a file with a tweet on each row.")
    if np.median(head.widths[first_rows(head)]) > MAX_COLUMNS:
        raise MoodlineError(f"{name} has more than {MAX_COLUMNS:,} columns; check that it is a table.")
