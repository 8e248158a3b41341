"""Reading a labelled source. Every record is either kept or quarantined."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodline.data import sources
from moodline.data.cells import is_blank
from moodline.data.columns import Columns
from moodline.data.corpora import CORPORA
from moodline.data.dataset import Dataset
from moodline.data.formats.base import Batch, Reader, merge_choices
from moodline.data.formats.decoding import read_ahead
from moodline.data.formats.detect import open_reader
from moodline.data.formats.typed import FrameReader
from moodline.data.labels import LabelRules, SetAside, check_spellings
from moodline.data.limits import MAX_TEXT_CHARACTERS
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

if TYPE_CHECKING:
    from pandas import DataFrame


def read_labelled(source: "str | Path | DataFrame | None", options: ReadOptions) -> Dataset:
    """Read a file, folder, glob, URL, known corpus or DataFrame; None is the bundled example."""
    if source is not None and not isinstance(source, str | Path):
        return _read("the DataFrame", [_Input("the DataFrame", FrameReader(source), options)], options)
    if source in CORPORA:
        options = CORPORA[str(source)].fill(options)
    with sources.resolve(source) as files:
        inputs = (_Input(file.name, open_reader(file, options), options, file.label) for file in files)
        return _read(sources.describe(source), inputs, options)


class _Input:
    """One file, with its columns chosen. `label` is the class of all its rows, if it has no column for it."""

    def __init__(self, name: str, reader: Reader, options: ReadOptions, label: str | None = None) -> None:
        self._name, self._reader, self._label = name, reader, label
        columns = Columns(reader, name)
        named = {"text": options.text, "label": options.label, "topic": options.topic}
        self._columns = {role: columns.named(given, role) for role, given in named.items() if given}
        self._columns["text"] = columns.text(options.text, list(self._columns.values()))
        if not label:
            self._columns["label"] = columns.label(options.label, list(self._columns.values()))
        if self._columns["text"] == self._columns.get("label"):
            raise MoodlineError(f"--text and --label both name {self._columns['text']}; change one of them.")

    @property
    def choices(self) -> dict[str, str]:
        roles = {"text": "", "label": "the file's name"} | self._columns
        return self._reader.choices | {f"{role} column": str(column) for role, column in roles.items()}

    def tables(self) -> Iterator[tuple[pa.Table, Batch]]:
        """Every record with the columns of `Dataset.rows`, the label as it is written, and its `fault`."""
        for batch in read_ahead(self._reader.batches([column.position for column in self._columns.values()])):
            cells = dict(zip(self._columns, batch.picked, strict=True))
            columns = {
                "text": cells["text"].cast(pa.large_string()),
                "label": pa.repeat(self._label, len(batch.lines)) if self._label else cells["label"],
                "file": pa.DictionaryArray.from_arrays(np.zeros(len(batch.lines), np.int32), [self._name]),
                "line": batch.lines,
                "fault": self._faults(batch, cells),
            }
            if "topic" in cells:
                columns["topic"] = pc.utf8_trim_whitespace(cells["topic"])
            yield pa.table(columns), batch

    def _faults(self, batch: Batch, cells: dict[str, pa.Array]) -> pa.Array:
        texts = cells["text"]
        checks = {"empty text": is_blank(texts)}
        if pc.greater(pc.binary_length(texts), MAX_TEXT_CHARACTERS).true_count:
            too_long = pc.greater(pc.utf8_length(texts), MAX_TEXT_CHARACTERS)
            checks[f"text of more than {MAX_TEXT_CHARACTERS:,} characters"] = too_long
        if "label" in cells and self._reader.has_header:
            same = (pc.equal(cells[role], self._columns[role].name) for role in ("text", "label"))
            checks["repeats the header"] = pc.and_(*same)
        faults = batch.faults
        for reason, failed in checks.items():
            if failed.true_count:
                faults = pc.coalesce(faults, pc.if_else(failed, reason, None))
        return faults


def _read(source: str, inputs: Iterable[_Input], options: ReadOptions) -> Dataset:
    """Junk labels are known only when all are counted, so rows in doubt keep their raw content until then."""
    rules = LabelRules(options)
    written: Counter[str] = Counter()
    tables, doubtful, each_choices = [], [], []
    for each in inputs:
        for table, batch in each.tables():
            sound = table["fault"].is_null()
            counts = {
                n["values"]: n["counts"] for n in table["label"].filter(sound).value_counts().to_pylist()
            }
            written.update(counts)
            check_spellings(written, each.choices["label column"])
            settled = pa.array(
                [label for label in counts if rules.is_settled(label, written[label])], pa.string()
            )
            in_doubt = pc.indices_nonzero(pc.invert(pc.and_(sound, pc.is_in(table["label"], settled))))
            suspects = table.drop_columns("text").take(in_doubt)
            doubtful.append(
                suspects.append_column("content", batch.contents(in_doubt).cast(pa.large_string()))
            )
            tables.append(table)
        each_choices.append(each.choices)
    if not any(map(len, tables)):
        raise MoodlineError(f"{source} has no rows; give a file with a tweet and its label on each row.")
    choices = merge_choices(each_choices)
    verdicts = rules.judge(written, choices["label column"])
    if unused := rules.unused(written):
        choices["labels named but not found"] = ", ".join(unused)
    return Dataset(
        source, _kept(tables, verdicts), _quarantined(pa.concat_tables(doubtful), verdicts), choices
    )


def _kept(tables: list[pa.Table], verdicts: dict[str, str | SetAside]) -> pa.Table:
    classes = {label: verdict for label, verdict in verdicts.items() if isinstance(verdict, str)}
    labels = pa.array(list(classes), pa.string())
    for position, table in enumerate(tables):  # In place, so that the texts are never held twice.
        keep = pc.and_(table["fault"].is_null(), pc.is_in(table["label"], labels))
        tables[position] = table if pc.all(keep).as_py() else table.filter(keep)
    rows = pa.concat_tables(tables)
    columns = {
        "text": rows["text"],
        "label": _dictionary(rows["label"], classes),
        "file": rows["file"],
        "line": rows["line"],
    }
    if "topic" in rows.column_names:
        columns["topic"] = _dictionary(
            rows["topic"], {topic: topic for topic in rows["topic"].unique().to_pylist()}
        )
    return pa.table(columns).unify_dictionaries()


def _dictionary(column: pa.ChunkedArray, names: dict[str, str]) -> pa.DictionaryArray:
    """The column under new names, sorted so that their order does not depend on the order of the rows."""
    new = pa.array(list(names.values()), pa.string())
    values = new.unique().sort()
    codes = pc.index_in(new, values).take(pc.index_in(column, pa.array(list(names), pa.string())))
    return pa.DictionaryArray.from_arrays(codes.combine_chunks(), values)


def _quarantined(doubtful: pa.Table, verdicts: dict[str, str | SetAside]) -> pa.Table:
    aside = {label: verdict for label, verdict in verdicts.items() if isinstance(verdict, SetAside)}
    which = pc.index_in(doubtful["label"], pa.array(list(aside), pa.string()))
    reasons = pc.coalesce(
        doubtful["fault"], pa.array([v.reason for v in aside.values()], pa.string()).take(which)
    )
    bad = pc.or_kleene(
        doubtful["fault"].is_valid(), pa.array([v.bad for v in aside.values()], pa.bool_()).take(which)
    )
    columns = {"file": doubtful["file"].cast(pa.string()), "line": doubtful["line"], "reason": reasons}
    return pa.table(columns | {"content": doubtful["content"], "bad": bad}).filter(reasons.is_valid())
