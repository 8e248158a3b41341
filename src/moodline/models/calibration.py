"""Turns any learner's scores into log odds, using rows that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodline.models.predictor import per_class


@dataclass(frozen=True)
class Calibration:
    """Log odds are `slope * scores + shift + prior_weight * prior`."""

    slope: float
    shift: NDArray[np.float64] | float = 0.0
    prior_weight: float = 1.0

    def __call__(self, scores: NDArray, prior: NDArray) -> NDArray[np.float64]:
        return self.slope * scores.astype(np.float64) + self.shift + self.prior_weight * prior

    def fitted(
        self, scores: NDArray, prior: NDArray, labels: NDArray[np.integer], row_weights: NDArray | None = None
    ) -> "Calibration":
        """The likeliest values, held loosely to these so that a few rows cannot make a model cocksure."""
        start, stiffness = (self.slope, self.prior_weight), (0.25 / self.slope**2, 25.0)
        (slope, prior_weight), shift = likeliest_mix((scores, prior), labels, start, stiffness, row_weights)
        return Calibration(float(slope), shift, float(prior_weight))


def likeliest_mix(
    parts: Sequence[NDArray],
    labels: NDArray[np.integer],
    start: Sequence[float],
    stiffness: Sequence[float],
    row_weights: NDArray | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A weight of 0 or more for each part's scores, and a shift, under a Gaussian prior around `start`."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    # Rows go on the last axis, where NumPy is quick.
    stacked = np.array([part.T for part in parts], np.float64)
    count, outputs, rows = stacked.shape
    centre, pulls = np.append(start, np.zeros(outputs)), np.append(stiffness, np.ones(outputs))
    total = rows if row_weights is None else row_weights.sum()

    def loss_and_gradient(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = np.einsum("p,por->or", values[:count], stacked) + values[count:, None]
        logs = log_softmax(np.ascontiguousarray(per_class(log_odds.T).T), axis=0)
        errors = np.exp(logs)
        errors[labels, np.arange(rows)] -= 1
        if row_weights is not None:
            errors, logs = errors * row_weights, logs * row_weights
        gradient = np.append(
            np.einsum("or,por->p", errors[-outputs:], stacked), errors[-outputs:].sum(axis=1)
        )
        pull = pulls * (values - centre)
        loss = pull @ (values - centre) / 2 - logs[labels, np.arange(rows)].sum()
        return loss / total, (gradient + pull) / total

    bounds = [(0.0, None)] * count + [(None, None)] * outputs
    best = minimize(loss_and_gradient, centre, jac=True, bounds=bounds).x
    return best[:count], best[count:]


def log_loss(log_odds: NDArray, labels: NDArray[np.integer]) -> float:
    """Summed over the rows."""
    from scipy.special import log_softmax

    return -float(log_softmax(per_class(log_odds), axis=1)[np.arange(len(labels)), labels].sum())
