"""Summarises a stream of scored tweets for each group, in memory that does not grow with the rows."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from moodline.data.keys import scramble
from moodline.kernels.parallel import kernel

Doubles = NDArray[np.float64]

_MIN_PROBABILITY = 0.001
_BINS, _BIN_WIDTH = 6, 0.9
_SKETCH_BUCKETS = 128


def probits(probabilities: NDArray) -> Doubles:
    """Return the scores that the multilevel model works with: probabilities as standard normal quantiles."""
    return ndtri(probabilities.astype(np.float64).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))


def with_rows(array: NDArray, rows: int) -> NDArray:
    """Return the array, or a longer copy if it has too few rows. Doubling keeps the copying linear."""
    if rows <= len(array):
        return array
    return np.concatenate(
        [array, np.zeros((max(rows - len(array), len(array)), *array.shape[1:]), array.dtype)]
    )


def with_sums(array: NDArray, parts: Iterable[NDArray[np.intp]]) -> NDArray:
    """Append a row for each part: the sum of its rows."""
    return np.concatenate([array, *(array[part].sum(axis=0)[None] for part in parts)])


class ScoreTally:
    """For each group, the distribution of its unlabelled tweets' scores, and how much its texts repeat."""

    def __init__(self, classes: int) -> None:
        self.histograms = np.zeros((0, classes, _BINS, 3))
        """For each group, class and range of scores: their count, sum and sum of squares."""
        self.sketches = np.zeros((0, 2, _SKETCH_BUCKETS), np.int32)
        """For each group, a count sketch of its unlabelled texts and one of its labelled texts."""

    def add(
        self, groups: NDArray[np.intp], scores: Doubles, keys: NDArray[np.uint64], is_labelled: NDArray
    ) -> None:
        size = groups.max(initial=-1) + 1
        self.histograms, self.sketches = with_rows(self.histograms, size), with_rows(self.sketches, size)
        _add_rows(groups, scores, keys, is_labelled, self.histograms, self.sketches)


def design_effect(sketches: NDArray, rows: NDArray) -> Doubles:
    """Return by how much repeated texts inflate a variance: the mean number of copies of a row's text.

    A count sketch's sum of squares estimates the sum of the squared counts (Alon, Matias and Szegedy 1996).
    """
    return (np.square(sketches, dtype=np.float64).sum(axis=-1) / rows.clip(min=1)).clip(1, rows.clip(min=1))


@kernel
def _add_rows(
    groups: NDArray[np.intp],
    scores: Doubles,
    keys: NDArray[np.uint64],
    is_labelled: NDArray[np.bool_],
    histograms: Doubles,
    sketches: NDArray[np.int32],
) -> None:
    for row, group in enumerate(groups):
        hashed = scramble(keys[row])
        sign = 1 if hashed >> np.uint64(63) else -1
        sketches[group, int(is_labelled[row]), hashed % np.uint64(_SKETCH_BUCKETS)] += sign
        if not is_labelled[row]:
            for label, score in enumerate(scores[row]):
                sums = histograms[group, label, int(min(max(score / _BIN_WIDTH + _BINS / 2, 0), _BINS - 1))]
                sums[0] += 1
                sums[1] += score
                sums[2] += score * score
