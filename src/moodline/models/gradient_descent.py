"""Logistic regression by full-batch gradient descent, in NumPy."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


def descend(
    features: Doubles,
    targets: Doubles,
    *,
    step: float,
    steps: int,
    tolerance: float = 0.0,
    row_weights: Doubles | None = None,
) -> tuple[Doubles, tuple[float, ...]]:
    """Weights for each column of `targets`, from a zero start, and the mean log loss before each step.

    It stops early once no part of the gradient exceeds `tolerance`.
    """
    weights, costs = np.zeros((features.shape[1], targets.shape[1])), []
    # einsum, unlike BLAS, adds in one order however many threads there are. It is quickest along rows.
    features, targets = np.ascontiguousarray(features.T), np.ascontiguousarray(targets.T)
    relative = None if row_weights is None else row_weights / row_weights.mean()
    weighted = features if relative is None else features * relative
    for _ in range(steps):
        scores = np.einsum("fo,fr->or", weights, features)
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        losses = softplus - targets * scores
        costs.append(float((losses if relative is None else losses * relative).mean()))
        gradient = np.einsum("fr,or->fo", weighted, np.exp(scores - softplus) - targets) / features.shape[1]
        if np.abs(gradient).max() <= tolerance:
            break
        weights -= step * gradient
    return weights, tuple(costs)


def fit_scaled(
    features: NDArray, targets: NDArray, row_weights: Doubles | None = None
) -> tuple[Doubles, Doubles, tuple[float, ...]]:
    """Weights, biases and costs, for features of any size.

    Sums of counts are large and nearly collinear. Whitened, they give a loss whose curvature is at most
    a quarter, so a step of 4 never overshoots, whatever the corpus.
    """
    relative = None if row_weights is None else (row_weights / row_weights.mean())[:, None]
    mean = (features if relative is None else features * relative).mean(axis=0, dtype=np.float64)
    centred = features - mean
    weighted = centred if relative is None else centred * relative
    variances, axes = np.linalg.eigh(np.einsum("rf,rg->fg", weighted, centred) / len(centred))
    varying = variances > variances.max() * 1e-10
    whitening = axes[:, varying] / np.sqrt(variances[varying])
    whitened = np.column_stack([np.ones(len(centred)), centred @ whitening])
    fitted, costs = descend(
        whitened, targets.astype(np.float64), step=4, steps=500, tolerance=1e-4, row_weights=row_weights
    )
    weights = whitening @ fitted[1:]
    return weights, fitted[0] - mean @ weights, costs
