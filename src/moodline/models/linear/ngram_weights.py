"""The weights of a linear model's n-grams."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import allocating_kernel, kernel
from moodline.kernels.prefetch import prefetch_ahead, prefetch_first
from moodline.models.base import State
from moodline.models.linear.ngrams import Ngrams, Numbers, merge_repeats, occurrences
from moodline.models.linear.vocabulary import Vocabulary, look_up
from moodline.models.linear.words import Rewriter, Words
from moodline.text import Tokens
from moodline.text.tokens import TokenArrays

Floats = NDArray[np.float32]

MAX_NGRAMS = 4_800_000
"""With two classes an n-gram takes five bytes, so this keeps a model under 25 MB."""
_MAX_USED_SHARE_TO_PRUNE = 0.9
_STORED_FLOAT = np.float16
_LONG_GAP = 255
_BLOCK_ROWS = 128
"""So few texts that their n-grams stay in the processor's cache."""


@dataclass(frozen=True)
class NgramWeights:
    """A text's score is the sum of its n-grams' weights, over the Euclidean length of their scales."""

    rewriter: Rewriter
    vocabulary: Vocabulary
    table: Floats
    """A row for each column of the vocabulary: its scale, then its weight for each output."""
    text_counts: Floats | None = None
    """How many training texts had each n-gram. It is needed only until pruning."""

    def add_scores(self, tokens: Tokens, scores: Floats) -> None:
        _add_scores(self.rewriter(tokens).arrays, *self._arguments, scores)

    @cached_property
    def _arguments(self) -> tuple[Numbers, NDArray[np.uint64], Floats]:
        return self.vocabulary.ngrams.numbers, self.vocabulary.index, self.table

    def scaled(self, factor: float) -> Self:
        """Multiply the weights, then prune and round them, so that what is evaluated is what is stored."""
        pruned = self._pruned()
        table = pruned.table * np.float32(factor)
        table[:, 0] = pruned.table[:, 0]
        table[:] = table.astype(_STORED_FLOAT)
        return replace(pruned, table=table, text_counts=None)

    def state(self) -> State:
        return {
            "ngrams": vars(self.vocabulary.ngrams),
            "negation": self.rewriter.negation,
            "rewritten": self.rewriter.words.hashes,
            "replacements": self.rewriter.replacements,
            "gaps": _gaps(self.vocabulary.buckets),
            "table": self.table.astype(_STORED_FLOAT),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        ngrams = Ngrams(**state["ngrams"] | {"letters": tuple(state["ngrams"]["letters"])})
        buckets = state["gaps"].cumsum(dtype=np.uint32)[state["gaps"] != _LONG_GAP]
        rewriter = Rewriter(Words(state["rewritten"]), state["replacements"], state["negation"])
        return cls(rewriter, Vocabulary(ngrams, buckets), state["table"].astype(np.float32))

    def _pruned(self) -> Self:
        """Drop unused n-grams and, beyond the limit, those with the least effect on the training texts."""
        wanted = self.table[:, 0] > 0
        if len(wanted) <= MAX_NGRAMS and wanted.mean() > _MAX_USED_SHARE_TO_PRUNE:
            return self
        if np.count_nonzero(wanted) > MAX_NGRAMS and self.text_counts is not None:
            effect = self.text_counts * np.square(self.table[:, 1:]).sum(axis=1)
            wanted &= effect > np.partition(effect, -MAX_NGRAMS - 1)[-MAX_NGRAMS - 1]
        columns = np.flatnonzero(wanted[1:])
        vocabulary = Vocabulary(self.vocabulary.ngrams, self.vocabulary.buckets[columns])
        return type(self)(self.rewriter, vocabulary, self.table.take(np.append(0, columns + 1), axis=0))


def _gaps(buckets: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Delta-encode rising numbers at about a byte each. A byte of 255 is added to the next."""
    gaps = np.diff(buckets, prepend=np.uint32(0))
    long = np.flatnonzero(gaps >= _LONG_GAP)
    repeats, gaps[long] = np.divmod(gaps[long], _LONG_GAP)
    return np.insert(gaps.astype(np.uint8), np.repeat(long, repeats), _LONG_GAP)


@allocating_kernel
def _add_scores(tokens: TokenArrays, ngrams: Numbers, index: NDArray, table: Floats, scores: Floats) -> None:
    for first in range(0, len(scores), _BLOCK_ROWS):
        block = (tokens[0][first : first + _BLOCK_ROWS + 1], *tokens[1:])
        bounds, buckets = occurrences(block, ngrams, None)
        bounds, columns, values = merge_repeats(bounds, buckets, ngrams[-1])
        look_up(columns, index)
        _normalised_sums(bounds, columns, values, table, scores[first : first + _BLOCK_ROWS])


@kernel
def _normalised_sums(
    bounds: NDArray[np.int64],
    columns: NDArray[np.uint32],
    values: NDArray[np.uint8],
    table: Floats,
    scores: Floats,
) -> None:
    """Add to `scores` each row's weighted counts over the length of its scaled counts."""
    prefetch_first(table, columns)
    for row in range(len(scores)):
        for output in range(scores.shape[1]):
            total, squares = 0.0, 0.0
            for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                prefetch_ahead(table, columns, at)
                total += values[at] * table[columns[at], np.uint64(output + 1)]
                squares += (values[at] * table[columns[at], 0]) ** 2
            scores[row, output] += np.float32(total / np.sqrt(squares) if squares else 0)
