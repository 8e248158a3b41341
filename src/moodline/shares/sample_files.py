"""Writes a sample as a workbook, as a plain table, or as a file that a labelling tool imports."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import pyarrow as pa
import pyarrow.compute as pc

from moodline.data import keywords
from moodline.data.columns import Column
from moodline.data.formats.writers import MAX_CELL_CHARACTERS, write_xlsx
from moodline.data.keywords import SAMPLE_ID, name_key
from moodline.data.limits import MAX_TEXT_CHARACTERS
from moodline.data.sources import is_url
from moodline.data.writing import check_output, whole_or_nothing, write_table
from moodline.errors import MoodlineError
from moodline.shares.labelled import sample_ids
from moodline.shares.sampling import Draw

_Row = dict[str, Any]
_MAX_LIST_CHARACTERS = 255
"""Excel's limit for a drop-down's own list. A longer one has to be a range of cells."""
_RESERVED = {"id", "data", "filename", "user", "annotations", "annotator", "sampleid"}
"""Names that the labelling tools use for their own fields."""


@dataclass(frozen=True)
class ImportFormat:
    """What a labelling tool imports."""

    suffix: str
    record: Callable[[_Row], _Row]
    steps: Callable[[str, Sequence[str]], list[str]]
    """Takes the file's name and the classes, and returns the lines that say what to do in the tool."""


def _label_studio_steps(output: str, classes: Sequence[str]) -> list[str]:
    return [
        f"In Label Studio, create a project, import {output}, and paste this under Labeling Setup > Code:",
        "  <View>",
        '    <Text name="text" value="$text"/>',
        '    <Choices name="label" toName="text" choice="single">',
        *(f"      <Choice value={quoteattr(label)}/>" for label in classes),
        "    </Choices>",
        "  </View>",
        "Label the tasks in order, and export them as JSON.",
    ]


def _doccano_steps(output: str, classes: Sequence[str]) -> list[str]:
    return [
        f"In doccano, create a Text Classification project with these labels: {', '.join(classes)}.",
        f"Import {output} as JSONL, label the texts in order, and export them as JSONL.",
    ]


def _argilla_steps(output: str, classes: Sequence[str]) -> list[str]:
    return [
        "Load it into Argilla 2, with ARGILLA_API_URL and ARGILLA_API_KEY set:",
        "  import argilla as rg",
        "  client = rg.Argilla()",
        f"  question = rg.LabelQuestion('label', labels={list(classes)!r})",
        "  settings = rg.Settings([rg.TextField('text')], [question], allow_extra_metadata=True)",
        f"  dataset = rg.Dataset({Path(output).stem!r}, settings=settings, client=client).create()",
        f"  dataset.records.from_json({output!r})",
        "Label the records in order, and export them with dataset.records.to_json('labelled.json').",
    ]


def _argilla_record(row: _Row) -> _Row:
    metadata = {name: value for name, value in row.items() if name != "text"}
    record = {"id": row[SAMPLE_ID], "fields": {"text": row["text"]}, "metadata": metadata}
    return record | {"suggestions": {}, "responses": {}}


IMPORT_FORMATS = {
    "label-studio": ImportFormat(".json", lambda row: {"data": row, "annotations": []}, _label_studio_steps),
    "doccano": ImportFormat(".jsonl", lambda row: row | {"label": []}, _doccano_steps),
    "argilla": ImportFormat(".json", _argilla_record, _argilla_steps),
}


def check_name(output: str, tool: str | None) -> None:
    """Raise if the output's name does not fit its format, before any work is done."""
    if tool and (is_url(output) or Path(output).suffix.lower() != IMPORT_FORMATS[tool].suffix):
        suffix = IMPORT_FORMATS[tool].suffix
        raise MoodlineError(f"--for {tool} writes a {suffix} file; name one, as in -o sample{suffix}.")
    check_output(output)


