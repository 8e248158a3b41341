"""Reads JSON and JSON Lines."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from moodline.data.cells import json_cells, strings, texts_of, to_json
from moodline.data.formats.base import NESTED_TEXT, SAMPLE_ROWS, Reader, RecordChunk
from moodline.data.formats.decoding import TextFile
from moodline.data.formats.document import DECODER, json_values, records_in
from moodline.data.formats.fields import Record
from moodline.data.formats.posts import Platform, find_platform
from moodline.data.formats.shapes import PLATFORMS, TOOLS
from moodline.data.limits import MAX_COLUMNS
from moodline.errors import MoodlineError

_Path = tuple[str, ...]
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_MAX_DEPTH = 6
_RECOGNITION_RECORDS = 200
_BATCH_RECORDS = 2_048
"""Fewer than in a table's batch, because a parsed tweet takes about ten kilobytes."""


@dataclass(frozen=True)
class _Chunk:
    records: list[Any]
    """The parsed records. One that is not a JSON object counts as malformed."""
    lines: NDArray[np.int64]
    contents: Callable[[pa.Array], pa.Array]


class _ObjectReader(Reader):
    format: str

    def __init__(self, text: TextFile) -> None:
        self._text, self._notices, self._has_malformed = text, 0, False
        # A stream may open with only notices, and a page may fill a chunk by itself.
        head = (record for chunk in islice(self._parse(), 3) for record in chunk.records)
        self._platform = find_platform(list(islice(head, _RECOGNITION_RECORDS)), PLATFORMS)
        rows = (record for chunk in self._chunks() for record in chunk.records)
        first = list(islice((row for row in rows if row and isinstance(row, dict)), SAMPLE_ROWS))
        self._flat = list(self._platform.columns) if self._platform else []
        paths = chain((path for record in first for path in _paths(record)), zip(self._flat))
        self._paths = list(dict.fromkeys(paths))
        if not 0 < len(self._paths) <= MAX_COLUMNS:
            raise MoodlineError(
                f"{text.file.name} holds no list of records; give a JSON object for each tweet."
            )
        self.names = [".".join(path) for path in self._paths]
        self.sample = [texts_of(_field(first, path)).to_pylist() for path in self._paths]
        self.candidates = {"text": ["text"]} if self._platform else {}

    @property
    def choices(self) -> dict[str, str]:
        choices = {"format": self.format, "encoding": self._text.encoding}
        if self._platform:
            choices["export"] = self._platform.name
        return choices | ({"records that are not posts": f"{self._notices:,}"} if self._notices else {})

    @abstractmethod
    def _parse(self) -> Iterator[_Chunk]:
        """Yield the records as they are in the file."""

    def _chunks(self) -> Iterator[_Chunk]:
        """Yield the rows, in at least one chunk."""
        self._notices, is_empty = 0, True
        for chunk in self._parse():
            for part in self._posts(chunk, self._platform) if self._platform else [chunk]:
                is_empty = False
                yield part
        if is_empty:
            yield _numbered([], 1)

    def _posts(self, chunk: _Chunk, platform: Platform) -> Iterator[_Chunk]:
        rows, origins = [], []
        for position, record in enumerate(chunk.records):
            found, notices = platform.rows(record)
            rows += found
            origins += [position] * len(found)
            self._notices += notices
        for start in range(0, len(rows), _BATCH_RECORDS):
            part = slice(start, start + _BATCH_RECORDS)
            yield _Chunk(
                rows[part],
                chunk.lines[origins[part]],
                partial(_post_contents, rows[part], origins[part], chunk),
            )

    def batches(self, picks: Sequence[int], whole: bool = False) -> Iterator[RecordChunk]:
        schema = self._output_schema() if whole else None
        for chunk in self._chunks():
            records = chunk.records
            faults = [None if isinstance(record, dict) else "not a JSON object" for record in records]
            columns: dict[int | None, list[Any]] = {
                pick: _field(records, self._paths[pick]) for pick in picks
            }
            texts = columns.get(self.text_column, [])
            for row, text in enumerate(texts):
                if isinstance(text, list | dict):
                    texts[row], faults[row] = None, NESTED_TEXT
            yield RecordChunk(
                picked=[texts_of(columns[pick]) for pick in picks],
                lines=chunk.lines,
                faults=strings(faults),
                contents=chunk.contents,
                whole=schema and pa.record_batch([_typed(records, field) for field in schema], schema=schema),
            )

    def _output_schema(self) -> pa.Schema:
        """Return the types, with room in the text column for the raw text of any malformed record."""
        schema, text = self._schema, self.text_column
        if self._has_malformed and text is not None and text < len(self._paths):
            position = schema.get_field_index(self._paths[text][0])
            if (field := schema.field(position)).type != pa.string():
                return schema.set(position, field.with_type(pa.json_()))
        return schema

    @cached_property
    def _schema(self) -> pa.Schema:
        """Infer types in a first pass, since any record may add a field. Mixed or nested ones stay JSON."""
        kinds = defaultdict(set)
        for chunk in self._chunks():
            for record in chunk.records:
                self._has_malformed |= not isinstance(record, dict)
                for name, value in record.items() if isinstance(record, dict) else ():
                    kinds[name].add(object if type(value) is int and abs(value) >> 63 else type(value))
            if len(kinds) > MAX_COLUMNS:
                raise MoodlineError(
                    f"{self._text.file.name} has more than {MAX_COLUMNS:,} fields; leave some out."
                )
        only = {name: kinds[name] - {type(None)} or {str} for name in [*kinds, *self._flat]}
        return pa.schema(
            {n: _TYPES.get(k.pop() if len(k) == 1 else object, pa.json_()) for n, k in only.items()}
        )


