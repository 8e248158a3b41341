"""Finds the training labels that are most likely wrong, by out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from moodline.data.corrections import CORRECTED_LABEL, Correction, format_key
from moodline.data.parts import Split
from moodline.models.base import Variant
from moodline.models.linear.ngrams import Ngrams
from moodline.models.linear.variant import LinearVariant
from moodline.models.linear.weighting import tfidf
from moodline.models.training_data import TrainingData
from moodline.training.validation import MAX_ROWS_TUNED_BY_DEFAULT, out_of_fold

Doubles = NDArray[np.float64]

_LISTED_SHARE, _MIN_LISTED = 0.1, 50
# About how many rows all folds together may be fitted on: ten folds for small data, and two for large.
_FITTED_ROWS = 150_000
_CALIBRATION_ROWS = 20_000
_ASSUMED_NOISE = 0.05
_L2_PENALTY = 2.7


@dataclass(frozen=True)
class Suspects:
    """Rows whose label is in doubt, the most doubtful first."""

    rows: NDArray[np.int64]
    """Positions in the training part."""
    suggested: NDArray[np.int64]
    probability: Doubles
    """The predicted probability of the suggested class."""

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> Self:
        return type(self)(self.rows[:count], self.suggested[:count], self.probability[:count])

    def review_table(self, split: Split, earlier: Sequence[Correction] = ()) -> pa.Table:
        """Return the table to review. It repeats earlier corrections, so only the newest file is needed."""
        part, classes = split.train.take(self.rows), pa.array(split.classes)
        blank = pa.nulls(len(part), pa.string())
        columns = {
            "file": part.rows["file"].cast(pa.string()),
            "line": part.rows["line"],
            "topic": blank if part.topics is None else part.topics.cast(pa.string()),
            "text": part.texts,
            "given_label": classes.take(part.labels),
            "suggested_label": classes.take(self.suggested),
            "probability": np.round(self.probability, 3),
            CORRECTED_LABEL: blank,
            # The text alone would not do: a spreadsheet may save its emoji as question marks.
            "key": pa.array(map(format_key, part.keys.tolist()), pa.string()),
        }
        new = pa.table(columns)
        carried = [
            each._asdict() | {CORRECTED_LABEL: each.label, "key": format_key(each.key)} for each in earlier
        ]
        table = pa.concat_tables([new, pa.Table.from_pylist(carried, new.schema)])
        has_topics = part.topics is not None or any(each.topic for each in earlier)
        return table if has_topics else table.drop_columns("topic")


def find_suspects(
    data: TrainingData, fast: LinearVariant, reviewed: NDArray[np.bool_], others: Sequence[Variant] = ()
) -> Suspects:
    """Return the rows for which another class is likelier than their own, except those `reviewed`."""
    labels, folds = data.labels, data.folds.k_fold(int(np.clip(1 + _FITTED_ROWS // len(data), 2, 10)))
    probabilities = _probabilities(
        [out_of_fold(data, each, folds)[1] for each in (*_variants(fast, data), *others)], labels
    )
    suggested = probabilities.argmax(axis=1)
    disputed = np.flatnonzero((suggested != labels) & ~reviewed)
    order = np.argsort(probabilities[disputed, labels[disputed]], kind="stable")
    listed = disputed[order[: max(_MIN_LISTED, int(_LISTED_SHARE * len(data)))]]
    return Suspects(listed, suggested[listed], probabilities[listed, suggested[listed]])


def _variants(fast: LinearVariant, data: TrainingData) -> list[LinearVariant]:
    """Return `fast` with tf-idf: its class ratios come from the labels, and would magnify their errors."""
    by_words = replace(fast, weighting=tfidf, c=0.6 if data.is_small else 0.25)
    # Among few rows, many a word is seen once, and only its letters tie it to others.
    by_letters = replace(by_words, ngrams=Ngrams(letters=(3, 5), binary=True, bits=20), side_weight=1, c=0.3)
    return [by_words, by_letters] if len(data) < MAX_ROWS_TUNED_BY_DEFAULT else [by_words]


def _probabilities(all_scores: list[NDArray], labels: NDArray[np.int32]) -> Doubles:
    """Return probabilities of each row's true class, by a softmax regression that allows for label noise.

    Unlike one slope for all, it learns which classes are close: neutral for positive is a smaller error than
    negative for positive. Classes go on the first axis, where NumPy reduces quickly.
    """
    classes = all_scores[0].shape[1]
    inputs = np.vstack([*(scores.T for scores in all_scores), np.ones(len(labels))])
    some, given = inputs[:, :_CALIBRATION_ROWS], labels[:_CALIBRATION_ROWS]
    at, mean = (given, np.arange(len(given))), np.tile(np.eye(classes), len(all_scores)) / len(all_scores)
    start = np.column_stack([mean, np.zeros(classes)]).ravel()

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        errors = softmax(weights.reshape(classes, -1) @ some, axis=0)
        meant = (1 - _ASSUMED_NOISE) * errors[at]
        likelihood = meant + _ASSUMED_NOISE / classes
        errors[at] -= 1
        pull = _L2_PENALTY * (weights - start)
        loss = pull @ (weights - start) / 2 - np.log(likelihood).sum()
        return loss / len(given), (((errors * (meant / likelihood)) @ some.T).ravel() + pull) / len(given)

    weights = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return softmax(weights.reshape(classes, -1) @ inputs, axis=0).T
