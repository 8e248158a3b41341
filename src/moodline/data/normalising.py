"""Normalises texts so that a tweet and its near-duplicates read the same.

A normalised text keeps its words, emoticons and emoji. It loses links, handles, hashtags, punctuation,
and the `RT` or `via` before a handle. Versions store these hashes, so golden tests pin them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.data.keys import scramble
from moodline.kernels.parallel import joined, kernel
from moodline.kernels.search import contains
from moodline.text import Flag
from moodline.text.inputs import as_texts
from moodline.text.spelling import HASHTAG_PREFIX, hash_words
from moodline.text.steps import NO_STEPS
from moodline.text.tokeniser import tokenise_batch
from moodline.text.tokens import bounds_of

Hashes = NDArray[np.uint64]

# Named one by one, so that a new step cannot change the hashes.
_STEPS = NO_STEPS.switched(
    on=["entities", "emoticons", "emoji", "hashtags", "handles", "urls", "elongation", "punctuation"]
)
_KEPT = int(Flag.WORD | Flag.EMOTICON | Flag.EMOJI)
_SENTIMENT = int(Flag.NEGATOR | Flag.EMOTICON | Flag.EMOJI)
_CREDITED, _HASHTAG, _WORD = int(Flag.HANDLE | Flag.URL), int(Flag.HASHTAG), int(Flag.WORD)
_AFTER_PREFIX, _ZERO, _NINE = len(HASHTAG_PREFIX), ord("0"), ord("9")
_PRIME = np.uint64(0x100000001B3)


class Normalised(NamedTuple):
    """Text `i` is `letters[bounds[i]:bounds[i + 1]]`, at a byte for each letter and with no spaces."""

    letters: NDArray[np.uint8]
    bounds: NDArray[np.int64]
    hashes: Hashes
    """The hash of each normalised text; 0 if it is empty."""
    sentiment_hashes: Hashes
    """The hash of each text's negations, emoticons and emoji."""
    cuts: NDArray[np.int32]
    """If it ends in an ellipsis, its letters up to the last word, which may be broken; otherwise -1."""
    tokens: NDArray[np.int32]
    """How many tokens it had before normalising."""

    def openings(self, length: int) -> Hashes:
        """Hash each text's first `length` letters; 0 if it has fewer."""
        hashes = np.zeros(len(self.hashes), np.uint64)
        hash_prefixes(self.letters, self.bounds, np.full(len(hashes), length, np.int64), hashes)
        return hashes


def normalise(texts: Any) -> Normalised:
    texts = as_texts(texts)
    credits, schemes = hash_words(["rt", "mt", "via", "cc"]), hash_words(["http", "https"])
    ellipsis, dot, slash, not_tag = hash_words(["..", ".", "/", f"{HASHTAG_PREFIX}not"])

    def of_batch(rows: slice) -> list[NDArray]:
        tokens = tokenise_batch(texts[rows], _STEPS)
        count, words = len(tokens), (tokens.bounds, tokens.hashes, tokens.flags)
        kept, last = np.zeros(len(tokens.hashes), np.bool_), np.empty(count, np.int64)
        spellings, is_link = (tokens.starts, tokens.sizes, tokens.letters), np.zeros_like(kept)
        _find_bare_links(*words, dot, slash, is_link)
        _choose_tokens(*words, *spellings, is_link, credits, schemes, ellipsis, not_tag, kept, last)
        letters = np.empty(len(tokens.letters) + len(kept), np.uint8)
        lengths, cuts = np.zeros(count, np.int32), np.full(count, -1, np.int32)
        hashes, sentiment_hashes = np.zeros(count, np.uint64), np.zeros(count, np.uint64)
        results = lengths, hashes, sentiment_hashes, cuts
        written = _write(*words, *spellings, not_tag, kept, last, letters, *results)
        return [letters[:written], *results, tokens.lengths.astype(np.int32)]

    letters, lengths, *rest = joined(of_batch, len(texts))
    return Normalised(letters, bounds_of(lengths), *rest)


@kernel
def extend_hash(hashed: np.uint64, letter: int) -> np.uint64:
    """Return the hash of a prefix that is one letter longer."""
    return (hashed + np.uint64(letter) + np.uint64(1)) * _PRIME


