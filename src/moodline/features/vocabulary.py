"""The n-gram buckets that a model knows, numbered in order from 1. Column 0 stands for all others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.features.ngrams import Counts, Ngrams, count
from moodline.parallel import in_batches, in_threads, kernel
from moodline.text import Tokens

Buckets = NDArray[np.uint32]


@dataclass(frozen=True)
class Vocabulary:
    ngrams: Ngrams
    buckets: Buckets
    """In rising order."""

    def __len__(self) -> int:
        """The number of columns."""
        return len(self.buckets) + 1

    @classmethod
    def fit(cls, tokens: Tokens, ngrams: Ngrams, min_texts: int) -> tuple[Self, Counts]:
        """Keep the n-grams of at least `min_texts` texts, and count them."""
        batches = in_batches(lambda rows: count(tokens[rows], ngrams), len(tokens))
        texts_with = np.zeros(ngrams.buckets, np.uint8)
        for batch in batches:
            _tally(batch.columns, min_texts, texts_with)
        vocabulary = cls(ngrams, np.flatnonzero(texts_with == min_texts).astype(np.uint32))
        index = vocabulary._index
        return vocabulary, _stack(in_threads(lambda batch: _renumber(batch, index), batches))

    def count(self, tokens: Tokens) -> Counts:
        """The counts of known n-grams, by column."""
        return _renumber(count(tokens, self.ngrams), self._index)

    def columns_of(self, buckets: Buckets) -> Buckets:
        columns = buckets.copy()
        _look_up(columns, self._index)
        return columns

    @cached_property
    def _index(self) -> NDArray[np.uint64]:
        """For each 32 buckets, a bit for each known one, and above those bits how many known ones precede.

        That is a sixteenth the size of a table of columns, so most of it stays in the processor's cache.
        """
        index = np.zeros(self.ngrams.buckets // 32, np.uint64)
        _fill_index(self.buckets, index)
        return index


def _renumber(counts: Counts, index: NDArray[np.uint64]) -> Counts:
    _look_up(counts.columns, index)
    size = _drop_unknown(*counts)
    return Counts(counts.bounds, counts.columns[:size], counts.values[:size])


def _stack(batches: Sequence[Counts]) -> Counts:
    lengths = np.concatenate([np.diff(batch.bounds) for batch in batches])
    columns = np.concatenate([batch.columns for batch in batches])
    return Counts(
        np.append(0, lengths.cumsum()), columns, np.concatenate([batch.values for batch in batches])
    )


@kernel
def _tally(buckets: Buckets, enough: int, texts_with: NDArray[np.uint8]) -> None:
    for bucket in buckets:
        texts_with[bucket] += texts_with[bucket] < enough


@kernel
def _fill_index(buckets: Buckets, index: NDArray[np.uint64]) -> None:
    for position in range(len(buckets) - 1, -1, -1):
        word, bit = buckets[position] >> 5, 1 << (buckets[position] & 31)
        index[word] = position << 32 | np.int64(index[word] & np.uint64(0xFFFFFFFF)) | bit


@kernel
def _look_up(buckets: Buckets, index: NDArray[np.uint64]) -> None:
    """In place, and without a branch, so that many reads of the index are under way at once."""
    for at in range(len(buckets)):
        word, place = np.int64(index[np.uint64(buckets[at] >> 5)]), buckets[at] & 31
        buckets[at] = (word >> place & 1) * ((word >> 32) + _set_bits(word & ((2 << place) - 1)))


@kernel
def _set_bits(word: int) -> int:
    word -= word >> 1 & 0x55555555
    word = (word & 0x33333333) + (word >> 2 & 0x33333333)
    return ((word + (word >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF


@kernel
def _drop_unknown(bounds: NDArray[np.int64], columns: Buckets, values: NDArray[np.uint8]) -> int:
    start = kept = 0
    for row in range(1, len(bounds)):
        for at in range(np.uint64(start), np.uint64(bounds[row])):
            column = columns[at]
            columns[np.uint64(kept)], values[np.uint64(kept)] = column, values[at]
            kept += column != 0
        start, bounds[row] = bounds[row], kept
    return kept
