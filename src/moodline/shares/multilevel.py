"""A multilevel probit regression of the true label on the model's score, fitted by Gibbs sampling.

For each class against the rest, with `z` a tweet's score and `m` the mean score of its group:

    P(label is the class) = Φ(a + b z + Σ (c l + u + v (z - m)))

The sum is over factors: each `by` column, the period, and the group itself. A factor has its own `c` for
`l`, the mean score of the tweet's level, since a difference in scores may mean more between brands than
between days (Mundlak 1978). Each level has its own `u` and `v`.

Those are normal with a scale that the data choose, or now and then far larger, so that a level where the
model is badly wrong is not pulled towards the others. The sampler is Albert and Chib's (1993).
statsmodels' mixed models have only normal effects, which would hide such a level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Doubles = NDArray[np.float64]

DRAWS, _WARM_UP = 800, 100
# The means and scales of a, b, the groups' c and any other c. The prior is that the model is calibrated,
# give or take a lot, and that groups differ by more than their scores do, as they must if those are noisy.
_PRIORS, _PRIOR_OF_OTHER_C = [(0, 1), (1, 0.5), (0.7, 1)], (0, 1.5)
# Of u. A tenth moves a share by about 2 points. The last is that of outlying levels.
_SCALES = np.array([0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.3, 0.45, 0.7, 1.2])
_SLOPE_SCALES = np.append(_SCALES[:-1] / 2, 1.2)
_MEAN_SCALE = 0.1
_LEVELS_FOR_A_SCALE, _LEVELS_FOR_AN_UNSEEN_ONE = 12, 6
_OUTLIER_SHARE = 0.02
"""The prior chance that a group is an outlier by any of its factors."""


class Factor(NamedTuple):
    levels: NDArray[np.intp]
    """Each group's level."""
    means: Doubles
    """For each class and group, the mean score of its level."""
    absorbed: Doubles
    """For each labelled tweet, the fraction of its level's mean error that the model learned in training."""


class Coefficients(NamedTuple):
    """Posterior draws for each class and group: the probability is Φ(intercept + slope * score)."""

    intercepts: NDArray[np.float32]
    slopes: NDArray[np.float32]


def fit(
    scores: Doubles,
    outcomes: NDArray[np.bool_],
    groups: NDArray[np.intp],
    means: Doubles,
    factors: Sequence[Factor],
    random: np.random.Generator,
) -> Coefficients:
    """Draw from the posterior.

    Args:
        scores, outcomes: For each class and labelled tweet, its score and whether it is of that class.
        groups: Each labelled tweet's group.
        means: For each class and group, the mean score.
        factors: The ways in which the groups are divided. The last makes each group a level.
        random: The source of the draws.
    """
    contexts = np.stack([means, *(factor.means for factor in factors[:-1])], axis=1)
    contexts -= contexts[..., groups].mean(axis=2, keepdims=True)
    chances, densities = ndtr(scores), np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    information = densities**2 / (chances * (1 - chances))
    within, outliers = scores - means[:, groups], _OUTLIER_SHARE / max(len(factors), 1)
    effects = [_Effects(factor, groups, within, information, outliers, random) for factor in factors]
    # A tweet's own label moved its levels' mean scores, which must not then seem to predict that label.
    moves = [
        sum((each.influence for each in effects), 0 * scores),
        *(each.influence for each in effects[:-1]),
    ]
    own_parts = np.stack(moves, axis=1) * ((outcomes - chances) * information / densities)[:, None]
    design = np.hstack([np.stack([np.ones_like(scores), scores], axis=1), contexts[..., groups] - own_parts])
    prior_means, prior_scales = np.array(_PRIORS + [_PRIOR_OF_OTHER_C] * len(factors[:-1])).T
    covariance = np.linalg.inv(design @ design.mT + np.diag(prior_scales**-2))
    root, prior_pull = np.linalg.cholesky(covariance), (prior_means / prior_scales**2)[:, None]
    signs, fixed = np.where(outcomes, 1.0, -1.0), scores
    draws = np.empty((len(scores), len(prior_means), _WARM_UP + DRAWS), np.float32)
    for step in range(_WARM_UP + DRAWS):
        fitted = fixed + sum(each.fitted for each in effects)
        residuals = _truncated_noise(fitted, signs, random) + fixed
        drawn = covariance @ (design @ residuals[..., None] + prior_pull)
        drawn += root @ random.standard_normal(drawn.shape)
        fixed, draws[..., step] = (drawn.mT @ design)[:, 0], drawn[..., 0]
        residuals -= fixed
        for each in effects:
            residuals = each.update(residuals)
    draws = draws[..., _WARM_UP:]
    intercepts = draws[:, :1] + contexts.mT.astype(np.float32) @ draws[:, 2:]
    slopes = np.repeat(draws[:, 1:2], means.shape[1], axis=1)
    for each in effects:
        u, v = each.draws_by_group()
        intercepts += u - v * means[..., None].astype(np.float32)
        slopes += v
    return Coefficients(intercepts, slopes)


