"""A model's metrics on labelled rows, each with a 95% confidence interval, and its curves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError
from moodline.evaluation.counts import ConfusionCounts, Floats, Labels, confusion_matrix
from moodline.settings import Metric

METRIC_NAMES = {"accuracy": "accuracy", "macro_f1": "macro F1", "macro_recall": "macro recall"}
Z_95 = 1.959964
_BOOTSTRAP_DRAWS = 1000
_CURVE_POINTS = 120
_CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassScores:
    precision: Estimate
    recall: Estimate
    f1: Estimate
    support: int


@dataclass(frozen=True)
class Roc:
    """One class against the rest, thinned to what a plot can show. The area is that of the whole curve."""

    false_positive_rate: tuple[float, ...]
    true_positive_rate: tuple[float, ...]
    auc: float


@dataclass(frozen=True)
class CalibrationBin:
    """Rows labelled with about the same confidence, and how often they were right."""

    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Evaluation:
    """Metrics as plain Python values. Macro averages are over the classes that have rows."""

    classes: tuple[str, ...]
    rows: int
    accuracy: Estimate
    macro_precision: Estimate
    macro_recall: Estimate
    macro_f1: Estimate
    auc: Estimate
    """The mean over classes of one against the rest; a half where the rows hold a single class."""
    per_class: dict[str, ClassScores]
    confusion: list[list[int]]
    """A row for each true class and a column for each predicted one."""
    roc: dict[str, Roc]
    calibration: tuple[CalibrationBin, ...]

    @property
    def calibration_error(self) -> float:
        """How far confidence is from accuracy for the average row: the expected calibration error."""
        return sum(b.rows * abs(b.confidence - b.accuracy) for b in self.calibration) / self.rows

    @property
    def headline(self) -> dict[str, float]:
        return {name: getattr(self, name).value for name in (*METRIC_NAMES, "auc")}

    @property
    def class_figures(self) -> dict[str, dict[str, float]]:
        """Each class's support, precision, recall and F1, without intervals."""
        return {
            label: {"support": own.support}
            | {n: getattr(own, n).value for n in ("precision", "recall", "f1")}
            for label, own in self.per_class.items()
        }

    def flat(self) -> dict[str, float]:
        """Return every metric, under a name that MLflow accepts on any system."""
        figures = {"calibration_error": self.calibration_error}
        for name in (*self.headline, "macro_precision"):
            estimate = getattr(self, name)
            figures |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        for label, own in zip(_safe_names(self.classes), self.class_figures.values(), strict=True):
            # A class without rows has no scores, and a chart would show zeros as a collapse.
            names = own if own["support"] else ["support"]
            figures |= {f"{name}_{label}": float(own[name]) for name in names}
        return figures


def score(
    metric: Metric, truth: Labels, predicted: Labels, n_classes: int, weights: Floats | None = None
) -> float:
    """Return one metric with no interval, cheaply enough to call inside a search."""
    # The counts treat anything under one row as none.
    confusion = confusion_matrix(
        truth, predicted, n_classes, None if weights is None else weights / weights.min()
    )
    return float(getattr(ConfusionCounts.of_confusion(confusion), metric))


def evaluate(
    truth: Labels, probabilities: Floats, classes: Sequence[str], predicted: Labels | None = None
) -> Evaluation:
    """Measure labels and probabilities, which have a column for each class.

    `truth` and `predicted` hold positions in `classes`. By default the likeliest class is the label.
    """
    truth, probabilities = np.asarray(truth), np.asarray(probabilities, dtype=np.float64)
    if not len(truth):
        raise MoodlineError(
            "There are no rows to evaluate on. Give labelled rows that the model has not seen."
        )
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    confusion = confusion_matrix(truth, predicted, len(classes))
    counts, draws = ConfusionCounts.of_confusion(confusion), _bootstrap(confusion)
    auc, curves = _auc_and_curves(truth, probabilities, classes)
    return Evaluation(
        classes=tuple(classes),
        rows=len(truth),
        accuracy=_proportion(counts.correct.sum(), len(truth)),
        macro_precision=_percentiles(counts.macro_precision, draws.macro_precision),
        macro_recall=_percentiles(counts.macro_recall, draws.macro_recall),
        macro_f1=_percentiles(counts.macro_f1, draws.macro_f1),
        auc=auc,
        per_class=dict(
            zip(classes, map(_class_scores, counts.correct, counts.support, counts.predictions), strict=True)
        ),
        confusion=confusion.tolist(),
        roc=curves,
        calibration=calibration_bins(probabilities[np.arange(len(truth)), predicted], predicted == truth),
    )


