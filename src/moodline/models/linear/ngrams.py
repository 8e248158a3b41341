"""Counts each text's n-grams, hashed into buckets so that no n-gram is ever held as a string."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import allocating_kernel, kernel
from moodline.kernels.search import count_bits
from moodline.text import Flag, Tokens
from moodline.text.tokens import TokenArrays

Floats = NDArray[np.float32]
Hashes = NDArray[np.uint64]
Numbers = tuple[int, int, int, int, int, int]


@dataclass(frozen=True)
class Ngrams:
    """Which n-grams to count."""

    words: int = 1
    """The longest word n-gram."""
    reach: int = 0
    """Also skip-grams: pairs of tokens up to this far apart."""
    letters: tuple[int, ...] = ()
    """Also character n-grams of these lengths, over the tokens joined by single spaces."""
    cues: bool = False
    """Add start and end markers, and features for negated, all-caps, elongated and last-third words."""
    binary: bool = False
    """Count an n-gram once in a text, however often it occurs."""
    bits: int = 25
    """The size of the hashes: there are 2**bits buckets."""

    @property
    def max_count(self) -> int:
        return 1 if self.binary else 255

    @property
    def numbers(self) -> Numbers:
        """The fields as kernels take them, with a bit for each of `letters`."""
        letters = sum(1 << run for run in self.letters)
        return self.words, self.reach, letters, int(self.cues), self.bits, self.max_count

    @property
    def main_buckets(self) -> int:
        """Word n-grams fall below this bucket. Skip-grams and character n-grams fall above."""
        return 1 << self.bits

    @property
    def buckets(self) -> int:
        return self.main_buckets * (2 if self.reach or self.letters else 1)


class Counts(NamedTuple):
    """A sparse matrix in CSR form. Columns are buckets at first; a `Vocabulary` renumbers them."""

    bounds: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: NDArray[np.uint8]


class Kind(IntEnum):
    RUN, PAIR, LETTERS, NEGATED, SHOUTED, STRETCHED, CLOSING = range(1, 8)


_RUN, _PAIR, _LETTERS, _NEGATED, _SHOUTED, _STRETCHED, _CLOSING = map(int, Kind)
_FLAGGED = ((int(Flag.NEGATED), _NEGATED), (int(Flag.SHOUTED), _SHOUTED), (int(Flag.STRETCHED), _STRETCHED))
_ANY_FLAGGED, _HANDLE = sum(flag for flag, _ in _FLAGGED), int(Flag.HANDLE)
_BASE = np.uint64(0x200003)
_START, _END, _ANY_HANDLE, _SPACE = 1, 2, 3, ord(" ")


def count(tokens: Tokens, ngrams: Ngrams) -> Counts:
    return Counts(*_count(tokens.arrays, ngrams.numbers))


def trace(tokens: Tokens, ngrams: Ngrams) -> tuple[Counts, NDArray[np.int64]]:
    """Return every occurrence of an n-gram, and for each its kind, first token and last token.

    A text's start counts as the token before its first, and its end as the token after its last.
    """
    origins = np.empty((_room(tokens.arrays, ngrams.numbers)[2], 3), np.int64)
    bounds, buckets = occurrences(tokens.arrays, ngrams.numbers, origins)
    return Counts(bounds, buckets, np.ones(len(buckets), np.uint8)), origins[: len(buckets)]


@allocating_kernel
def _count(tokens: TokenArrays, ngrams: Numbers) -> tuple[NDArray, NDArray, NDArray]:
    bounds, buckets = occurrences(tokens, ngrams, None)
    return merge_repeats(bounds, buckets, ngrams[-1])


@allocating_kernel
def occurrences(tokens: TokenArrays, ngrams: Numbers, origins: NDArray | None) -> tuple[NDArray, NDArray]:
    """Return the bounds of each text's n-grams, and their buckets."""
    places, characters, room = _room(tokens, ngrams)
    bounds, buckets = np.zeros(len(tokens[0]), np.int64), np.empty(room, np.uint32)
    context, line = np.empty((2, places), np.uint64), np.empty((2, characters), np.uint64)
    _hash_ngrams(tokens, ngrams, context, line, bounds, buckets, origins)
    return bounds, buckets[: bounds[-1]]


@allocating_kernel
def merge_repeats(bounds: NDArray, columns: NDArray, max_count: int) -> tuple[NDArray, NDArray, NDArray]:
    """Add up each row's repeats, in place, and return the arrays of `Counts`."""
    slots = 8
    for row in range(1, len(bounds)):
        while slots < 8 * (bounds[row] - bounds[row - 1]):
            slots *= 2
    values = np.empty(len(columns), np.uint8)
    size = _merge_repeats(bounds, columns, values, np.zeros(slots, np.int64), max_count)
    return bounds, columns[:size], values[:size]


@kernel
def _room(tokens: TokenArrays, ngrams: Numbers) -> tuple[int, int, int]:
    """Return the most tokens, characters and n-grams that the texts can need."""
    bounds, sizes, (longest, reach, letter_runs, cues, _, _) = tokens[0], tokens[4], ngrams
    places, characters = bounds[-1] - bounds[0] + 2 * len(bounds), 0
    if letter_runs:
        characters = places
        for token in range(np.uint64(bounds[0]), np.uint64(bounds[-1])):
            characters += sizes[token]
    return (
        places,
        characters,
        places * (max(longest, 1) + reach + 4 * cues) + characters * count_bits(letter_runs),
    )


