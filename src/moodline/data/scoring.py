"""Labels a file. The output has its own columns, then `predicted_label` and `confidence`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodline.data.cells import is_blank
from moodline.data.keywords import PREDICTED_LABEL
from moodline.data.sources import Source
from moodline.data.unlabelled import UnlabelledBatch, UnlabelledSource, read_unlabelled
from moodline.data.writing import write_table
from moodline.settings import ReadOptions

Classifier = Callable[[pa.Array, pa.Array | None], pa.RecordBatch]
"""Takes texts and their topics, if known. Returns the columns to add: `predicted_label` and any others."""
BatchClassifier = Callable[[UnlabelledBatch], pa.RecordBatch]
"""The same for a batch, whose groups and times it may also use."""

_MAX_LINES_NAMED = 20
# Only ASCII, so that an emoji or a word in an unspaced script that follows a link is still labelled.
_LINK = r"(https?://|www\.[\w-]|[\w-]+(\.[\w-]+)*\.[a-z]{2,}/)[!-~]*"
_ONLY_LINKS = rf"""^[\s\pZ]*(b['"])?(?i:{_LINK}[\s\pZ]*)+$"""


@dataclass
class Scored:
    """The counts from scoring a file. rows = labelled + empty + links + malformed."""

    choices: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    links: int = 0
    """Texts that are only links."""
    malformed: int = 0
    malformed_lines: list[int] = field(default_factory=list)
    """The numbers of the first few malformed lines."""
    label_counts: Counter[str] = field(default_factory=Counter)

    @property
    def labelled(self) -> int:
        return self.label_counts.total()

    @property
    def empty(self) -> int:
        return self.rows - self.labelled - self.links - self.malformed

    @property
    def counts(self) -> dict[str, int]:
        kinds = ("labelled", "empty", "links", "malformed")
        return {"read": self.rows} | {kind: getattr(self, kind) for kind in kinds}

    @property
    def warnings(self) -> list[str]:
        """A sentence on the links and one on the malformed lines, if there were any."""
        lines = ", ".join(map(str, self.malformed_lines))
        counts = {
            f"Rows whose text is only a link, kept without a label: {self.links:,}.": self.links,
            f"Malformed lines, kept without a label: {self.malformed:,} (at {lines}).": self.malformed,
        }
        return [sentence for sentence, count in counts.items() if count]

    def label(self, rows: UnlabelledBatch, label: BatchClassifier) -> pa.RecordBatch:
        """Label the rows that have a text and count them all. Return the added columns, for every row."""
        are_links = pc.match_substring_regex(rows.texts, _ONLY_LINKS)
        kept = pc.invert(pc.or_(is_blank(rows.texts), are_links))
        added = label(rows.filter(kept) if kept.false_count else rows)
        self._count(rows, added[PREDICTED_LABEL], are_links.true_count)
        if not kept.false_count:
            return added
        present = kept.to_numpy(zero_copy_only=False)
        return added.take(pa.array(np.cumsum(present) - 1, mask=~present))

    def _count(self, rows: UnlabelledBatch, labels: pa.Array, links: int) -> None:
        self.rows += len(rows.texts)
        self.links += links
        self.malformed += len(rows.malformed_lines)
        self.malformed_lines += rows.malformed_lines[: _MAX_LINES_NAMED - len(self.malformed_lines)].tolist()
        for entry in labels.drop_null().value_counts().to_pylist():
            self.label_counts[entry["values"]] += entry["counts"]


def score_file(
    source: Source,
    output: str | Path,
    classify: Classifier,
    options: ReadOptions,
    raw: bool = False,
    usual_topic: str | None = None,
) -> Scored:
    """Stream the source to the output. Empty texts, bare links and malformed lines get no label."""
    with read_unlabelled(source, options, usual_topic=usual_topic) as unlabelled:
        return write_scored(unlabelled, output, lambda rows: classify(rows.texts, rows.topics), raw)


def write_scored(
    unlabelled: UnlabelledSource, output: str | Path, label: BatchClassifier, raw: bool
) -> Scored:
    """Do the same for a source that is open."""
    scored = Scored()

    def batches() -> Iterator[pa.RecordBatch]:
        for rows in unlabelled:
            added = scored.label(rows, label)
            names = _rename_clashes(rows.table.schema.names, added.schema.names, scored.choices)
            yield pa.record_batch([*rows.table.columns, *added.columns], [*names, *added.schema.names])

    write_table(batches(), output, raw=raw, inputs=unlabelled.files)
    scored.choices = unlabelled.choices | scored.choices
    return scored


def _rename_clashes(names: list[str], added: list[str], choices: dict[str, str]) -> list[str]:
    """Rename the input's own columns that have the name of an added one."""
    for taken in added:
        new = taken
        while new in names:
            new = f"previous_{new}"
        if new != taken:
            names = [new if name == taken else name for name in names]
            choices[f"the input's {taken}"] = f"kept as {new}"
    return names
