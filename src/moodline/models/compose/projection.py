"""Turns another model's scores, and its embeddings if it has any, into scores for new classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.models.base import Contributions, Scorer, Scores, State
from moodline.models.batch import Batch

_TEXTS_AT_ONCE = 20_000
"""Embeddings take far more memory than texts."""


@dataclass(frozen=True, eq=False)
class Projection(Scorer):
    kind = "compose.projection"
    is_slow = False

    base: Scorer
    base_classes: tuple[str, ...]
    weights: NDArray[np.float32]
    """A row for each of the base's classes, then for each dimension of its embeddings; a column a class."""

    def decision_function(self, batch: Batch) -> Scores:
        if len(batch) > _TEXTS_AT_ONCE:
            parts = np.array_split(np.arange(len(batch)), 1 + len(batch) // _TEXTS_AT_ONCE)
            return np.concatenate([self.decision_function(batch.take(rows)) for rows in parts])
        # Not BLAS, whose rounding depends on how many rows there are.
        return np.einsum("rf,fc->rc", outputs_of(self.base, batch), self.weights)

    def contributions(self, text: str, topic: str | None) -> Contributions | None:
        # Rows for embeddings have no exact split, even where a cascade's student gives the scores.
        if len(self.weights) > len(self.base_classes) or not (own := self.base.contributions(text, topic)):
            return None
        return Contributions(own.words, own.weights @ self.weights, own.bias @ self.weights)

    @property
    def children(self) -> list[Scorer]:
        return [self.base]

    def state(self) -> State:
        return vars(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["base"], tuple(state["base_classes"]), state["weights"])


def outputs_of(base: Scorer, batch: Batch) -> Scores:
    """Return the base's scores, followed by its embeddings if it has any."""
    embeddings = base.embeddings(batch)  # First, since that pass through a network gives the scores too.
    return batch.scores(base) if embeddings is None else np.hstack([batch.scores(base), embeddings])
