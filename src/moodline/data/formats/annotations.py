"""Reads a labelling tool's export in any format, with a column for the answers to each question."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from moodline.data.cells import as_values, strings, texts_of
from moodline.data.columns import Column, Columns
from moodline.data.formats.answers import Answers
from moodline.data.formats.base import Reader, RecordChunk
from moodline.data.formats.fields import Record
from moodline.data.keywords import LABEL_WORDS, NON_LABEL_WORDS
from moodline.data.votes import majority
from moodline.errors import MoodlineError

_Votes = dict[str, list[Any]]


@dataclass(frozen=True)
class Tool:
    """How one labelling tool writes annotations."""

    name: str
    requires: str
    """Regular expressions that must each match a column's name; `a,b` matches two adjacent columns."""
    answers: Callable[[Record], Answers]
    data: str = ""
    """The prefix of the columns that were imported into the tool."""
    item: str = ""
    """The column that identifies a text, if each annotator's answer is a row of its own."""
    own_time: str = ""
    """The column that says when the tool got the text or its label, and not when it was posted."""
    is_nested: bool = False
    """Whether the answers are inside `annotations`, so that a column with a question's name is another."""

    def fits(self, names: Sequence[str]) -> bool:
        header, patterns = "\n".join(names), self.requires.replace(",", "\n").split(" ")
        return all(re.search(f"^(?:{pattern})$", header, re.MULTILINE) for pattern in patterns)


class AnnotationReader(Reader):
    """Wraps the reader of an export. Picking a question gives its answers; `whole` keeps the raw columns."""

    def __init__(self, reader: Reader, tool: Tool) -> None:
        self._reader, self._tool = reader, tool
        self.column_offset = reader.column_offset
        self._renamed_questions = {name: f"annotations.{name}" for name in reader.names if tool.is_nested}
        # The first thousands of tasks may be unlabelled, so the whole file is searched for questions.
        records = self._all_votes()
        sampled = list(islice(records, len(reader.sample[0])))
        self._questions = list(dict.fromkeys(name for votes in chain(sampled, records) for name in votes))
        renamed = {tool.own_time: f"annotation.{tool.own_time}"} if tool.own_time else {}
        self.names = [renamed.get(name, name) for name in reader.names]
        self.names += [name for name in self._questions if name not in reader.names]
        self.sample = [
            _answers(sampled, name).to_pylist() if name in self._questions else reader.sample[position]
            for position, name in enumerate(self.names)
        ]
        # Without annotations, labels that were imported will do.
        imported = [name for name in reader.names if name.removeprefix(tool.data).lower() in LABEL_WORDS]
        self.candidates = {
            "text": [name for name in reader.names if name.startswith(tool.data)],
            "label": self._added_labels() or self._questions or imported,
        }
        self._aliases = self._find_aliases()
        for name in [name for name in self._aliases if name not in self.names]:
            self.names.append(name)
            self.sample.append(self.sample[self._aliases[name]])

    @property
    def choices(self) -> dict[str, str]:
        return self._reader.choices | {"export": self._tool.name}

    def batches(self, picks: Sequence[int], whole: bool = False) -> Iterator[RecordChunk]:
        picks = list(map(self._resolve, picks))
        aliases = {name: n for name, n in self._aliases.items() if whole and name not in self._reader.names}
        item = [self.names.index(self._tool.item)] if self._tool.item else []
        wanted = {*picks, *aliases.values(), *item}
        self._reader.text_column = text = (
            None if self.text_column is None else self._resolve(self.text_column)
        )
        raw = [
            n
            for n in wanted
            if self.names[n] not in self._questions or (n == text and n < len(self._reader.names))
        ]
        for chunk in self._reader.batches(raw, whole=True):
            votes = self._votes(chunk)
            cells = dict(zip(raw, chunk.picked, strict=True))
            cells |= {n: _answers(votes, self.names[n]) for n in wanted - cells.keys()}
            table: pa.RecordBatch = chunk.whole
            for name, n in aliases.items():
                column = cells[n] if n in raw else _majorities(votes, self.names[n])
                table = table.append_column(name, pc.if_else(pc.equal(column, ""), None, column))
            items = cells[item[0]] if item else None
            yield replace(chunk, picked=[cells[n] for n in picks], whole=table, items=items)

    def _added_labels(self) -> list[str]:
        """Return the columns of labels that the tool cannot have written, such as an adjudicated one."""
        names = self._reader.names if self._tool.is_nested else []
        columns = [Column(n, name, self._reader.sample[n]) for n, name in enumerate(names) if "." not in name]
        labels = [each for each in columns if each.is_like(LABEL_WORDS) and not each.is_like(NON_LABEL_WORDS)]
        return [each.name for each in labels if each.values]

    def _resolve(self, position: int) -> int:
        return self._aliases.get(self.names[position], position)

    def _find_aliases(self) -> dict[str, int]:
        """Map each flat column that the export lacks to the one that it stands for, where that is clear."""
        found = {
            name: self.names.index(self._tool.data + name)
            for name in ("id", "created_at", "author")
            if self._tool.data + name in self.names
        }
        columns = Columns(self, "")
        with suppress(MoodlineError):
            text = columns.text(None, [])
            found["text"] = text.position
            found["label"] = columns.label([text]).position
        self.text_column = None
        taken = {name.partition(".")[0] for name in self.names[: len(self._reader.names)]}
        return {name: position for name, position in found.items() if name not in taken}

    def _all_votes(self) -> Iterator[_Votes]:
        for chunk in self._reader.batches([], whole=True):
            yield from compress(self._votes(chunk), chunk.faults.is_null().to_pylist())

    def _votes(self, chunk: RecordChunk) -> list[_Votes]:
        """Return, for each record, the answers to each question."""
        table: pa.RecordBatch = chunk.whole
        found: list[_Votes] = []
        names = table.schema.names
        for values in zip(*map(as_values, table.columns), strict=True):
            votes = defaultdict(list)
            for question, answer in self._tool.answers(dict(zip(names, values, strict=True))):
                name = self._renamed_questions.get(question, question)
                for vote in answer if isinstance(answer, list) else [answer]:
                    if vote not in (None, ""):
                        votes[name].append(vote if isinstance(vote, list | dict) else str(vote))
            found.append(votes)
        return found


def _answers(records: list[_Votes], question: str) -> pa.Array:
    """Return the answer that most gave, or else all of them: --labels may yet merge some into a majority."""

    def answer(votes: list[Any]) -> Any:
        if not votes or not all(isinstance(vote, str) for vote in votes):
            return votes or None
        if len(votes) == 1:
            return votes[0]
        top, count = Counter(votes).most_common(1)[0]
        return top if 2 * count > len(votes) else sorted(votes)

    return texts_of([answer(votes.get(question, [])) for votes in records])


def _majorities(records: list[_Votes], question: str) -> pa.Array:
    return strings([majority(v for v in votes.get(question, []) if isinstance(v, str)) for votes in records])
