"""Ways to scale each n-gram, such as by its idf. They are fitted on training rows only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.models.linear.ngrams import Counts, Floats


class Frequencies(NamedTuple):
    """The document frequencies of n-grams."""

    by_class: Floats
    """For each class and column, how many texts have the n-gram, each counted at its weight."""
    texts: float
    text_counts: Floats
    """For each column, how many texts have the n-gram, whatever they weigh."""
    total: Floats
    """The sum of `by_class` over the classes."""


Weighting = Callable[[Frequencies], Floats]


def frequencies(
    counts: Counts,
    columns: int,
    rows: NDArray[np.int64],
    labels: NDArray[np.int32],
    classes: int,
    sample_weights: NDArray[np.float64] | None = None,
) -> Frequencies:
    def counted(weights: NDArray[np.float64] | None) -> Floats:
        by_class = np.zeros((classes, columns), np.float32)
        _count_texts(counts.bounds, counts.columns, rows, labels, weights, by_class)
        return by_class

    by_class = counted(sample_weights)
    total = by_class.sum(axis=0)
    if sample_weights is None:
        return Frequencies(by_class, len(rows), total, total)
    return Frequencies(by_class, sample_weights[rows].sum(), counted(None).sum(axis=0), total)


def tfidf(seen: Frequencies) -> Floats:
    """Return scikit-learn's smoothed inverse document frequency."""
    return np.log(np.float32(1 + seen.texts) / (1 + seen.total)) + 1


def tfidf_of_informative(seen: Frequencies) -> Floats:
    """Return the idf for the repeated n-grams with above-median mutual information with a class, else 0.

    PMI is weighted by the count, since on its own it favours whatever is rarest.
    """
    repeated = np.flatnonzero(seen.text_counts > 1)
    counts, informative = seen.by_class[:, repeated], np.zeros(len(seen.total), np.bool_)
    expected = np.outer(seen.by_class.sum(axis=1) / max(seen.total.sum(), 1), seen.total[repeated])
    information = (counts * np.log((counts + 1) / (expected + 1))).max(axis=0)
    informative[repeated] = information >= (np.median(information) if len(repeated) else 0)
    return tfidf(seen) * informative


def class_ratio(seen: Frequencies) -> Floats:
    """Return the naive Bayes log ratio of the classes that use the n-gram most and least, damped."""
    return _log_ratio(seen) ** np.float32(0.75)


def class_ratio_and_tfidf(seen: Frequencies) -> Floats:
    """Return the geometric mean of the class ratio and the idf. On small data the ratio alone is noisy."""
    return np.sqrt(_log_ratio(seen) * tfidf(seen))


def _log_ratio(seen: Frequencies) -> Floats:
    # Each class is smoothed in proportion to its size, so that never being seen in a small one means little.
    sizes = seen.by_class.sum(axis=1, keepdims=True) + 1
    rates = seen.by_class * (sizes.mean() / sizes) + 1
    return np.log(rates.max(axis=0) / rates.min(axis=0))


@kernel
def _count_texts(
    bounds: NDArray[np.int64],
    columns: NDArray[np.uint32],
    rows: NDArray[np.int64],
    labels: NDArray[np.int32],
    sample_weights: NDArray[np.float64] | None,
    by_class: Floats,
) -> None:
    for row in rows:
        tally, weight = by_class[labels[row]], 1 if sample_weights is None else sample_weights[row]
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            tally[columns[at]] += weight
