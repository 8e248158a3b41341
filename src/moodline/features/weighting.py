"""How much each n-gram counts: a scale for each column, fitted on training rows only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.features.ngrams import Counts
from moodline.parallel import kernel

Floats = NDArray[np.float32]


class Frequencies(NamedTuple):
    by_class: Floats
    """For each class and column, how many texts have the n-gram."""
    texts: int

    @property
    def total(self) -> Floats:
        return self.by_class.sum(axis=0)


Weighting = Callable[[Frequencies], Floats]


def frequencies(
    counts: Counts, columns: int, rows: NDArray[np.int64], labels: NDArray[np.int32], classes: int
) -> Frequencies:
    by_class = np.zeros((classes, columns), np.float32)
    _count_texts(counts.bounds, counts.columns, rows, labels, by_class)
    return Frequencies(by_class, len(rows))


def tfidf(seen: Frequencies) -> Floats:
    """scikit-learn's smoothed inverse document frequency."""
    return np.log(np.float32(1 + seen.texts) / (1 + seen.total)) + 1


def tfidf_of_informative(seen: Frequencies) -> Floats:
    """tf-idf for the half of the repeated n-grams with the most pointwise mutual information with a class.

    PMI is weighted by the count, since on its own it favours whatever is rarest.
    """
    total = seen.total
    expected = np.outer(seen.by_class.sum(axis=1) / max(total.sum(), 1), total)
    information = (seen.by_class * np.log((seen.by_class + 1) / (expected + 1))).max(axis=0)
    repeated = total > 1
    return tfidf(seen) * (
        repeated & (information >= (np.median(information[repeated]) if repeated.any() else 0))
    )


def class_ratio(seen: Frequencies) -> Floats:
    """The naive Bayes log ratio between the classes that use the n-gram most and least, damped."""
    return _log_ratio(seen) ** np.float32(0.75)


def class_ratio_and_tfidf(seen: Frequencies) -> Floats:
    """Their geometric mean. On small data the ratio alone is too noisy."""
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
    by_class: Floats,
) -> None:
    for row in rows:
        tally = by_class[labels[row]]
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            tally[columns[at]] += 1
