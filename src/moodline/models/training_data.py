"""The labelled rows that variants are fitted on, with their folds and the features that variants share."""

import logging
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from moodline.data.folds import Fold, Folds, Rows
from moodline.models.base_model import BaseModel
from moodline.models.batch import Batch
from moodline.models.checkpoints import Checkpoints
from moodline.settings import Metric

Value = TypeVar("Value")

SMALL_DATA = 100_000
"""Below this many training rows, a 5% holdout is too noisy to validate on, and lexicons still help."""
_HOLDOUT_ROWS, _MIN_HOLDOUT_SHARE, _MAX_HOLDOUT_SHARE = 2_000, 0.05, 0.2
# Dividing probabilities by each class's share is best for macro recall; for macro F1, about half of that is.
_BALANCE = {"accuracy": 0.0, "macro_f1": 0.5, "macro_recall": 1.0}


@dataclass(frozen=True, eq=False)
class TrainingData:
    batch: Batch
    labels: NDArray[np.int32]
    """Positions in `classes`."""
    classes: tuple[str, ...]
    groups: NDArray[np.uint64] | None = None
    """Shared by near-duplicates, which no fold separates."""
    weights: NDArray[np.float64] | None = None
    """Sample weights, all above zero."""
    metric: Metric = "macro_f1"
    seed: int = 0
    checkpoints: Checkpoints | None = None
    log_progress: Callable[[str], None] = logging.getLogger("moodline.progress").info
    base: BaseModel | None = None
    """The model that `adapted` starts from."""
    seen_by_base: NDArray[np.bool_] | None = None
    """Whether the base trained on each row. No variant is judged on those."""
    unlabelled: "TrainingData | None" = None
    """The texts that a student learns from. Their labels are a teacher's to give."""
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    def __getstate__(self) -> dict[str, Any]:
        # A Dask worker builds the features of its own variant.
        return vars(self) | {"_cache": {}}

    def __dask_tokenize__(self) -> int:
        # To name a task, Dask would print and hash the base and every cached model, which takes many seconds.
        return id(self)

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value once for all the variants and folds that ask for it."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def forget(self, keys: Iterable[Hashable]) -> None:
        """Free cached values. Any that is asked for again is computed again."""
        for key in keys:
            self._cache.pop(key, None)

    def take(self, rows: Rows) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        batch, weights = self.batch.take(rows), self.weights_of(rows)
        seen = None if self.seen_by_base is None else self.seen_by_base[rows]
        return replace(
            self, batch=batch, labels=self.labels[rows], groups=groups, weights=weights, seen_by_base=seen
        )

    def relabelled(self, labels: NDArray[np.int32]) -> Self:
        """Return the same texts with other labels. The two share a cache, which must then hold no labels."""
        other = replace(self, labels=labels)
        object.__setattr__(other, "_cache", self._cache)
        return other

    def quietly(self) -> Self:
        return replace(self, log_progress=lambda _: None)

    def can_judge(self, rows: Rows) -> NDArray[np.bool_]:
        """Return whether each of the rows is new to the base, if there is one."""
        return np.ones(len(rows), bool) if self.seen_by_base is None else ~self.seen_by_base[rows]

    def weights_of(self, rows: Rows) -> NDArray[np.float64] | None:
        return None if self.weights is None else self.weights[rows]

    @property
    def is_small(self) -> bool:
        return len(self) < SMALL_DATA

    @cached_property
    def folds(self) -> Folds:
        return Folds.of(self.labels, self.groups, self.seed)

    @cached_property
    def holdout(self) -> Fold:
        """The one fold that is used where cross-validation would cost too much."""
        return self.folds.between(
            0, np.clip(_HOLDOUT_ROWS / len(self), _MIN_HOLDOUT_SHARE, _MAX_HOLDOUT_SHARE)
        )

    @cached_property
    def holdout_batch(self) -> Batch:
        return self.batch.take(self.holdout.validation)

    @cached_property
    def class_shares(self) -> NDArray[np.float64]:
        """Each class's share of the rows; never zero."""
        if self.weights is not None:
            return np.bincount(self.labels, self.weights, len(self.classes)) / self.weights.sum()
        return np.maximum(np.bincount(self.labels, minlength=len(self.classes)), 0.5) / len(self)

    @property
    def class_offsets(self) -> NDArray[np.float64]:
        """What to add to each class's log odds when choosing a label. Macro metrics favour rare classes."""
        return -_BALANCE[self.metric] * np.log(self.class_shares)

    @property
    def class_weights(self) -> NDArray[np.float64]:
        """Weights for the training loss that favour rare classes as much, and average 1 over the rows."""
        weights = np.exp(self.class_offsets)
        return weights / (weights @ self.class_shares)