def sample_table(drawn: Draw) -> tuple[pa.Table, list[str]]:
    """Return the rows to label, and the grouping columns that they leave out."""
    texts = pc.utf8_slice_codeunits(drawn.texts, 0, min(MAX_TEXT_CHARACTERS, MAX_CELL_CHARACTERS // 2))
    columns = {"text": texts.cast(pa.string()), "label": pa.nulls(len(drawn), pa.string())}
    hidden = [name for name, values in drawn.by.items() if _would_mislead(name, values)]
    columns |= {name: values for name, values in drawn.by.items() if name not in hidden}
    if drawn.times is not None:
        name = drawn.choices["time column"]
        is_usable = name.isidentifier() and name not in columns and not _would_mislead(name, drawn.times)
        columns[name if is_usable else "posted_at"] = drawn.times
    return pa.table(columns | {SAMPLE_ID: sample_ids(drawn.keys)}), hidden


def _would_mislead(name: str, values: pa.Array) -> bool:
    """Return whether a column would hint at the label, or be taken for the label or the text later."""
    column = Column(0, name, values.fill_null("").to_pylist())
    return (
        column.has_sentiments
        or column.is_like(keywords.LABEL_WORDS)
        or column.is_called(frozenset({"predicted", "prediction", "confidence", "probability"}))
        or name_key(name) in keywords.TEXT_WORDS | _RESERVED
    )


def write_sample(
    table: pa.Table, output: str, classes: Sequence[str], about: Sequence[str], tool: str | None
) -> None:
    """Write the rows to label. A workbook has a drop-down of `classes`, and `about` on a second sheet."""
    path = Path(output).expanduser()
    if tool:
        records = [IMPORT_FORMATS[tool].record(row) for row in table.drop_columns("label").to_pylist()]
        # In ASCII, because Argilla reads the file in the machine's own encoding.
        lines = list(map(json.dumps, records))
        content = "\n".join(lines) if path.suffix.lower() == ".jsonl" else "[\n" + ",\n".join(lines) + "\n]"
        with whole_or_nothing(path) as stream:
            stream.write(f"{content}\n".encode())
    elif path.suffix.lower() == ".xlsx":
        with whole_or_nothing(path) as stream:
            write_xlsx(
                stream,
                table.schema,
                table.to_batches(),
                raw=True,
                add_sheet=lambda book: _labelling_sheet(book, table, classes, about),
            )
    else:
        write_table(table, output)


def _labelling_sheet(book: Any, table: pa.Table, classes: Sequence[str], about: Sequence[str]) -> Any:
    """Add the sheets, and return the one for the tweets."""
    sheet, notes = book.add_worksheet("tweets"), book.add_worksheet("about")
    # Formatted as text, so that editing a tweet that starts with = or @ does not make it a formula.
    wrapped = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
    answer = book.add_format({"valign": "top", "num_format": "@", "bg_color": "#FFF8DC"})
    aside = book.add_format({"valign": "top", "font_color": "#666666"})
    sheet.set_column(0, 0, 90, wrapped)
    sheet.set_column(1, 1, min(max(12, *map(len, classes)) + 4, 40), answer)
    for position, name in enumerate(table.column_names[2:], 2):
        longest = pc.max(pc.utf8_length(table[name])).as_py() or 0
        sheet.set_column(position, position, min(max(longest, len(name)) + 2, 32), aside)
    sheet.set_row(0, None, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    sheet.data_validation(1, 1, len(table), 1, {"validate": "list", "source": _list_source(book, classes)})
    notes.set_column(0, 0, 110, wrapped)
    for row, line in enumerate(about):
        notes.write_string(row, 0, line)
    return sheet


def _list_source(book: Any, classes: Sequence[str]) -> list[str] | str:
    if len(",".join(classes)) <= _MAX_LIST_CHARACTERS and all(
        label.replace(" ", "").replace("_", "").isalnum() for label in classes
    ):
        return list(classes)
    sheet = book.add_worksheet("classes")
    sheet.hide()
    for row, label in enumerate(classes):
        sheet.write_string(row, 0, label)
    return f"=classes!$A$1:$A${len(classes)}"