class JsonLinesReader(_ObjectReader):
    format = "JSON Lines"

    def _parse(self) -> Iterator[_Chunk]:
        for lines, numbers in self._text.non_blank_lines():
            yield _Chunk(list(map(parse_line, lines.to_pylist())), numbers, lines.take)


class JsonReader(_ObjectReader):
    """A list or a series of values, which is streamed, or one object that holds the records."""

    format = "JSON"

    def __init__(self, text: TextFile, records: Iterable[Any] | None = None) -> None:
        self._records = records
        if records is None and not text.head.lstrip().startswith(b"["):
            first, *more = islice(json_values(text), 2)
            if not more:
                self._records = [first] if _is_known(first) else records_in(first, text.file.name)
        super().__init__(text)

    def _parse(self) -> Iterator[_Chunk]:
        values = json_values(self._text) if self._records is None else iter(self._records)
        line, are_texts = 1, True
        while records := list(map(_unquoted, islice(values, _BATCH_RECORDS))):
            are_texts = are_texts and (line > 1 or all(isinstance(record, str) for record in records))
            if are_texts:
                records = [{"text": record} if isinstance(record, str) else record for record in records]
            yield _numbered(records, line)
            line += len(records)

    def _chunks(self) -> Iterator[_Chunk]:
        """Number the rows again, since one page gives many."""
        line = 1
        for chunk in super()._chunks():
            yield replace(chunk, lines=np.arange(len(chunk.records)) + line)
            line += len(chunk.records)


def parse_line(line: str) -> Any:
    """Return the JSON value that is the whole of the line, or None."""
    line = line.strip()
    try:
        value, end = DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return None
    return _unquoted(value) if end == len(line) else None


def _unquoted(value: Any) -> Any:
    """Return the object that a string spells, as after `json.dump` of a stream's raw line; else the value."""
    return (parse_line(value) or value) if isinstance(value, str) and value.startswith('{"') else value


def _is_known(document: Any) -> bool:
    """Return whether an object is a known page, post or task, and so not a table with lists for columns."""
    if not isinstance(document, dict) or isinstance(document.get("id"), list | dict):
        return False
    names = [".".join(path) for path in _paths(document)]
    is_task = any(tool.data and tool.fits(names) and any(tool.answers(document)) for tool in TOOLS)
    return is_task or find_platform([document], PLATFORMS) is not None


def _numbered(records: list[Any], first: int) -> _Chunk:
    return _Chunk(records, np.arange(len(records)) + first, partial(_as_json, records))


def _post_contents(rows: list[Any], origins: list[int], chunk: _Chunk, positions: pa.Array) -> pa.Array:
    """Return each post as JSON, not its whole page; and a record that could not be parsed as it was."""
    return strings(
        [
            to_json(rows[n])
            if chunk.records[origins[n]] is not None
            else chunk.contents(pa.array([origins[n]]))[0].as_py()
            for n in positions.to_pylist()
        ]
    )


def _paths(record: Record, above: _Path = ()) -> Iterator[_Path]:
    for name, value in record.items():
        if isinstance(value, dict) and value and len(above) < _MAX_DEPTH:
            yield from _paths(value, (*above, name))
        else:
            yield (*above, name)


def _field(values: list[Any], path: _Path) -> list[Any]:
    for name in path:
        values = [value.get(name) if isinstance(value, dict) else None for value in values]
    return values


def _typed(objects: list[Any], field: pa.Field) -> pa.Array:
    values = _field(objects, (field.name,))
    if isinstance(field.type, pa.JsonType):
        return json_cells(values)
    return strings(values) if field.type == pa.string() else pa.array(values, field.type)


def _as_json(records: list[Any], positions: pa.Array) -> pa.Array:
    return strings([to_json(records[position]) for position in positions.to_pylist()])
