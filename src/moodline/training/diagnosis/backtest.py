"""A rolling backtest: train on the past, and test on the next period.

A random split tests on tweets from the same days as the training rows, so it can misjudge future ones.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.folds import Fold
from moodline.data.near_duplicates import is_in
from moodline.evaluation.metrics import METRIC_NAMES, Evaluation, evaluate
from moodline.kernels.parallel import in_threads
from moodline.models.base import Variant
from moodline.models.training_data import TrainingData
from moodline.settings import Metric, parse_time_zone
from moodline.training.validation import train_variant

MAX_PERIODS = 5
MIN_TRAINING_ROWS, MIN_TEST_ROWS = 100, 30
# With much less, a period's score would mostly show the lack of training rows.
_MIN_TRAINING_SHARE = 0.2
_UNITS = ("year", "quarter", "month", "week", "day", "hour")


class Period(NamedTuple):
    start: datetime
    training_rows: int
    test: Evaluation


@dataclass(frozen=True)
class Backtest:
    variant: str
    metric: Metric
    unit: str
    periods: list[Period]
    """The oldest first; empty if the times span too few."""
    overall: Evaluation | None
    """The metrics on all the periods' rows together."""

    def __str__(self) -> str:
        if self.overall is None:
            return f"There is no backtest: no period has {MIN_TEST_ROWS} rows, and enough rows before it."
        score, each = (
            getattr(self.overall, self.metric),
            [getattr(p.test, self.metric).value for p in self.periods],
        )
        sentence = (
            f"Trained on the past and tested on the next {self.unit}, {self.variant} had"
            f" {METRIC_NAMES[self.metric]} {score.value:.1%} ({score.low:.1%} to {score.high:.1%})"
        )
        if len(each) == 1:
            return f"{sentence} on the one {self.unit} that could be tested."
        return (
            f"{sentence} over {len(each)} {self.unit}s, which ranged from {min(each):.1%} to {max(each):.1%}."
        )


def backtest(data: TrainingData, variant: Variant, times: pa.ChunkedArray, time_zone: str | None) -> Backtest:
    """Test the last few periods of the training rows, each with a model trained and calibrated before it."""
    local = times.cast(pa.timestamp("us", parse_time_zone(time_zone)))
    # The longest period that gives a full backtest, or else the one that gives most.
    by_unit = {unit: _folds(data, pc.floor_temporal(pc.local_timestamp(local), unit=unit)) for unit in _UNITS}
    unit = max(_UNITS, key=lambda unit: len(by_unit[unit]))
    folds = by_unit[unit]

    def test(fold: Fold) -> tuple[NDArray, NDArray, NDArray]:
        model = train_variant(data.take(fold.train), variant, tune=False).model
        probabilities = model.predict_proba(data.batch.take(fold.validation))
        return data.labels[fold.validation], probabilities, model.labels_of(probabilities)

    # Each period has features of its own, so on large data they take turns.
    results = list(in_threads(test, list(folds.values())) if data.is_small else map(test, folds.values()))
    periods = [
        Period(start, len(fold.train), _evaluate(data, *result))
        for (start, fold), result in zip(folds.items(), results, strict=True)
    ]
    overall = _evaluate(data, *map(np.concatenate, zip(*results, strict=True))) if results else None
    return Backtest(variant.name, data.metric, unit, periods, overall)


def _folds(data: TrainingData, starts: pa.ChunkedArray) -> dict[datetime, Fold]:
    """Return the last periods that can be tested. A row without a time is in neither part of any fold."""
    folds: dict[datetime, Fold] = {}
    values = starts.to_numpy()
    periods, counts = np.unique(values[~np.isnat(values)], return_counts=True)
    min_past = max(MIN_TRAINING_ROWS, _MIN_TRAINING_SHARE * counts.sum())
    for start in periods[(counts >= MIN_TEST_ROWS) & (counts.cumsum() - counts >= min_past)][-MAX_PERIODS:]:
        past, rows = np.flatnonzero(values < start), np.flatnonzero(values == start)
        if data.groups is not None:
            rows = rows[~is_in(data.groups[rows], data.groups[past])]
        if len(rows) >= MIN_TEST_ROWS and np.ptp(data.labels[past]):
            folds[start.item()] = Fold(past, rows)
    return folds


def _evaluate(data: TrainingData, truth: NDArray, probabilities: NDArray, predicted: NDArray) -> Evaluation:
    return evaluate(truth, probabilities, data.classes, predicted)
