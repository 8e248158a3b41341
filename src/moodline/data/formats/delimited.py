"""Reads CSV, TSV and other delimited text, and plain text with one tweet per line.

The separator, line end and quoting are detected, and so is whether the text is a table at all.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodline.data.formats.decoding import TextFile
from moodline.data.formats.grid import GridReader, detect_layout, sample_rows
from moodline.data.formats.layout import Layout, is_name
from moodline.data.formats.records import (
    MULTILINE,
    NO_SEPARATOR,
    QUOTED,
    STRAY,
    Dialect,
    Records,
    parse_block,
)
from moodline.data.keywords import TEXT_WORDS, is_sentiment, name_key
from moodline.data.limits import MAX_COLUMNS
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

_PLACEHOLDER = b"\x1f"
"""Replaces a separator of several bytes, because the scanner takes only one."""
# Ordered from rarest to commonest in tweets. If two separators fit equally well, the earlier wins.
SEPARATORS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}
# Tweets rarely hold these, so two on a line are evidence even where the lines' widths vary.
_RAGGED_WEIGHTS = {"\t": 1, "|": 0.85, ";": 0.85}
_HEAD_BYTES = 1 << 19


class DelimitedReader(GridReader):
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self._text, self._separator = text, _parse_separator(options.separator)
        head = self._to_placeholder(text.head)
        dialect = _detect_dialect(
            head, self._to_placeholder(self._separator) or "".join(SEPARATORS.values()).encode()
        )
        records = self._from_placeholder(_parse_head(head, dialect))
        _check_shape(records, text.file.name)
        has_tabs = dialect.separator == ord("\t")
        layout = detect_layout(records, options, exact=has_tabs)
        declared = text.file.extension in (".csv", ".tsv")
        self._is_plain = False
        if not self._separator and not _is_table(records, layout, declared or has_tabs):
            dialect = Dialect(NO_SEPARATOR, ord(text.newline))
            records = _parse_head(head, dialect)
            _check_shape(records, text.file.name)
            layout = detect_layout(records, options)
            if layout.header is None:
                layout, self._is_plain = replace(layout, names=["text"]), not declared
        self._dialect = (
            replace(dialect, quoting=False) if self._is_plain else _detect_quoting(dialect, records)
        )
        super().__init__(records, layout, may_be_escaped=not self._is_plain)

    @property
    def choices(self) -> dict[str, str]:
        separator = self._separator.decode() or chr(self._dialect.separator)
        name = next((name for name, sign in SEPARATORS.items() if sign == separator), repr(separator))
        form = "a text a line" if self._dialect.separator == NO_SEPARATOR else f"{name}-separated"
        return {"format": form, "encoding": self._text.encoding, **super().choices}

    def _records(self) -> Iterator[Records]:
        rest, line = b"", 1
        for block in self._text.line_blocks(bytes([self._dialect.newline])):
            records, rest = self._parse(rest + self._to_placeholder(block), line, final=False)
            line = int(records.lines[-1])
            yield self._from_placeholder(records)
        if rest:
            yield self._from_placeholder(self._parse(rest, line, final=True)[0])

    def _parse(self, block: bytes, line: int, final: bool) -> tuple[Records, bytes]:
        """Parse a block, and parse it again if two stray quotes were taken for one multi-line text."""
        records, rest = parse_block(block, self._dialect, line, final)
        well_formed = self._is_well_formed(records)
        suspects = records.flags & MULTILINE > 0
        if np.any(records.flags == QUOTED) and not records.count(STRAY):
            suspects &= ~well_formed  # This file is properly quoted.
        rows = [
            row
            for row in np.flatnonzero(suspects)
            if self._spans_records(records.raw[row].as_py(), well_formed[row])
        ]
        if not rows:
            return records, rest
        single_lines = np.zeros(block.count(self._dialect.newline), np.bool_)
        for row in rows:
            single_lines[records.lines[row] - line : records.lines[row + 1] - line] = True
        return parse_block(block, self._dialect, line, final, single_lines)

    def _spans_records(self, record: str, well_formed: bool) -> bool:
        """Return whether a multi-line record is really several. A true one's end lines may resemble rows."""
        if len(self.names) == 1:
            return self._is_plain
        lines = record.split(chr(self._dialect.newline))[:-1]
        first, *middle, last = (
            self.layout.resembles_record(line.split(chr(self._dialect.separator))) for line in lines
        )
        return any(middle) or (last and (first or not well_formed))

    def _to_placeholder(self, block: bytes) -> bytes:
        return block.replace(self._separator, _PLACEHOLDER) if len(self._separator) > 1 else block

    def _from_placeholder(self, records: Records) -> Records:
        if len(self._separator) <= 1:
            return records
        cells, raw = (
            pc.replace_substring(part, _PLACEHOLDER, self._separator)
            for part in (records.cells.values, records.raw)
        )
        return replace(records, cells=pa.ListArray.from_arrays(records.cells.offsets, cells), raw=raw)