@kernel
def _mix(hashed: int, more: int) -> np.uint64:
    value = np.uint64(hashed) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(more)
    return (value ^ (value >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _hash_ngrams(
    tokens: TokenArrays,
    ngrams: Numbers,
    context: Hashes,
    line: Hashes,
    bounds: NDArray[np.int64],
    buckets: NDArray[np.uint32],
    origins: NDArray[np.int64] | None,
) -> None:
    token_bounds, hashes, flags, starts, sizes, letters = tokens
    longest, reach, letter_runs, cues, bits, _ = ngrams
    words, heads, prefixes, owners = context[0], context[1], line[0], line[1]

    def put(at: int, hashed: np.uint64, kind: int, first: Any, last: Any) -> int:
        side = np.uint64(kind in (_PAIR, _LETTERS)) << np.uint64(bits)
        buckets[np.uint64(at)] = hashed >> np.uint64(64 - bits) | side
        if origins is not None:
            origins[at, 0], origins[at, 1], origins[at, 2] = kind, first, last
        return at + 1

    found = 0
    for row in range(1, len(bounds)):
        start, stop = token_bounds[row - 1], token_bounds[row]
        for token in range(np.uint64(start), np.uint64(stop)):
            found = put(found, _mix(_RUN, hashes[token]), _RUN, token, token)
            if cues:
                if flags[token] & _ANY_FLAGGED:
                    for flag, kind in _FLAGGED:
                        if flags[token] & flag:
                            found = put(found, _mix(kind, hashes[token]), kind, token, token)
                if 3 * (stop - np.int64(token)) <= stop - start:
                    found = put(found, _mix(_CLOSING, hashes[token]), _CLOSING, token, token)

        size, shift = _fill_context(hashes, flags, start, stop, cues, words), start - cues
        for first in range(size):
            heads[first] = _mix(_RUN, words[first])
        for span in range(1, longest):
            for first in range(size - span):
                heads[first] = _mix(heads[first], words[np.uint64(first + span)])
                found = put(found, heads[first], _RUN, shift + first, shift + first + span)
        for first in range(size if reach else 0):
            heads[first] = _mix(_PAIR, words[first])
        for span in range(1, reach + 1):
            for first in range(size - span):
                hashed = _mix(heads[first], words[np.uint64(first + span)])
                found = put(found, hashed, _PAIR, shift + first, shift + first + span)

        size = _fill_line(flags, starts, sizes, letters, start, stop, line) if letter_runs else 0
        run, power = 1, _BASE
        while letter_runs >> run:
            for first in range(size - run + 1 if letter_runs >> run & 1 else 0):
                packed = prefixes[np.uint64(first + run)] - prefixes[first] * power
                ends = owners[first + 1], owners[first + run - 1]
                found = put(found, _mix(packed, _LETTERS), _LETTERS, ends[0], ends[1])
            run, power = run + 1, power * _BASE
        bounds[row] = found


@kernel
def _fill_context(
    hashes: Hashes, flags: NDArray[np.uint16], start: int, stop: int, cues: int, context: Hashes
) -> int:
    """Fill `context` with the tokens to combine. With cues, handles look alike and ends are marked."""
    context[0] = _START
    for token in range(start, stop):
        anonymous = cues and flags[token] & _HANDLE
        context[token - start + cues] = np.uint64(_ANY_HANDLE) if anonymous else hashes[token]
    context[stop - start + cues] = _END
    return stop - start + 2 * cues if stop > start else 0


@kernel
def _fill_line(
    flags: NDArray[np.uint16],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int32],
    letters: NDArray[np.uint32],
    start: int,
    stop: int,
    line: Hashes,
) -> int:
    """Fill `line[0]` with the hash of each prefix, and `line[1]` with each character's token.

    The tokens are joined by spaces, and a handle is a bare `@`. Return the number of characters.
    """
    hashed, size = np.uint64(_SPACE), 1
    line[0, 0], line[0, 1] = 0, hashed
    for token in range(start, stop):
        for at in range(starts[token], starts[token] + (1 if flags[token] & _HANDLE else sizes[token])):
            hashed = hashed * _BASE + letters[np.uint64(at)]
            line[0, np.uint64(size + 1)], line[1, np.uint64(size)] = hashed, token
            size += 1
        hashed = hashed * _BASE + np.uint64(_SPACE)
        line[0, np.uint64(size + 1)], line[1, np.uint64(size)] = hashed, token
        size += 1
    return size


@kernel
def _merge_repeats(
    bounds: NDArray[np.int64],
    columns: NDArray[np.uint32],
    values: NDArray[np.uint8],
    seen: NDArray[np.int64],
    max_count: int,
) -> int:
    """`seen` is a hash table of positions, counted from 1, in which earlier rows' entries are free."""
    mask, start, kept = np.uint64(len(seen) - 1), 0, 0
    for row in range(1, len(bounds)):
        first_kept = kept
        for at in range(np.uint64(start), np.uint64(bounds[row])):
            column = columns[at]
            slot = column & mask
            while seen[slot] > first_kept and columns[seen[slot] - 1] != column:
                slot = (slot + np.uint64(1)) & mask
            if seen[slot] > first_kept:
                values[seen[slot] - 1] = min(values[seen[slot] - 1] + 1, max_count)
            else:
                columns[np.uint64(kept)], values[np.uint64(kept)] = column, 1
                seen[slot] = kept = kept + 1
        start, bounds[row] = bounds[row], kept
    return kept
