"""Tokenised texts, held as flat arrays."""

from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.text.inputs import Points


class Flag(IntFlag):
    """A token's type, and traits of its raw form: SHOUTED is all capitals, STRETCHED is like `sooo`."""

    WORD = 1
    HASHTAG = 2
    """A whole hashtag or, together with `WORD`, one of its words."""
    HANDLE = 4
    URL = 8
    EMOTICON = 16
    EMOJI = 32
    PUNCTUATION = 64
    NEGATOR = 128
    NEGATED = 256
    SHOUTED = 512
    STRETCHED = 1024
    RESPELT = 2048
    """An emoticon in one of its less usual spellings."""


TokenArrays = tuple[NDArray, NDArray, NDArray, NDArray, NDArray, NDArray]
"""The fields of `Tokens`, as kernels take and return them."""


@dataclass(slots=True)
class Tokens:
    """Tokenised texts, stored like a CSR matrix.

    Text `i` has tokens `bounds[i]:bounds[i + 1]`. Token `j` is `sizes[j]` code points from `starts[j]`
    in `letters`.
    """

    bounds: NDArray[np.int64]
    hashes: NDArray[np.uint64]
    flags: NDArray[np.uint16]
    starts: NDArray[np.int64]
    sizes: NDArray[np.int32]
    letters: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> Self:
        """Select some texts. `letters` is never copied, and a slice gives views of the token arrays too."""
        tokens: slice | NDArray[np.int64]
        if isinstance(rows, slice):
            first, last, _ = rows.indices(len(self))
            tokens = slice(self.bounds[first], self.bounds[last])
            bounds = self.bounds[first : last + 1] - tokens.start
        else:
            bounds = bounds_of(self.lengths[rows])
            tokens = concatenated_ranges(self.bounds[rows], self.lengths[rows])
        return self._with(bounds, tokens)

    @property
    def arrays(self) -> TokenArrays:
        return self.bounds, self.hashes, self.flags, self.starts, self.sizes, self.letters

    @property
    def lengths(self) -> NDArray[np.int64]:
        """How many tokens each text has."""
        return np.diff(self.bounds)

    @property
    def rows(self) -> NDArray[np.int64]:
        """The index of the text that each token belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def has(self, flag: Flag) -> NDArray[np.bool_]:
        """Return, for each token, whether it has any of these flags."""
        return self.flags & int(flag) != 0

    def any(self, flag: Flag) -> NDArray[np.bool_]:
        """Return, for each text, whether one of its tokens has any of these flags."""
        return self.keep(self.has(flag)).lengths > 0

    def keep(self, wanted: NDArray[np.bool_]) -> Self:
        """Return the same texts with only the wanted tokens."""
        tokens = np.flatnonzero(wanted)
        return self._with(np.searchsorted(tokens, self.bounds), tokens)

    def spell(self, tokens: NDArray[np.integer]) -> list[str]:
        letters = self.letters[concatenated_ranges(self.starts[tokens], self.sizes[tokens])]
        return Points(letters, bounds_of(self.sizes[tokens])).strings()

    def lists(self) -> list[list[str]]:
        """Return the tokens as strings. It is slow, and meant for showing a few texts."""
        words = self.spell(np.arange(len(self.hashes)))
        return [words[start:stop] for start, stop in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    @classmethod
    def end_to_end(
        cls, lengths: NDArray, hashes: NDArray, flags: NDArray, sizes: NDArray, letters: NDArray
    ) -> Self:
        """Build from tokens whose letters follow one another without gaps."""
        return cls(bounds_of(lengths), hashes, flags, bounds_of(sizes)[:-1], sizes, letters)

    def _with(self, bounds: NDArray[np.int64], tokens: slice | NDArray[np.int64]) -> Self:
        return replace(
            self,
            bounds=bounds,
            hashes=self.hashes[tokens],
            flags=self.flags[tokens],
            starts=self.starts[tokens],
            sizes=self.sizes[tokens],
        )


def concatenated_ranges(starts: NDArray[np.integer], sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    bounds = bounds_of(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])


def bounds_of(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    bounds[1:] = sizes
    return bounds.cumsum(out=bounds)
