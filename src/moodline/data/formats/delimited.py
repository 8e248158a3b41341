"""CSV and its relatives, down to plain text with a tweet a line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from moodline.data.formats.decoding import Text
from moodline.data.formats.grid import GridReader, first_rows, layout_of
from moodline.data.formats.layout import Layout
from moodline.data.formats.records import MULTILINE, NO_SEPARATOR, QUOTED, STRAY, Dialect, Records, cut
from moodline.data.limits import MAX_COLUMNS
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

# Where two fit equally well the earlier wins, as the rarer one in tweets.
_SEPARATORS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}
_HEAD_BYTES = 1 << 19
_UNIT_SEPARATOR = b"\x1f"


class DelimitedReader(GridReader):
    def __init__(self, text: Text, options: ReadOptions) -> None:
        self._text = text
        given = options.separator and _SEPARATORS.get(
            options.separator, options.separator.replace("\\t", "\t")
        )
        self._given = given.encode() if given else b""
        if set(self._given) & set(b'"\r\n'):
            raise MoodlineError(
                "--separator cannot be a quote or a line end; give what stands between columns."
            )
        separators = self._one_byte(self._given) or "".join(_SEPARATORS.values()).encode()
        head = self._one_byte(text.head)
        dialects = [Dialect(separator, newline) for newline in b"\n\r" for separator in separators]
        self._dialect = max(dialects, key=lambda dialect: _fit(_cut_head(head, dialect)))
        records = _cut_head(head, self._dialect)
        if not records.filled.any():
            raise MoodlineError(f"{text.file.name} is empty; give a file with a tweet on each row.")
        if np.median(records.widths[first_rows(records)]) > MAX_COLUMNS:
            raise MoodlineError(
                f"{text.file.name} has more than {MAX_COLUMNS:,} columns; check that it is a table."
            )
        layout = layout_of(records, options)
        if not given and not self._is_table(records, layout):
            self._dialect = Dialect(NO_SEPARATOR, ord(text.newline))
            records = _cut_head(head, self._dialect)
            layout = layout_of(records, options)
            if layout.header is None:
                layout = replace(layout, names=["text"])
        self._is_plain = self._dialect.separator == NO_SEPARATOR and layout.header is None
        self._is_plain &= text.file.extension not in (".csv", ".tsv")
        if self._is_plain or _count(records, STRAY) > _count(records, QUOTED):
            self._dialect = replace(self._dialect, quoting=False)
        super().__init__(_cut_head(head, self._dialect), layout, may_be_escaped=not self._is_plain)

    @property
    def choices(self) -> dict[str, str]:
        if self._dialect.separator == NO_SEPARATOR:
            form = "a text a line"
        else:
            separator = self._given.decode() or chr(self._dialect.separator)
            name = next((name for name, sign in _SEPARATORS.items() if sign == separator), repr(separator))
            form = f"{name}-separated"
        return {"format": form, "encoding": self._text.encoding, **super().choices}

    def _records(self) -> Iterator[Records]:
        rest, line = b"", 1
        for block in self._text.whole_lines(bytes([self._dialect.newline])):
            records, rest = self._cut(rest + self._one_byte(block), line, final=False)
            line = int(records.lines[-1])
            yield records
        if rest:
            yield self._cut(rest, line, final=True)[0]

    def _cut(self, block: bytes, line: int, final: bool) -> tuple[Records, bytes]:
        """Two stray quotes can pass for one quoted text; the lines between them give that away."""
        alone = np.full(block.count(self._dialect.newline), self._is_plain) if self._is_plain else None
        records, rest = cut(block, self._dialect, line, final, alone)
        suspects = records.flags & MULTILINE > 0
        if np.any(records.flags == QUOTED) and not _count(records, STRAY):
            suspects &= ~self._is_sound(records)  # This file's writer knew how to quote.
        swallowers = [
            row for row in np.flatnonzero(suspects) if self._holds_records(records.raw[row].as_py())
        ]
        if not swallowers:
            return records, rest
        alone = np.zeros(block.count(self._dialect.newline), np.bool_)
        for row in swallowers:
            alone[records.lines[row] - line : records.lines[row + 1] - line] = True
        return cut(block, self._dialect, line, final, alone)

    def _holds_records(self, record: str) -> bool:
        later_lines = record.split(chr(self._dialect.newline))[1:]
        rows = (line.split(chr(self._dialect.separator)) for line in later_lines)
        return len(self.names) > 1 and any(map(self.layout.resembles_record, rows))

    def _is_table(self, head: Records, layout: Layout) -> bool:
        """Plain tweets have commas too, but no header, and no column of numbers or labels."""
        if len(layout.names) == 1:
            return bool(np.all(head.widths[first_rows(head)] > 1))
        if layout.header is not None:
            return True
        share = np.isin(head.widths[first_rows(head)], [*layout.widths]).mean()
        if any(layout.kinds):
            return bool(share > 0.5)
        is_declared = self._text.file.extension in (".csv", ".tsv") or self._dialect.separator == ord("\t")
        return bool(is_declared and share > 0.9)

    def _one_byte(self, block: bytes) -> bytes:
        """The scanner takes a separator of one byte, so ASCII's own stands in for a longer one."""
        return block.replace(self._given, _UNIT_SEPARATOR) if len(self._given) > 1 else block


def _cut_head(head: bytes, dialect: Dialect) -> Records:
    newline = bytes([dialect.newline])
    end = head.find(newline, _HEAD_BYTES) + 1
    return cut(head[:end] or head + newline, dialect, 1, final=not end)[0]


def _count(records: Records, flag: int) -> int:
    return int(np.count_nonzero(records.flags & flag))


def _fit(head: Records) -> tuple[float, bool]:
    """How many records agree on a width above one, and whether the first is among them."""
    rows = np.flatnonzero(head.filled)
    widths = head.widths[rows]
    weights = np.where(head.flags[rows] & STRAY, 0.9, 1) * (widths > 1)
    votes = np.bincount(widths, weights, minlength=1)
    return votes.max(), bool(len(rows) and widths[0] == votes.argmax())
