"""Reading a labelled source. Every record is either kept or quarantined."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodline.data import sources
from moodline.data.columns import Columns
from moodline.data.corpora import CORPORA
from moodline.data.dataset import Dataset
from moodline.data.formats.base import Batch, Reader
from moodline.data.formats.detect import open_reader
from moodline.data.labels import LabelRules, SetAside, check_spellings
from moodline.data.limits import MAX_TEXT_CHARACTERS
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

if TYPE_CHECKING:
    from pandas import DataFrame

_WORD = pa.dictionary(pa.int32(), pa.string())
_ROWS = pa.schema(
    {"text": pa.large_string(), "label": _WORD, "file": _WORD, "line": pa.int64(), "topic": _WORD}
)
_QUARANTINE = pa.schema(
    {
        "file": pa.string(),
        "line": pa.int64(),
        "reason": pa.string(),
        "content": pa.large_string(),
        "bad": pa.bool_(),
    }
)


def read_labelled(source: "str | Path | DataFrame | None", options: ReadOptions) -> Dataset:
    """Read a file, folder, glob, URL, known corpus or DataFrame; None is the bundled example."""
    if source is not None and not isinstance(source, str | Path):
        return _read("a DataFrame", [_Input("DataFrame", frame_reader(source), options)], options)
    if source in CORPORA:
        options = CORPORA[str(source)].fill(options)
    with sources.resolve(source) as files:
        inputs = [_Input(file.name, open_reader(file, options), options, file.label) for file in files]
        return _read(sources.describe(source), inputs, options)


class _Input:
    """One file, with its columns chosen."""

    def __init__(self, name: str, reader: Reader, options: ReadOptions, label: str | None = None) -> None:
        self.name, self._reader, self._label = name, reader, label
        columns = Columns(reader, name)
        named = {"text": options.text, "label": options.label, "topic": options.topic}
        self.columns = {role: columns.named(given, role) for role, given in named.items() if given}
        self.columns["text"] = columns.text(options.text, list(self.columns.values()))
        if not label:
            self.columns["label"] = columns.label(options.label, list(self.columns.values()))
        if self.columns["text"] == self.columns.get("label"):
            raise MoodlineError(f"--text and --label both name {self.columns['text']}; change one of them.")

    @property
    def choices(self) -> dict[str, str]:
        roles = {"text": "", "label": "the file's name"} | self.columns
        return self._reader.choices | {f"{role} column": str(column) for role, column in roles.items()}

    def pieces(self) -> Iterator["_Piece"]:
        for batch in self._reader.batches([column.position for column in self.columns.values()]):
            cells = dict(zip(self.columns, batch.picked, strict=True))
            labels = pa.repeat(self._label, len(batch.lines)) if self._label else cells["label"]
            yield _Piece(self, batch, cells, labels.dictionary_encode(), self._faults(batch, cells))

    def _faults(self, batch: Batch, cells: dict[str, pa.Array]) -> pa.Array:
        texts = cells["text"]
        checks = {"empty text": pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts))}
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_TEXT_CHARACTERS:
            too_long = pc.greater(pc.utf8_length(texts), MAX_TEXT_CHARACTERS)
            checks[f"text of more than {MAX_TEXT_CHARACTERS:,} characters"] = too_long
        if "label" in cells and self._reader.has_header:
            same = (pc.equal(cells[role], self.columns[role].name) for role in ("text", "label"))
            checks["repeats the header"] = pc.and_(*same)
        faults = batch.faults
        for reason, failed in checks.items():
            if failed.true_count:
                faults = pc.coalesce(faults, pc.if_else(failed, reason, None))
        return faults


@dataclass(frozen=True)
class _Piece:
    """A batch that waits for the verdicts on the labels, which need the counts of the whole source."""

    input: _Input
    batch: Batch
    cells: dict[str, pa.Array]
    labels: pa.DictionaryArray
    faults: pa.Array

    def label_counts(self) -> dict[str, int]:
        tally = self.labels.filter(self.faults.is_null()).value_counts().to_pylist()
        return {entry["values"]: entry["counts"] for entry in tally}

    def divide(self, verdicts: dict[str, str | SetAside]) -> tuple[pa.Table, pa.Table]:
        """The kept rows and the quarantined ones."""
        judged = [verdicts.get(label) for label in self.labels.dictionary.to_pylist()]
        reasons = pa.array([v.reason if isinstance(v, SetAside) else None for v in judged], pa.string())
        reasons = pc.coalesce(self.faults, reasons.take(self.labels.indices))
        bad = pa.array([isinstance(v, SetAside) and v.bad for v in judged], pa.bool_()).take(
            self.labels.indices
        )
        classes = pa.array([v if isinstance(v, str) else None for v in judged], pa.string())
        rows = {
            "text": self.cells["text"].cast(pa.large_string()),
            "label": classes.take(self.labels.indices),
            "file": pa.DictionaryArray.from_arrays(np.zeros(len(reasons), np.int32), [self.input.name]),
            "line": self.batch.lines,
        }
        if "topic" in self.cells:
            rows["topic"] = pc.utf8_trim_whitespace(self.cells["topic"])
        out = pc.indices_nonzero(reasons.is_valid())
        quarantine = {
            "file": pa.repeat(self.input.name, len(out)),
            "line": self.batch.lines[out],
            "reason": reasons.take(out),
            "content": self.batch.contents(out),
            "bad": pc.or_(self.faults.is_valid(), bad).take(out),
        }
        kept = pa.table(rows)
        return kept.filter(reasons.is_null()) if len(out) else kept, pa.table(quarantine).cast(_QUARANTINE)


def _read(source: str, inputs: list[_Input], options: ReadOptions) -> Dataset:
    rules = LabelRules(options)
    column = inputs[0].choices["label column"]
    written: Counter[str] = Counter()
    pieces = []
    for piece in (piece for each in inputs for piece in each.pieces()):
        pieces.append(piece)
        written.update(piece.label_counts())
        check_spellings(written, column)
    if not any(len(piece.labels) for piece in pieces):
        raise MoodlineError(f"{source} has no rows; give a file with a tweet and its label on each row.")
    verdicts = rules.judge(written, column)
    kept, quarantined = zip(*(piece.divide(verdicts) for piece in pieces), strict=True)
    rows = pa.concat_tables(kept)
    for name in {"label", "file", "topic"} & set(rows.column_names):
        rows = rows.set_column(rows.column_names.index(name), name, _sorted_dictionary(rows[name]))
    choices = merge_choices([each.choices for each in inputs])
    if unused := rules.unused(written):
        choices["labels named but not found"] = ", ".join(unused)
    return Dataset(source, rows, pa.concat_tables(quarantined), choices)


def merge_choices(each: list[dict[str, str]]) -> dict[str, str]:
    merged = {"files": str(len(each))} if len(each) > 1 else {}
    for key in dict.fromkeys(key for choices in each for key in choices):
        merged[key] = "; ".join(dict.fromkeys(choices[key] for choices in each if key in choices))
    return merged


def _sorted_dictionary(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Sorted, so that the order of the classes does not depend on the order of the rows."""
    values = column.unique().cast(pa.string()).sort()
    return pa.DictionaryArray.from_arrays(pc.index_in(column, values).combine_chunks(), values)
