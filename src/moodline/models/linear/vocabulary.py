"""Numbers the hashed n-grams that a model knows as columns, from 1. Column 0 stands for all others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import cut_to, in_threads, joined, kernel
from moodline.kernels.prefetch import prefetch_ahead, prefetch_first
from moodline.kernels.search import count_bits
from moodline.models.linear.ngrams import Counts, Ngrams, count
from moodline.text import Tokens
from moodline.text.tokens import bounds_of

Buckets = NDArray[np.uint32]
_MAX_COUNT = 255
_BUCKETS_PER_THREAD = 1 << 21


@dataclass(frozen=True)
class Vocabulary:
    ngrams: Ngrams
    buckets: Buckets
    """In rising order."""

    def __len__(self) -> int:
        """Return the number of columns."""
        return len(self.buckets) + 1

    @classmethod
    def fit(
        cls,
        tokens: Tokens,
        ngrams: Ngrams,
        min_texts: int,
        limit: int = 1 << 32,
        rewrite: Callable[[Tokens], Tokens] = lambda tokens: tokens,
    ) -> tuple[Self, Counts]:
        """Find and count the n-grams in at least `min_texts` texts, or more if over `limit` remain."""

        def arrays_of(rows: slice) -> list[NDArray]:
            batch = count(rewrite(tokens[rows]), ngrams)
            return [np.diff(batch.bounds), batch.columns, batch.values[: 0 if ngrams.binary else None]]

        lengths, buckets, values = joined(arrays_of, len(tokens))
        texts_with = np.zeros(ngrams.buckets, np.uint8)
        _count_texts(buckets, texts_with)
        while (
            len(buckets) > limit
            and min_texts < _MAX_COUNT
            and np.count_nonzero(texts_with >= min_texts) > limit
        ):
            min_texts += 1
        enough = np.greater_equal(texts_with, min_texts, out=texts_with.view(np.bool_))
        vocabulary = cls(ngrams, np.flatnonzero(enough).astype(np.uint32))
        return vocabulary, vocabulary._renumbered(Counts(bounds_of(lengths), buckets, values))

    def columns_of(self, buckets: Buckets) -> Buckets:
        """Replace each bucket by its column, in place, and return the array."""
        shares = np.array_split(buckets, 1 + len(buckets) // _BUCKETS_PER_THREAD)
        list(in_threads(partial(look_up, index=self.index), shares))
        return buckets

    def _renumbered(self, counts: Counts) -> Counts:
        size = _drop_unknown(counts.bounds, self.columns_of(counts.columns), counts.values)
        # Binary counts are all 1, so one byte stands for them.
        values = np.broadcast_to(np.uint8(1), size) if self.ngrams.binary else cut_to(size, counts.values)
        return Counts(counts.bounds, cut_to(size, counts.columns), values)

    @cached_property
    def index(self) -> NDArray[np.uint64]:
        """A rank index: for each 32 buckets, a bit for each known one, and how many known ones come before.

        That is a sixteenth the size of a table of columns, so most of it stays in the processor's cache.
        """
        index = np.zeros(self.ngrams.buckets // 32, np.uint64)
        _fill_index(self.buckets, index)
        return index


@kernel
def _count_texts(buckets: Buckets, texts_with: NDArray[np.uint8]) -> None:
    for at, bucket in enumerate(buckets):
        prefetch_ahead(texts_with, buckets, at)
        texts_with[bucket] += texts_with[bucket] < _MAX_COUNT


@kernel
def _fill_index(buckets: Buckets, index: NDArray[np.uint64]) -> None:
    for position in range(len(buckets) - 1, -1, -1):
        word, bit = buckets[position] >> 5, 1 << (buckets[position] & 31)
        index[word] = position << 32 | np.int64(index[word] & np.uint64(0xFFFFFFFF)) | bit


@kernel
def look_up(buckets: Buckets, index: NDArray[np.uint64]) -> None:
    """Replace buckets by columns."""
    prefetch_first(index, buckets, 5)
    for at in range(len(buckets)):
        prefetch_ahead(index, buckets, at, 5)
        word, place = np.int64(index[np.uint64(buckets[at] >> 5)]), buckets[at] & 31
        buckets[at] = (word >> place & 1) * ((word >> 32) + count_bits(word & ((2 << place) - 1)))


@kernel
def _drop_unknown(bounds: NDArray[np.int64], columns: Buckets, values: NDArray[np.uint8]) -> int:
    start = kept = 0
    for row in range(1, len(bounds)):
        for at in range(np.uint64(start), np.uint64(bounds[row])):
            column = columns[at]
            columns[np.uint64(kept)] = column
            if len(values):
                values[np.uint64(kept)] = values[at]
            kept += column != 0
        start, bounds[row] = bounds[row], kept
    return kept
