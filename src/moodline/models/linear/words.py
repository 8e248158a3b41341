"""Looks up words by hash, and applies the steps that rewrite tokens: negation, stop words and stems."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.models.linear.ngrams import Hashes
from moodline.text import Flag, Steps, Tokens
from moodline.text.spelling import hash_words

NEGATION_SUFFIX = "_NEG"
_NEGATED = np.uint64(0x5F4E45475F4E4547)
_DROPPED = np.uint64(0)
_MIN_SLOTS = 1 << 14
"""Most words are unknown, and in a table so empty the processor predicts that."""


@dataclass(frozen=True)
class Words:
    """A set of words, numbered from 1. Number 0 stands for all others."""

    hashes: Hashes

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> NDArray[np.int32]:
        numbers = np.empty(len(hashes), np.int32)
        _find(hashes, self.hashes, self.slots, numbers)
        return numbers

    @cached_property
    def slots(self) -> NDArray[np.int32]:
        """The words' numbers in a hash table, for `slot_of`."""
        slots = np.zeros(max(4 << len(self).bit_length(), _MIN_SLOTS), np.int32)
        _place(self.hashes, slots)
        return slots


def distinct(hashes: Hashes) -> tuple[Hashes, NDArray[np.int32]]:
    """Return the distinct hashes, and each hash's position among them. NumPy would sort them all."""
    import pyarrow as pa

    encoded = pa.array(hashes).dictionary_encode()
    return encoded.dictionary.to_numpy().copy(), encoded.indices.to_numpy()


def _distinct_words(tokens: Tokens) -> list[str]:
    hashes, positions = distinct(tokens.hashes)
    examples = np.empty(len(hashes), np.int64)
    examples[positions] = np.arange(len(positions))
    return tokens.spell(examples[tokens.has(Flag.WORD)[examples]])


@dataclass(frozen=True)
class Rewriter:
    """Drops stop words, stems and marks negation. Stems are a stored table, so scoring needs no stemmer."""

    words: Words
    replacements: Hashes
    negation: bool

    @classmethod
    def fit(cls, tokens: Tokens, steps: Steps) -> Self:
        if not (steps.stem or steps.stop_words):
            return cls(Words(np.zeros(0, np.uint64)), np.zeros(0, np.uint64), steps.negation)
        words = set(stop_words() if steps.stop_words else ())
        if steps.stem:
            words.update(_distinct_words(tokens))
        changes = {word: new for word in sorted(words) if (new := rewrite(word, steps)) != word}
        replacements = hash_words(list(changes.values()))
        replacements[[not new for new in changes.values()]] = _DROPPED
        return cls(Words(hash_words(list(changes))), replacements, steps.negation)

    def __call__(self, tokens: Tokens) -> Tokens:
        if not (len(self.replacements) or self.negation):
            return tokens
        hashes = self.hashes_of(tokens.hashes, tokens.has(Flag.NEGATED))
        rewritten = replace(tokens, hashes=hashes)
        return rewritten.keep(hashes != _DROPPED) if len(self.words) else rewritten

    def hashes_of(self, hashes: Hashes, negated: NDArray[np.bool_]) -> Hashes:
        """Return the hash of what each word becomes, or 0 for a stop word."""
        if len(self.words):
            numbers = self.words.find(hashes)
            hashes = np.where(numbers, self.replacements[numbers - 1], hashes)
        return hashes ^ (negated & (hashes != _DROPPED)) * _NEGATED if self.negation else hashes


def rewrite(word: str, steps: Steps) -> str:
    """Return the word's stem, or nothing for a stop word, where those steps are on."""
    if steps.stop_words and word in stop_words():
        return ""
    return _stem(word) if steps.stem and word.isascii() else word


def preprocessed(tokens: Tokens, steps: Steps) -> list[list[str]]:
    """Return each text's tokens as strings, after every step. It is for showing a few texts."""
    flags = iter(tokens.flags.tolist())

    def shown(word: str, flag: int) -> str:
        word = rewrite(word, steps) if flag & Flag.WORD else word
        return word + NEGATION_SUFFIX if word and steps.negation and flag & Flag.NEGATED else word

    return [[new for word in words if (new := shown(word, next(flags)))] for words in tokens.lists()]


@cache
def stop_words() -> frozenset[str]:
    """Return scikit-learn's English list, which unlike NLTK's needs no download."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS


def _stem(word: str) -> str:
    from Stemmer import Stemmer

    # A new one each time, since threads cannot share one.
    return Stemmer("english", maxCacheSize=0).stemWord(word)


@kernel
def slot_of(hashed: np.uint64, known: Hashes, slots: NDArray[np.int32]) -> np.uint64:
    """Return the hash table's slot that holds the word, or the free one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = (hashed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
    while slots[slot] and known[slots[slot] - 1] != hashed:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _place(known: Hashes, slots: NDArray[np.int32]) -> None:
    for position in range(len(known)):
        slots[slot_of(known[position], known, slots)] = position + 1


@kernel
def _find(hashes: Hashes, known: Hashes, slots: NDArray[np.int32], numbers: NDArray[np.int32]) -> None:
    for at in range(len(hashes)):
        numbers[at] = slots[slot_of(hashes[at], known, slots)]
