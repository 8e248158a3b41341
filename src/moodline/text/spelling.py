"""Gives each span its final spelling, its hash and its flags."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import allocating_kernel, kernel
from moodline.kernels.search import contains
from moodline.text.characters import CAPITAL, DIGIT, POINT
from moodline.text.inputs import code_points
from moodline.text.scanner import EMOTICONS, KIND_BITS
from moodline.text.tokens import Flag, TokenArrays, Tokens

NEGATORS = (
    "no not never none nobody nothing nowhere neither nor without cannot aint arent cant couldnt didnt "
    "doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt ain't aren't can't couldn't "
    "didn't doesn't don't hadn't hasn't haven't isn't mustn't needn't shan't shouldn't wasn't weren't "
    "won't wouldn't"
)
CLAUSE_BREAKS, TURNING_WORDS = ".,;:!?()—", "but however although though"
HASHTAG_PREFIX = "HASH_"

Letters = NDArray[np.uint32]

_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_NAMES, _NAME_BOUNDS = code_points([*EMOTICONS, "URL", HASHTAG_PREFIX])
_URL_NAME, _HASHTAG_NAME = len(EMOTICONS), len(EMOTICONS) + 1
_MAX_NAME_LENGTH = int(np.diff(_NAME_BOUNDS).max())
_BREAKS = code_points([CLAUSE_BREAKS]).values
_FEMALE, _MALE = map(ord, "♀♂")
_WORD, _HASHTAG, _URL, _EMOTICON = map(int, (Flag.WORD, Flag.HASHTAG, Flag.URL, Flag.EMOTICON))
_HANDLE, _EMOJI, _PUNCTUATION = map(int, (Flag.HANDLE, Flag.EMOJI, Flag.PUNCTUATION))
_NEGATOR, _NEGATED, _SHOUTED, _STRETCHED = map(
    int, (Flag.NEGATOR, Flag.NEGATED, Flag.SHOUTED, Flag.STRETCHED)
)


@allocating_kernel
def spell(tagged: Letters, bounds: NDArray[np.int64], spans: NDArray[np.int64], shorten: bool) -> TokenArrays:
    count = len(spans)
    hashes, flags = np.empty(count, np.uint64), np.empty(count, np.uint16)
    starts, sizes = np.empty(count, np.int64), np.empty(count, np.int32)
    # A hashtag is spelt twice, whole and as its words.
    letters = np.empty(2 * len(tagged) + count * _MAX_NAME_LENGTH, np.uint32)
    written = _spell(tagged, spans, shorten, letters, starts, sizes, hashes, flags)
    _mark_negation(bounds, letters, starts, hashes, flags)
    return bounds, hashes, flags, starts, sizes, letters[:written]


def tokens_from_words(words: list[str], lengths: NDArray[np.integer]) -> Tokens:
    """Make tokens of words exactly as they are spelt. `lengths` is the number of words in each text."""
    letters, ends = code_points(words)
    hashes = np.empty(len(words), np.uint64)
    _hash_each(letters, ends, hashes)
    flags = np.full(len(words), _WORD, np.uint16)
    return Tokens.end_to_end(lengths, hashes, flags, np.diff(ends).astype(np.int32), letters)


def hash_words(words: list[str]) -> NDArray[np.uint64]:
    return tokens_from_words(words, np.array([len(words)])).hashes


@kernel
def _extend_hash(hashed: np.uint64, letter: int) -> np.uint64:
    return (hashed ^ np.uint64(letter)) * _FNV_PRIME


def _constant_hashes(words: str) -> NDArray[np.uint64]:
    """Hash words in plain Python, so that importing this module compiles nothing."""
    with np.errstate(over="ignore"):
        return np.array([reduce(_extend_hash.py_func, map(ord, word), _FNV_START) for word in words.split()])


_NEGATORS, _TURNING_WORDS = _constant_hashes(NEGATORS), _constant_hashes(TURNING_WORDS)
# Twelve bits of its hash rule out nearly every other word.
_MAY_BE_NEGATOR = np.isin(np.arange(1 << 12), _NEGATORS % (1 << 12))


@kernel
def _hash_each(letters: Letters, ends: NDArray[np.int64], hashes: NDArray[np.uint64]) -> None:
    for word in range(len(hashes)):
        hashes[word] = _FNV_START
        for letter in letters[ends[word] : ends[word + 1]]:
            hashes[word] = _extend_hash(hashes[word], letter)


@kernel
def _spell(
    tagged: Letters,
    spans: NDArray[np.int64],
    shorten: bool,
    letters: Letters,
    starts: NDArray[np.int64],
    sizes: NDArray[np.int32],
    hashes: NDArray[np.uint64],
    flags: NDArray[np.uint16],
) -> int:
    written = 0
    for token in range(len(spans)):
        start, end, kind = spans[token, 0], spans[token, 1], spans[token, 2]
        starts[token], hashed, flag = written, _FNV_START, kind & ((1 << KIND_BITS) - 1)
        if kind & (_URL | _EMOTICON) or kind == _HASHTAG:
            name = _URL_NAME if kind & _URL else _HASHTAG_NAME if kind & _HASHTAG else kind >> KIND_BITS
            for letter in _NAMES[_NAME_BOUNDS[name] : _NAME_BOUNDS[name + 1]]:
                letters[written], hashed = letter, _extend_hash(hashed, letter)
                written += 1
            start = start + 1 if kind & _HASHTAG else end
        elif kind & _EMOJI and end - start > 2 and tagged[end - 1] & POINT in (_FEMALE, _MALE):
            end -= 2
        shortens = shorten and not kind & _HANDLE
        last = before_last = np.int64(-1)
        shared_tags = CAPITAL
        for at in range(np.uint64(start), np.uint64(end)):
            letter = np.int64(tagged[at] & POINT)
            shared_tags &= tagged[at]
            if (letter == last) & (letter == before_last) and shortens and not tagged[at] & DIGIT:
                flag |= _STRETCHED
                continue
            letters[np.uint64(written)], hashed = letter, _extend_hash(hashed, letter)
            written, last, before_last = written + 1, letter, last
        flags[token] = flag | (_SHOUTED if shared_tags and end - start > 1 else 0)
        sizes[token], hashes[token] = written - starts[token], hashed
    return written


@kernel
def _mark_negation(
    bounds: NDArray[np.int64],
    letters: Letters,
    starts: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    flags: NDArray[np.uint16],
) -> None:
    for row in range(1, len(bounds)):
        negated = False
        for token in range(np.uint64(bounds[row - 1]), np.uint64(bounds[row])):
            if _MAY_BE_NEGATOR[hashes[token] & np.uint64(0xFFF)] and contains(_NEGATORS, hashes[token]):
                flags[token] |= _NEGATOR
                negated = True
            elif not negated:
                continue
            elif flags[token] & _PUNCTUATION:
                negated = not contains(_BREAKS, letters[starts[token]])
            elif flags[token] & (_EMOTICON | _EMOJI) or contains(_TURNING_WORDS, hashes[token]):
                negated = False
            elif flags[token] & _WORD:
                flags[token] |= _NEGATED
