"""Calibrates any variant's scores on validation rows, and builds the finished model."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.data.folds import Rows
from moodline.models import Model
from moodline.models.base import Scorer, Scores, Variant
from moodline.models.compose import weighted_sum
from moodline.models.compose.weights import fit_weights
from moodline.models.linear import LinearScorer
from moodline.models.linear.emoji_prior import emoji_prior
from moodline.models.training_data import TrainingData

# For the slope and the emoji prior's weight. They keep a few rows from making a model overconfident.
_L2_PENALTIES = (1.0, 25.0)
# At zero, a few unlucky validation rows would erase even the order of the scores.
_MIN_SLOPE = 0.001


class Calibration(NamedTuple):
    """The calibrated log odds are `slope * scores + emoji_weight * emoji prior + intercepts`."""

    slope: float = 1.0
    emoji_weight: float = 1.0
    intercepts: NDArray[np.float64] | float = 0.0


def calibrate(
    data: TrainingData, variant: Variant, rows: Rows, scores: Scores
) -> tuple[Calibration, NDArray]:
    """Fit a calibration to the scores of validation rows. Return it, and those rows' calibrated log odds."""
    prior = data.batch.take(rows).scores(emoji_prior(data, variant.steps).rare)
    (slope, emoji_weight), intercepts = fit_weights(
        (scores, prior), data.labels[rows], (1, 1), _L2_PENALTIES, data.weights_of(rows)
    )
    slope = max(slope, _MIN_SLOPE)
    return Calibration(slope, emoji_weight, intercepts), slope * scores + emoji_weight * prior + intercepts


def build_model(data: TrainingData, variant: Variant, scorer: Scorer, calibration: Calibration) -> Model:
    """Return the model that is evaluated and stored: the scorer calibrated, with the emoji prior."""
    prior = emoji_prior(data, variant.steps)
    intercepts = LinearScorer.constant(np.zeros(len(data.classes)) + calibration.intercepts, variant.steps)
    terms = [
        (calibration.slope, scorer),
        (calibration.emoji_weight, prior.rare),
        (1, prior.short_texts),
        (1, intercepts),
    ]
    return Model(data.classes, weighted_sum(terms), data.class_offsets, variant.name, variant.steps)


def fit_on_all_rows(data: TrainingData, variant: Variant, calibration: Calibration) -> Model:
    data.batch.tokens(variant.steps)  # Else each thread would tokenise.
    with ThreadPoolExecutor(1) as pool:  # Much of a fit runs on one core.
        pool.submit(emoji_prior, data, variant.steps)
        scorer = variant.fit(data, np.arange(len(data)))
    return build_model(data, variant, scorer, calibration)
