"""Turns any learner's scores into log odds, using rows that it was not fitted on."""

from dataclasses import dataclass
from typing import Self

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

    def fitted(self, scores: NDArray, prior: NDArray, labels: NDArray[np.integer]) -> Self:
        """The likeliest values, held loosely to these ones so that a few rows cannot make a model cocksure."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        outputs, rows = scores.shape[1], np.arange(len(labels))
        start = np.array([self.slope, self.prior_weight, *np.zeros(outputs)])
        stiffness = np.array([0.25 / self.slope**2, 25.0, *np.ones(outputs)])

        def of(values: NDArray[np.float64]) -> Self:
            return type(self)(float(values[0]), values[2:], float(values[1]))

        def loss_and_gradient(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            # Classes go on the first axis, where NumPy reduces quickly.
            logs = log_softmax(np.ascontiguousarray(per_class(of(values)(scores, prior)).T), axis=0)
            errors = np.exp(logs)
            errors[labels, rows] -= 1
            errors = errors[-outputs:]
            gradient = np.array([(errors * scores.T).sum(), (errors * prior.T).sum(), *errors.sum(axis=1)])
            pull = stiffness * (values - start)
            return (pull @ (values - start) / 2 - logs[labels, rows].sum()) / len(rows), (
                gradient + pull
            ) / len(rows)

        bounds = [(0.0, None), (0.0, 2.0)] + [(None, None)] * outputs
        return of(minimize(loss_and_gradient, start, jac=True, bounds=bounds).x)