def _bootstrap(confusion: NDArray) -> ConfusionCounts:
    """Resample the cells of the confusion matrix, which is the same as resampling rows, and far quicker."""
    # One added hit and miss for each class keep a few correct rows from giving an interval of no width.
    present, smoothed = np.flatnonzero(confusion.any(axis=1)), confusion.copy()
    smoothed[present, present] += 1
    smoothed[present, (present + 1) % len(confusion)] += 1
    truth, predicted = smoothed.nonzero()
    chances = smoothed[truth, predicted] / smoothed.sum()
    resampled = np.random.default_rng(0).multinomial(confusion.sum(), chances, _BOOTSTRAP_DRAWS)
    return ConfusionCounts.of_cells(truth, predicted, resampled, len(confusion))


def _estimate(value: float | Floats, low: float, high: float) -> Estimate:
    value = float(value)
    return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def _percentiles(value: Floats, draws: Floats) -> Estimate:
    return _estimate(value, *np.quantile(draws, [0.025, 0.975]))


def _proportion(correct: float, rows: float) -> Estimate:
    """Return a share with Wilson's interval, which unlike a bootstrap stays wide for three out of three."""
    if not rows:
        return Estimate(0.0, 0.0, 1.0)
    from scipy.stats import binomtest  # Slow to import, and commands that only print metrics' names skip it.

    return _estimate(correct / rows, *binomtest(int(correct), int(rows)).proportion_ci(method="wilson"))


def _class_scores(correct: float, support: float, predictions: float) -> ClassScores:
    # F1 rises with a plain proportion, the hits among rows that are of the class or were called so.
    overlap = _proportion(correct, support + predictions - correct)
    f1 = Estimate(*(2 * bound / (1 + bound) for bound in (overlap.value, overlap.low, overlap.high)))
    return ClassScores(_proportion(correct, predictions), _proportion(correct, support), f1, int(support))


def _auc_and_curves(
    truth: Labels, probabilities: Floats, classes: Sequence[str]
) -> tuple[Estimate, dict[str, Roc]]:
    present = np.flatnonzero(np.bincount(truth)).tolist()
    if len(present) < 2:
        return Estimate(0.5, 0.0, 1.0), {}
    curves, influence = {}, np.zeros(len(truth))
    for position in present:
        curves[classes[position]], own_influence = roc(truth == position, probabilities[:, position])
        influence += own_influence / len(present)
    auc = sum(curve.auc for curve in curves.values()) / len(present)
    margin = Z_95 * np.sqrt(np.square(influence).sum())
    return _estimate(auc, auc - margin, auc + margin), curves


def roc(is_class: NDArray[np.bool_], scores: Floats) -> tuple[Roc, Floats]:
    """Return the curve, and each row's influence on the AUC. Their squares sum to its variance (DeLong)."""
    levels, level = np.unique(-scores, return_inverse=True)
    true_steps = np.bincount(level[is_class], minlength=len(levels))
    false_steps = np.bincount(level[~is_class], minlength=len(levels))
    positives, negatives = true_steps.sum(), false_steps.sum()
    true_rate = np.append(0, true_steps.cumsum()) / positives
    false_rate = np.append(0, false_steps.cumsum()) / negatives

    # DeLong placement values: the fraction of the opposite class that a row ranks correctly (ties: half).
    positive_wins = 1 - (false_rate[:-1] + false_rate[1:]) / 2
    negative_wins = (true_rate[:-1] + true_rate[1:]) / 2
    auc = float((true_steps * positive_wins).sum() / positives)
    influence = np.where(
        is_class, (positive_wins[level] - auc) / positives, (negative_wins[level] - auc) / negatives
    )

    kept = np.unique(np.searchsorted(true_rate + false_rate, np.linspace(0, 2, _CURVE_POINTS)))
    return Roc(tuple(false_rate[kept].tolist()), tuple(true_rate[kept].tolist()), auc), influence


def calibration_bins(confidence: Floats, right: NDArray[np.bool_]) -> tuple[CalibrationBin, ...]:
    """Group rows into bins of equal width by confidence, and drop the empty bins."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(np.intp), _CALIBRATION_BINS - 1)
    totals = zip(np.bincount(bins, confidence), np.bincount(bins, right), np.bincount(bins), strict=True)
    return tuple(
        CalibrationBin(float(claimed / rows), float(hits / rows), int(rows))
        for claimed, hits, rows in totals
        if rows
    )


def _safe_names(classes: Sequence[str]) -> list[str]:
    names = [re.sub(r"[^\w-]+", "_", label)[:100] for label in classes]
    return names if len(set(names)) == len(names) else [f"{i}_{name}" for i, name in enumerate(names)]