def _truncated_noise(fitted: Doubles, signs: Doubles, random: np.random.Generator) -> Doubles:
    """Draw standard normal noise, given that `fitted + noise` has each sign."""
    return -signs * ndtri((ndtr(signs * fitted) * random.random(fitted.shape)).clip(min=1e-300))


class _Effects:
    """One factor's `u` and `v`. Its scale and its outliers are drawn with the effects integrated out."""

    def __init__(
        self,
        factor: Factor,
        groups: NDArray[np.intp],
        within: Doubles,
        information: Doubles,
        outliers: float,
        random: np.random.Generator,
    ) -> None:
        levels = factor.levels
        self._levels, self._within, self._outliers, self._random = levels, within, outliers, random
        self._seen, rows = np.unique(levels[groups], return_inverse=True)
        self._shape = len(within), len(self._seen)
        self._cells = rows + len(self._seen) * np.arange(len(within))[:, None]
        counts = self._sums(np.ones_like(within))
        self.influence = factor.absorbed / self._sums(information).take(self._cells)
        """How far each tweet's label moved its level's scores, for a unit of the likelihood's gradient."""
        # Scores that absorbed a level's labels also absorbed their noise, which widens the level's prior.
        variances = _SCALES[:, None, None] ** 2 + self._sums(self.influence / (1 - factor.absorbed)) / counts
        # The 2 by 2 posterior precision for each scale, class and level is fixed: the noise has variance 1.
        uu = counts + 1 / variances
        vv = self._sums(within**2) + _SLOPE_SCALES[:, None, None] ** -2
        uv = self._sums(within)
        determinant = uu * vv - uv**2
        self._covariance = np.array([vv, np.broadcast_to(-uv, uu.shape), uu]) / determinant
        weights = np.append(np.full(len(_SCALES) - 1, 1 - outliers), outliers) / _SLOPE_SCALES
        self._log_weights = np.log(weights)[:, None, None] - np.log(determinant * variances) / 2
        # With few levels the data barely settle the scale, and too small a one is the costlier mistake.
        mean_scale = _MEAN_SCALE * (1 + _LEVELS_FOR_A_SCALE / len(self._seen))
        self._log_prior = (np.log(np.gradient(_SCALES[:-1])) - _SCALES[:-1] / mean_scale)[:, None]
        self.fitted = np.zeros_like(within)
        self._draws: list[NDArray[np.float32]] = []
        self._scales: list[NDArray[np.intp]] = []

    def update(self, residuals: Doubles) -> Doubles:
        """Draw the effects again, and return the new residuals."""
        partial = residuals + self.fitted
        ru, rv = self._sums(partial), self._sums(partial * self._within)
        fit = np.einsum("tscl,tcl->scl", self._covariance, np.array([ru * ru / 2, ru * rv, rv * rv / 2]))
        uu, uv, vv = np.take_along_axis(self._covariance, self._draw_scales(fit)[None, None], axis=1)[:, 0]
        first, second = self._random.standard_normal((2, *self._shape))
        first /= np.sqrt(uu)
        u = uu * (ru + first) + uv * rv
        v = uv * (ru + first) + vv * rv + np.sqrt(vv - uv**2 / uu) * second
        self._draws.append(np.array([u, v], np.float32))
        self.fitted = u.take(self._cells) + v.take(self._cells) * self._within
        return partial - self.fitted

    def draws_by_group(self) -> NDArray[np.float32]:
        """Return `u` and `v` for each class, group and draw; from the prior for levels without labels."""
        shape = self._shape[0], self._levels.max() + 1, DRAWS
        is_outlier = self._random.random(shape, np.float32) < self._outliers
        positions = np.where(is_outlier, -1, np.array(self._scales[_WARM_UP:], np.int8).T[:, None])
        draws = self._random.standard_normal((2, *shape), np.float32)
        draws *= np.array([_SCALES, _SLOPE_SCALES], np.float32)[:, positions]
        # A few levels say little about one that was not seen, which may also be why it has no labels.
        draws *= np.float32(np.sqrt(1 + _LEVELS_FOR_AN_UNSEEN_ONE / len(self._seen)))
        draws[:, :, self._seen] = np.stack(self._draws[_WARM_UP:], axis=-1)
        return draws[:, :, self._levels]

    def _draw_scales(self, fit: Doubles) -> NDArray[np.intp]:
        """Draw each class's scale, and then its outliers. Return the scale of each class and level."""
        logs = (fit + self._log_weights).astype(np.float32)
        likelihoods = np.exp((logs - logs.max(axis=0)).clip(min=-80))
        mixtures = likelihoods[:-1] + likelihoods[-1]
        evidence = np.log(mixtures).sum(axis=2) + self._log_prior
        scales = (evidence + self._random.gumbel(size=evidence.shape)).argmax(axis=0)
        self._scales.append(scales)
        chosen = mixtures[scales, np.arange(len(scales))]
        return np.where(self._random.random(self._shape) * chosen < likelihoods[-1], -1, scales[:, None])

    def _sums(self, values: Doubles) -> NDArray:
        return np.bincount(self._cells.ravel(), values.ravel()).reshape(self._shape)
