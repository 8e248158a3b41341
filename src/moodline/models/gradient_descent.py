"""Logistic regression by full-batch gradient descent, in NumPy."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


def descend(
    features: Doubles, targets: Doubles, *, step: float, steps: int, tolerance: float = 0.0
) -> tuple[Doubles, tuple[float, ...]]:
    """Weights for each column of `targets`, from a zero start, and the mean log loss before each step.

    It stops early once no part of the gradient exceeds `tolerance`.
    """
    weights, costs = np.zeros((features.shape[1], targets.shape[1])), []
    # einsum, unlike BLAS, adds in one order however many threads there are. It is quickest along rows.
    features, targets = np.ascontiguousarray(features.T), np.ascontiguousarray(targets.T)
    for _ in range(steps):
        scores = np.einsum("fo,fr->or", weights, features)
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        costs.append(float((softplus - targets * scores).mean()))
        gradient = np.einsum("fr,or->fo", features, np.exp(scores - softplus) - targets) / features.shape[1]
        if np.abs(gradient).max() <= tolerance:
            break
        weights -= step * gradient
    return weights, tuple(costs)


def fit_scaled(features: NDArray, targets: NDArray) -> tuple[Doubles, Doubles, tuple[float, ...]]:
    """Weights, biases and costs, for features of any size.

    Sums of counts are large and nearly collinear. Whitened, they give a loss whose curvature is at most
    a quarter, so a step of 4 never overshoots, whatever the corpus.
    """
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    variances, axes = np.linalg.eigh(np.einsum("rf,rg->fg", centred, centred) / len(centred))
    varying = variances > variances.max() * 1e-10
    whitening = axes[:, varying] / np.sqrt(variances[varying])
    whitened = np.column_stack([np.ones(len(centred)), centred @ whitening])
    fitted, costs = descend(whitened, targets.astype(np.float64), step=4, steps=500, tolerance=1e-4)
    weights = whitening @ fitted[1:]
    return weights, fitted[0] - mean @ weights, costs
