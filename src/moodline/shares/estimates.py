"""Estimates each class's share of each group, from the labelled tweets and the scores of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr

from moodline.kernels.parallel import in_threads
from moodline.shares import multilevel
from moodline.shares.groups import Group
from moodline.shares.leakage import absorbed
from moodline.shares.tally import Doubles, ScoreTally, design_effect, with_sums

Draws = NDArray[np.float32]

_ROWS_FOR_A_MEAN = 20
"""A level's mean score is shrunk to that of all tweets, by as much as this many rows would."""
_GROUPS_AT_ONCE = 64
_TRAINING_NOISE = 0.25
"""How much wider intervals are if the model absorbed all of a group's labels, making its folds dependent."""


class Evidence(NamedTuple):
    """Distinct labelled tweets, with scores from a model that had not trained on them."""

    scores: Doubles
    labels: NDArray[np.int32]
    groups: NDArray[np.intp]
    vectors: sparse.csr_array
    """See `leakage.word_vectors`."""


@dataclass(frozen=True)
class Estimates:
    """Every array's first axis is the group, and any second the class."""

    known: NDArray[np.int64]
    """The rows whose label is known."""
    unlabelled: Doubles
    expected: Draws
    """Draws of the sum of the unlabelled rows' probabilities."""
    chance: Doubles
    """The variance of their count around that sum, if they were independent."""
    sketches: NDArray[np.int32]

    @property
    def rows(self) -> Doubles:
        return self.known.sum(axis=1) + self.unlabelled

    @property
    def shares(self) -> Doubles:
        return (self.known + self.expected.mean(axis=2, dtype=np.float64)) / self.rows[:, None]

    def with_sums(self, parts: Sequence[NDArray[np.intp]]) -> "Estimates":
        """Append a group for each set of groups."""
        return Estimates(*(with_sums(array, parts) for array in vars(self).values()))

    def intervals(self, random: np.random.Generator) -> Doubles:
        """Return the bounds of 95% intervals for the shares among these very tweets."""
        rows = self.unlabelled.clip(min=1)[:, None]
        means = (self.expected.mean(axis=2) / rows).clip(1e-6, 1 - 1e-6)
        variances = self.chance * design_effect(self.sketches[:, 0], self.unlabelled)[:, None] / rows**2
        # A beta distribution stays within 0 and 1, and becomes a coin where one text is all there is.
        sizes = (means * (1 - means) / variances.clip(min=1e-12) - 1).clip(min=0.01)

        def of_groups(part: tuple[slice, np.random.Generator]) -> Doubles:
            at, own = part
            centres = (self.expected[at] / rows[at, :, None]).clip(1e-6, 1 - 1e-6)
            drawn = own.beta(centres * sizes[at, :, None], (1 - centres) * sizes[at, :, None])
            return central_range(drawn)

        slices = _slices(len(rows))
        bounds = np.concatenate(
            list(in_threads(of_groups, list(zip(slices, random.spawn(len(slices)), strict=True)))), axis=1
        )
        low, high = (self.known + (bounds * self.unlabelled[:, None]).round()) / self.rows[:, None]
        return np.array([np.minimum(low, shares := self.shares), np.maximum(high, shares)])


def central_range(draws: NDArray) -> NDArray:
    """Return the 2.5th and 97.5th percentiles along the last axis. Sorting is quicker than `np.quantile`."""
    ordered, outside = np.sort(draws, axis=-1), round(0.025 * draws.shape[-1])
    return np.array([ordered[..., outside - 1], ordered[..., -outside]])


