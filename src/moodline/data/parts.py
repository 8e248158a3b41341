"""What sampling and splitting give."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Part:
    """Distinct rows on one side of the split, in a shuffled order."""

    rows: pa.Table
    """The columns of `Dataset.rows`."""
    labels: NDArray[np.int32]
    """Positions in `Split.classes`."""
    keys: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def texts(self) -> pa.ChunkedArray:
        return self.rows["text"]

    @property
    def topics(self) -> pa.ChunkedArray | None:
        return self.rows["topic"] if "topic" in self.rows.column_names else None

    def take(self, positions: NDArray[np.integer]) -> Self:
        return type(self)(self.rows.take(positions), self.labels[positions], self.keys[positions])


@dataclass(frozen=True)
class Merged:
    """What became of rows that share a key."""

    repeats: int
    """Rows left out because another row stands for their key."""
    conflicts: int
    """Keys that came with more than one label, ties included."""
    tied_rows: int
    """Rows set aside because no label had the majority."""


@dataclass(frozen=True)
class Split:
    classes: tuple[str, ...]
    train: Part
    test: Part
    merged: Merged
    left_out_for_test: int = 0
    """Training rows left out because a fixed test file repeats them."""
    topic_column: str | None = None
