"""The learning curve: how the validation score grows with the number of training rows."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import numpy as np

from moodline.evaluation.metrics import METRIC_NAMES, score
from moodline.evaluation.paired import PairedLabels
from moodline.models.base import Variant
from moodline.models.training_data import TrainingData
from moodline.settings import Metric
from moodline.training.validation import out_of_fold

_FOLDS = 5
_ENOUGH_VALIDATION_ROWS = 10_000
_QUARTER = 4
_DIVISORS_SMALL, _DIVISORS_LARGE = (16, 8, _QUARTER, 2, 1), (64, 16, _QUARTER, 1)
_WORTHWHILE_GAIN = 0.01
_ANSWERS = {
    "yes": "More labels would help",
    "little": "More labels would help little",
    "unclear": "It is unclear whether more labels would help",
}


@dataclass(frozen=True)
class LearningCurve:
    variant: str
    metric: Metric
    scores: dict[int, float]
    """The validation score for each training set size, smallest first."""
    validation_rows: int
    gain: float
    """The score on all training rows minus that on a quarter. Comparing with half would be too noisy."""
    margin: float

    @property
    def more_labels_help(self) -> Literal["yes", "little", "unclear"]:
        if self.gain > max(self.margin, _WORTHWHILE_GAIN):
            return "yes"
        return "little" if self.gain + self.margin < 2 * _WORTHWHILE_GAIN else "unclear"

    @property
    def verdict(self) -> str:
        advice = {
            "yes": f"At that pace, twice as many would add {50 * self.gain:.1f}.",
            "little": "Correcting labels, or a stronger model, is the better use of time.",
            "unclear": "That is within the noise, though on small data they usually do.",
        }
        return (
            f"{_ANSWERS[self.more_labels_help]}: going from a quarter of the rows to all of them moved"
            f" {self.variant}'s {METRIC_NAMES[self.metric]} by {100 * self.gain:+.1f}"
            f" ±{100 * self.margin:.1f} points. {advice[self.more_labels_help]}"
        )


def learning_curve(data: TrainingData, variant: Variant) -> LearningCurve:
    """Compute the learning curve. Every size is scored on the same rows, so the differences are paired."""
    classes, width = len(data.classes), min(1 / _FOLDS, _ENOUGH_VALIDATION_ROWS / len(data))
    starts = np.arange(_FOLDS) * width
    folds = [
        data.folds.between(start, start + width)
        for start in starts[np.round(starts * len(data)) < _ENOUGH_VALIDATION_ROWS]
    ]
    folds = [fold for fold in folds if len(fold.validation)]
    available = min(len(fold.train) for fold in folds)
    sizes = {
        divisor: max(available // divisor, 1)
        for divisor in (_DIVISORS_SMALL if data.is_small else _DIVISORS_LARGE)
    }
    sizes = {divisor: n for divisor, n in sizes.items() if divisor <= _QUARTER or n >= 5 * classes}
    predicted = {}
    for divisor, size in sizes.items():
        # Each fold trains on a different subsample, so that no single lucky one decides a small size's score.
        rows, scores = out_of_fold(data, variant, [fold._replace(train=fold.train[:size]) for fold in folds])
        predicted[divisor] = scores.argmax(axis=1)
    truth = data.labels[rows]
    step = PairedLabels(truth, predicted[1], predicted[_QUARTER], classes).compare(
        attrgetter(data.metric), 0.05, data.seed
    )
    curve = {size: score(data.metric, truth, predicted[divisor], classes) for divisor, size in sizes.items()}
    # The margin is at least 3/n: the 95% bound on disagreement when none is seen in n rows (rule of three).
    margin = max(step.margin, 3 / len(truth))
    return LearningCurve(variant.name, data.metric, curve, len(truth), step.lead, margin)
