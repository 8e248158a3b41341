"""A variant that adapts a trained model to new labels: its scores, plus a correction that is shrunk to 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moodline.data.folds import Rows
from moodline.data.keywords import polarity_of
from moodline.models.base import Variant, per_output
from moodline.models.base_model import BaseModel
from moodline.models.compose.projection import Projection, outputs_of
from moodline.models.compose.sums import WeightedSum
from moodline.models.compose.weights import Doubles, fit_weights
from moodline.models.linear.learners import Weights
from moodline.models.linear.multinomial import fit_multinomial
from moodline.models.linear.variant import LinearVariant
from moodline.models.staged import run_slow_parts
from moodline.models.training_data import TrainingData
from moodline.settings import Settings

_BASE_WEIGHT_PENALTY = 10.0
# The usual length of each block of columns, beside the n-grams' 1. A shorter block is shrunk more.
_SCORES_SIZE, _UNMATCHED_SCORES_SIZE, _EMBEDDINGS_SIZE, _BIAS_SIZE = 0.1, 0.5, 1.0, 0.2
_LEXICON_FACTOR = 1.5


@dataclass(frozen=True, kw_only=True)
class AdaptedVariant(Variant):
    """Fits softmax(a * base scores + b + X W), where `a` is shrunk to 1 and `W` to 0.

    X holds the features of `linear`, the base's embeddings, and its scores, which serve unmatched classes.
    """

    is_preferred = True

    linear: LinearVariant
    c: float = 3.0

    def fit(self, data: TrainingData, rows: Rows) -> WeightedSum:
        base, rows = _base_of(data), np.sort(rows)
        count, matches = len(base.classes), match_classes(base.classes, data.classes)
        outputs, centre, scales = _standardised_outputs(data, rows, bool(matches.any(axis=0).all()))
        weights = data.class_weights[data.labels] * (1 if data.weights is None else data.weights)

        # First `a` and `b` alone: beside n-grams, which can fit any rows, the base would seem needless.
        matched = (outputs[:, :count] + centre[:count]) @ matches
        (base_weight,), intercepts = fit_weights(
            [matched[rows]], data.labels[rows], [1], [_BASE_WEIGHT_PENALTY], weights[rows]
        )
        own = self.linear.features(data, rows)
        blocks = own.features.dense * _LEXICON_FACTOR, outputs * scales, np.full((len(data), 1), _BIAS_SIZE)
        features = own.features._replace(dense=np.hstack(blocks, dtype=np.float32))
        offsets = base_weight * matched + intercepts
        targets = np.eye(len(data.classes))[data.labels]
        sparse, dense = fit_multinomial(features, targets, self.c * weights, data.seed, offsets)

        # Undo the scaling and centring, so that the scorers take their inputs as they come.
        of_lexicon, of_outputs, (bias,) = np.split(dense, [own.features.dense.shape[1], -1])
        of_outputs *= scales[:, None]
        bias = bias * _BIAS_SIZE + intercepts - centre @ of_outputs
        of_outputs[:count] += base_weight * matches
        of_outputs[:count] -= of_outputs[:count].mean(axis=0)
        correction = Weights(per_output(sparse), per_output(of_lexicon * _LEXICON_FACTOR), per_output(bias))
        projection = Projection(base.scorer, base.classes, of_outputs.astype(np.float32))
        return WeightedSum([(1, self.linear.scorer(data, own, correction)), (1, projection)])

    def configured(self, settings: Settings, rows: int) -> Self:
        return replace(super().configured(settings, rows), linear=self.linear.configured(settings, rows))

    def prepare(self, data: TrainingData) -> None:
        scorer = _base_of(data).scorer
        run_slow_parts(data, scorer, data.batch, "Scoring with the base")
        outputs_of(scorer, data.batch)
        self.linear.prepare(data)

    @property
    def params(self) -> dict[str, str]:
        return self.linear.params | {"learner": "logistic regression with an offset", "c": f"{self.c:g}"}

    def with_c(self, c: float) -> Self:
        return replace(self, c=c)


def match_classes(theirs: Sequence[str], ours: Sequence[str]) -> Doubles:
    """Return a matrix that gives each of our classes the score of theirs with its name, or polarity."""
    matches = np.zeros((len(theirs), len(ours)))
    for column, name in enumerate(ours):
        by_name = [other.casefold() == name.casefold() for other in theirs]
        by_polarity = [
            polarity_of(name) is not None and polarity_of(other) == polarity_of(name) for other in theirs
        ]
        matches[:, column] = by_name if any(by_name) else by_polarity
    return matches / np.maximum(matches.sum(axis=0), 1)


def _base_of(data: TrainingData) -> BaseModel:
    assert data.base is not None
    return data.base


def _standardised_outputs(
    data: TrainingData, rows: Rows, are_matched: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the base's outputs less their mean over `rows`, that mean, and a scale for each column."""
    base, is_new = _base_of(data), data.can_judge(np.arange(len(data)))
    outputs, count = outputs_of(base.scorer, data.batch).astype(np.float64), len(base.classes)
    outputs[:, :count] -= outputs[:, :count].mean(axis=1, keepdims=True)
    rows = rows[is_new[rows]] if is_new[rows].any() else rows
    outputs -= (centre := outputs[rows].mean(axis=0))
    # The base is too sure of the rows that it trained on, so it has no say on those.
    outputs[~is_new] = 0
    scales, variances = np.empty(len(centre)), np.square(outputs[rows]).mean(axis=0)
    of_scores = _SCORES_SIZE if are_matched else _UNMATCHED_SCORES_SIZE
    for block, size in ((slice(count), of_scores), (slice(count, None), _EMBEDDINGS_SIZE)):
        scales[block] = size / max(np.sqrt(variances[block].sum()), 1e-3)
    return outputs, centre, scales