@kernel
def hash_prefixes(
    letters: NDArray[np.uint8], bounds: NDArray[np.int64], lengths: NDArray[np.int64], hashes: Hashes
) -> None:
    for row in range(len(hashes)):
        if lengths[row] <= bounds[row + 1] - bounds[row]:
            hashed = np.uint64(0)
            for letter in letters[bounds[row] : bounds[row] + lengths[row]]:
                hashed = extend_hash(hashed, letter)
            hashes[row] = hashed


@kernel
def _find_bare_links(
    bounds: NDArray[np.int64],
    hashes: Hashes,
    flags: NDArray[np.uint16],
    dot: np.uint64,
    slash: np.uint64,
    is_link: NDArray[np.bool_],
) -> None:
    """Mark the tokens of links such as `bit.ly/a1`, which the tokeniser reads as words and signs."""
    for row in range(len(bounds) - 1):
        for at in range(bounds[row] + 3, bounds[row + 1] - 1):
            if hashes[at] == slash and flags[at + 1] & _WORD and (is_link[at - 1] or hashes[at - 2] == dot):
                is_link[at - 3 : at + 2] = True


@kernel
def _is_number(letters: NDArray[np.uint32]) -> bool:
    digits = 0
    for letter in letters:
        digits += _ZERO <= letter <= _NINE
    return digits == len(letters)


@kernel
def _choose_tokens(
    bounds: NDArray[np.int64],
    hashes: Hashes,
    flags: NDArray[np.uint16],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int32],
    letters: NDArray[np.uint32],
    is_link: NDArray[np.bool_],
    credits: Hashes,
    schemes: Hashes,
    ellipsis: np.uint64,
    not_tag: np.uint64,
    kept: NDArray[np.bool_],
    last: NDArray[np.int64],
) -> None:
    """Mark the tokens to keep, and for a text that ends in an ellipsis find the last of them."""
    for row in range(len(last)):
        start, stop, final, is_cut = bounds[row], bounds[row + 1], -1, False
        for at in range(start, stop):
            if contains(schemes, hashes[at]):
                # A link that was cut short, whose `:/` would pass for an emoticon.
                if stop - at <= 4:
                    is_cut = True
                    break
            elif flags[at] & _HASHTAG:
                tag = letters[starts[at] + _AFTER_PREFIX : starts[at] + sizes[at]]
                kept[at] = hashes[at] == not_tag or _is_number(tag)
            elif flags[at] & _KEPT and not is_link[at]:
                before_name = at + 1 < stop and flags[at + 1] & _CREDITED != 0
                kept[at] = not (before_name and contains(credits, hashes[at]))
            if kept[at]:
                final, is_cut = at, False
            is_cut |= hashes[at] == ellipsis
        if final < 0:
            for at in range(start, stop):
                kept[at] = flags[at] & _HASHTAG != 0
        last[row] = final if is_cut else -1


@kernel
def _write(
    bounds: NDArray[np.int64],
    hashes: Hashes,
    flags: NDArray[np.uint16],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int32],
    letters: NDArray[np.uint32],
    not_tag: np.uint64,
    kept: NDArray[np.bool_],
    last: NDArray[np.int64],
    written_letters: NDArray[np.uint8],
    lengths: NDArray[np.int32],
    text_hashes: Hashes,
    sentiment_hashes: Hashes,
    cuts: NDArray[np.int32],
) -> int:
    written = 0
    for row in range(len(lengths)):
        first = written
        for at in range(bounds[row], bounds[row + 1]):
            if not kept[at]:
                continue
            if at == last[row]:
                cuts[row] = written - first
            text_hashes[row] = scramble(text_hashes[row] + hashes[at])
            if flags[at] & _SENTIMENT or hashes[at] == not_tag:
                sentiment_hashes[row] = scramble(sentiment_hashes[row] + hashes[at])
            for letter in letters[starts[at] : starts[at] + sizes[at]]:
                written_letters[np.uint64(written)] = letter & 0xFF
                written += 1
            # A number gets an end mark, so that `order 12` is not a truncated copy of `order 123`.
            if _ZERO <= letters[starts[at] + sizes[at] - 1] <= _NINE:
                written_letters[written] = 0
                written += 1
        lengths[row] = written - first
    return written