def _parse_separator(option: str | None) -> bytes:
    separator = SEPARATORS.get(option, option.replace("\\t", "\t")) if option else ""
    if set(separator) & set('"\r\n'):
        raise MoodlineError("--separator cannot be a quote or a line end; give the text between columns.")
    return separator.encode()


def _check_shape(head: Records, name: str) -> None:
    if not head.filled.any():
        raise MoodlineError(f"{name} is empty; give a file with a tweet on each row.")
    if np.median(head.widths[sample_rows(head)]) > MAX_COLUMNS:
        raise MoodlineError(f"{name} has more than {MAX_COLUMNS:,} columns; check that it is a table.")


def _parse_head(head: bytes, dialect: Dialect) -> Records:
    newline = bytes([dialect.newline])
    end = head.find(newline, _HEAD_BYTES) + 1
    return parse_block(head[:end] or head + newline, dialect, 1, final=True)[0]


def _detect_dialect(head: bytes, separators: bytes) -> Dialect:
    newlines = b"\n\r" if head.count(b"\r") > 2 * head.count(b"\r\n") else b"\n"
    # Scores count lines, so they compare only dialects with one line end. The wrong one gives few records.
    best = [
        max((Dialect(separator, newline) for separator in separators), key=partial(_dialect_score, head))
        for newline in newlines
    ]
    return max(best, key=lambda dialect: np.bincount(_parse_head(head, dialect).widths)[2:].max(initial=0))


def _detect_quoting(dialect: Dialect, head: Records) -> Dialect:
    """Turn quoting off if most quotes are stray: the file was written unquoted, so quotes are text."""
    return replace(dialect, quoting=head.count(STRAY) <= head.count(QUOTED))


def _is_table(head: Records, layout: Layout, declared: bool) -> bool:
    """Tell a table from plain tweets, which have commas too but no header and no numbers or labels.

    `declared` is true if the file's extension or its tabs indicate a table.
    """
    rows = sample_rows(head)
    widths, first = head.widths[rows], head.cells[rows[0]].as_py()
    if len(layout.names) == 1:
        return bool(np.all(widths > 1))
    share = np.isin(widths, [*layout.widths]).mean()
    if layout.header is not None and (declared or (all(map(is_name, layout.names)) and share > 0.5)):
        return True
    if len(first) == 1 and name_key(first[0]) in TEXT_WORDS and not any(layout.kinds):
        return False
    if any(kind.numbers or any(map(is_sentiment, kind.words)) for kind in layout.kinds):
        return bool(share > 0.5)
    is_prose = not declared and all(cell.startswith(" ") for cell in first[1:])
    return bool(share > 0.5 and not is_prose if any(layout.kinds) else declared and share > 0.9)


def _dialect_score(content: bytes, dialect: Dialect) -> tuple[float, bool]:
    """Score a dialect: the lines in records of the commonest width above 1, and whether the first is one."""
    head = _parse_head(content, dialect)
    rows = np.flatnonzero(head.filled)
    widths = head.widths[rows]
    weights = np.where(head.flags[rows] & STRAY, 0.9, 1) * (widths > 1) * np.diff(head.lines)[rows]
    votes = np.bincount(widths, weights, minlength=1)
    ragged = votes[3:].sum() * _RAGGED_WEIGHTS.get(chr(dialect.separator), 0)
    return max(votes.max(), ragged), bool(len(rows) and widths[0] == votes.argmax())