def estimate(
    groups: Sequence[Group],
    tally: ScoreTally,
    known: NDArray[np.int64],
    evidence: Evidence,
    random: np.random.Generator,
) -> Estimates:
    """Fit the multilevel model to the evidence, and apply it to every group's unlabelled rows."""
    histograms, sketches = tally.histograms[: len(groups)], tally.sketches[: len(groups)]
    unlabelled, classes = histograms[:, 0, :, 0].sum(axis=1), known.shape[1]
    if not unlabelled.any():
        return Estimates(
            known,
            unlabelled,
            np.zeros((*known.shape, multilevel.DRAWS), np.float32),
            np.zeros(known.shape),
            sketches,
        )
    # Of two classes, the second is what the first leaves.
    fitted = np.arange(1 if classes == 2 else classes)
    counts, sums = histograms[:, fitted, :, :2].sum(axis=2).transpose(2, 0, 1)
    np.add.at(counts, evidence.groups, 1)
    np.add.at(sums, evidence.groups, scores := evidence.scores[:, fitted])
    factors = [
        multilevel.Factor(
            levels, _mean_scores(counts, sums, levels), absorbed(evidence.vectors, levels[evidence.groups])
        )
        for levels in _factors(groups)
    ]
    means = _mean_scores(counts, sums, np.arange(len(groups)))
    outcomes = evidence.labels == fitted[:, None]
    coefficients = multilevel.fit(scores.T, outcomes, evidence.groups, means, factors, random)
    intercepts, slopes = (each.swapaxes(0, 1) for each in coefficients)
    parts = in_threads(
        lambda at: _predict(histograms[at, fitted], intercepts[at], slopes[at]), _slices(len(groups))
    )
    expected, chance = map(np.concatenate, zip(*parts, strict=True))
    most_absorbed = max((each.absorbed.mean() for each in factors), default=0)
    expected += (expected - expected.mean(axis=2, keepdims=True)) * (_TRAINING_NOISE * most_absorbed)
    if classes == 2:
        expected = np.hstack([expected, unlabelled[:, None, None].astype(np.float32) - expected])
        chance = np.hstack([chance, chance])
    # Each class was fitted apart, so their shares need not add up until now.
    expected *= (unlabelled / expected.mean(axis=2).sum(axis=1).clip(min=1e-9))[:, None, None]
    return Estimates(known, unlabelled, expected, chance, sketches)


def _mean_scores(counts: Doubles, sums: Doubles, levels: NDArray[np.intp]) -> Doubles:
    """Return the mean score of each group's level, for each class and group."""
    rows, totals = (np.array([np.bincount(levels, column) for column in each.T]) for each in (counts, sums))
    overall = totals.sum(axis=1, keepdims=True) / rows.sum(axis=1, keepdims=True)
    return ((totals + _ROWS_FOR_A_MEAN * overall) / (rows + _ROWS_FOR_A_MEAN))[:, levels]


def _factors(groups: Sequence[Group]) -> list[NDArray[np.intp]]:
    """Return each group's level in every distinct way of dividing them, from the coarsest to the finest."""
    columns = zip(*(group.values for group in groups), strict=True)
    ways = [*columns, [group.values for group in groups], [group.period for group in groups], groups]
    factors: dict[tuple[int, ...], None] = {}
    for values in ways:
        levels: dict[object, int] = {}
        factors[tuple(levels.setdefault(value, len(levels)) for value in values)] = None
    return sorted((np.array(levels) for levels in factors if any(levels)), key=np.max)


def _predict(histograms: Doubles, intercepts: Draws, slopes: Draws) -> tuple[Draws, Doubles]:
    """Return draws of the sum of the probabilities, and the mean sum of their Bernoulli variances."""
    counts, sums, squares = np.moveaxis(histograms, -1, 0)[..., None].astype(np.float32)
    means = sums / counts.clip(min=1)
    variances = (squares / counts.clip(min=1) - means**2).clip(min=0)
    a, b = intercepts[:, :, None], slopes[:, :, None]
    # This is the mean of Φ(a + b z) over normal z, so a few wide bins are enough.
    chances = ndtr((a + b * means) / np.sqrt(1 + b * b * variances))
    expected = counts * chances
    return expected.sum(axis=2), (expected * (1 - chances)).sum(axis=2).mean(axis=2, dtype=np.float64)


def _slices(groups: int) -> list[slice]:
    return [slice(start, start + _GROUPS_AT_ONCE) for start in range(0, groups, _GROUPS_AT_ONCE)]
