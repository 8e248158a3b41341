"""The algorithms that fit a linear model's weights."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.models.base import per_output
from moodline.models.linear.coordinate_descent import MAX_OUTPUTS, Doubles, Features, solve

# The bias is the weight of a constant column. A small constant keeps it from jittering with each row.
_BIAS_COLUMN = 0.2


class Targets(NamedTuple):
    labels: NDArray[np.int32]
    class_weights: NDArray[np.float64]
    sample_weights: NDArray[np.float64] | None = None

    def weights_of(self, rows: NDArray[np.int64]) -> NDArray[np.float64] | None:
        return None if self.sample_weights is None else self.sample_weights[rows]

    @property
    def one_vs_rest(self) -> NDArray[np.bool_]:
        """For each output and row, whether the row is of that output's class."""
        classes = len(self.class_weights)
        return np.arange(classes == 2, classes)[:, None] == self.labels


class Weights(NamedTuple):
    """A linear model's fitted coefficients. The last axis of each array is the output."""

    sparse: NDArray
    dense: NDArray
    bias: NDArray
    losses: tuple[float, ...] = ()


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def slope(self) -> float:
        """The factor that turns its raw scores into log odds, roughly."""

    def fit(self, features: Features, targets: Targets, c: float, seed: int) -> Weights: ...


@dataclass(frozen=True)
class CoordinateDescent:
    """A linear SVM or a logistic regression, one class against the rest."""

    logistic: bool = False
    tolerance: float = 0.02
    passes: int = 40

    @property
    def name(self) -> str:
        return "logistic regression" if self.logistic else "linear SVM"

    @property
    def slope(self) -> float:
        return 1.0 if self.logistic else 3.0

    def fit(self, features: Features, targets: Targets, c: float, seed: int) -> Weights:
        constant = np.full((len(features.dense), 1), _BIAS_COLUMN, np.float32)
        features = features._replace(dense=np.hstack([features.dense, constant]))
        costs = c * targets.class_weights[targets.labels]
        if targets.sample_weights is not None:
            costs *= targets.sample_weights
        positive = targets.one_vs_rest.T
        groups = np.split(positive, range(MAX_OUTPUTS, positive.shape[1], MAX_OUTPUTS), axis=1)
        fits = [solve(features, group.copy(), costs, seed=seed, **vars(self)) for group in groups]
        sparse, dense = (np.column_stack(weights) for weights in zip(*fits, strict=True))
        return Weights(sparse, dense[:-1], dense[-1] * _BIAS_COLUMN)


@dataclass(frozen=True)
class NaiveBayes:
    """Multinomial naive Bayes, with add-one smoothing."""

    name: str = "naive Bayes"
    slope: float = 1.0

    def fit(self, features: Features, targets: Targets, c: float, seed: int) -> Weights:
        classes = len(targets.class_weights)
        totals = np.zeros((classes, len(features.scales)))
        _add_rows(features, targets.labels, targets.sample_weights, totals)
        smoothed = totals * targets.class_weights[:, None] + 1
        likelihoods = np.log(smoothed / np.maximum(smoothed @ (features.scales > 0), 1)[:, None]).T
        weights = targets.weights_of(features.rows)
        sizes = np.bincount(targets.labels[features.rows], weights, classes)
        # A class that these rows lack counts as half of the lightest row.
        priors = np.maximum(sizes, 0.5 * (1 if weights is None else weights.min())) * targets.class_weights
        sparse = per_output(likelihoods) * features.scales[:, None]
        return Weights(
            sparse, np.zeros((features.dense.shape[1], sparse.shape[1])), per_output(np.log(priors))
        )


@dataclass(frozen=True)
class GradientDescent:
    """Logistic regression on the dense columns alone."""

    name: str = "gradient descent"
    slope: float = 1.0

    def fit(self, features: Features, targets: Targets, c: float, seed: int) -> Weights:
        rows = features.rows
        dense, bias, losses = fit_scaled(
            features.dense[rows], targets.one_vs_rest.T[rows], targets.weights_of(rows)
        )
        return Weights(np.zeros((len(features.scales), len(bias))), dense, bias, losses)


def gradient_descent(
    features: Doubles,
    targets: Doubles,
    *,
    step: float,
    steps: int,
    tolerance: float = 0.0,
    sample_weights: Doubles | None = None,
) -> tuple[Doubles, tuple[float, ...]]:
    """Return weights for each column of `targets`, starting from zero, and the mean log loss at each step.

    It stops early once no part of the gradient exceeds `tolerance`.
    """
    weights, losses = np.zeros((features.shape[1], targets.shape[1])), []
    # einsum, unlike BLAS, adds in one order however many threads there are. It is quickest along rows.
    features, targets = np.ascontiguousarray(features.T), np.ascontiguousarray(targets.T)
    relative = None if sample_weights is None else sample_weights / sample_weights.mean()
    weighted = features if relative is None else features * relative
    for _ in range(steps):
        scores = np.einsum("fo,fr->or", weights, features)
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        of_rows = softplus - targets * scores
        losses.append(float((of_rows if relative is None else of_rows * relative).mean()))
        gradient = np.einsum("fr,or->fo", weighted, np.exp(scores - softplus) - targets) / features.shape[1]
        if np.abs(gradient).max() <= tolerance:
            break
        weights -= step * gradient
    return weights, tuple(losses)


def fit_scaled(
    features: NDArray, targets: NDArray, sample_weights: Doubles | None = None
) -> tuple[Doubles, Doubles, tuple[float, ...]]:
    """Whiten the features, run gradient descent, and return the weights, the biases and the losses.

    Sums of counts are large and nearly collinear. Whitened, they give a loss whose curvature is at most
    a quarter, so a step of 4 never overshoots, whatever the corpus.
    """
    relative = None if sample_weights is None else (sample_weights / sample_weights.mean())[:, None]
    mean = (features if relative is None else features * relative).mean(axis=0, dtype=np.float64)
    centred = features - mean
    weighted = centred if relative is None else centred * relative
    variances, axes = np.linalg.eigh(np.einsum("rf,rg->fg", weighted, centred) / len(centred))
    varying = variances > variances.max() * 1e-10
    whitening = axes[:, varying] / np.sqrt(variances[varying])
    whitened = np.column_stack([np.ones(len(centred)), centred @ whitening])
    fitted, losses = gradient_descent(
        whitened, targets.astype(np.float64), step=4, steps=500, tolerance=1e-4, sample_weights=sample_weights
    )
    weights = whitening @ fitted[1:]
    return weights, fitted[0] - mean @ weights, losses


@kernel
def _add_rows(
    features: Features, labels: NDArray[np.int32], sample_weights: Doubles | None, totals: Doubles
) -> None:
    """Add each row to its class's totals, scaled and then normalised to the length of its sample weight."""
    (bounds, columns, values), scales = features.counts, features.scales
    for row in features.rows:
        squares = 0.0
        for at in range(bounds[row], bounds[row + 1]):
            squares += (values[at] * scales[columns[at]]) ** 2
        if squares:
            length = np.sqrt(squares) if sample_weights is None else np.sqrt(squares) / sample_weights[row]
            for at in range(bounds[row], bounds[row + 1]):
                totals[labels[row], columns[at]] += values[at] * scales[columns[at]] / length
