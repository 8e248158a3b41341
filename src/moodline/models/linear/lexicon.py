"""Lexicons: numbers attached to words, which are summed over each text.

They come from published word lists, our table of emoji, and counts learnt from training rows.
"""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.models.linear.ngrams import Floats, Hashes
from moodline.models.linear.words import Rewriter, Words, distinct, slot_of
from moodline.text import Flag, Tokens, tokenise

MARKED = Flag.NEGATED | Flag.RESPELT
_MARKED, _NEGATED, _PUNCTUATION = map(int, (MARKED, Flag.NEGATED, Flag.PUNCTUATION))
_IN_SHORT_TEXTS = 2
_FEW_TOKENS = 5
_EMOTICON_VALENCE = {":)": 2, ":D": 3, "<3": 3, ";)": 2, ":P": 1, ":(": -2, ":'(": -3, ":/": -2}


@dataclass(frozen=True)
class Lexicon:
    words: Words
    values: Floats
    """Indexed by word number, form (plain, marked, in short texts) and column. Word 0 is any unknown one."""

    @classmethod
    def of(
        cls, hashes: NDArray[np.uint64], plain: NDArray, marked: NDArray, in_short_texts: NDArray | float = 0
    ) -> Self:
        """Build a lexicon from arrays with a row for each word, and the same columns.

        `marked` replaces `plain` for a negated word or an unusual spelling of an emoticon. `in_short_texts`
        is added to either: in full in a text of a few tokens, and less in longer ones.
        """
        values = np.zeros((len(hashes) + 1, 3, plain.shape[1]), np.float32)
        values[1:, 0], values[1:, 1], values[1:, _IN_SHORT_TEXTS] = plain, marked, in_short_texts
        return cls(Words(hashes), values)

    @classmethod
    def empty(cls, columns: int) -> Self:
        return cls.of(np.zeros(0, np.uint64), np.zeros((0, columns)), np.zeros((0, columns)))

    def sums(self, tokens: Tokens) -> Floats:
        sums = np.zeros((len(tokens), self.values.shape[2]), np.float32)
        if len(self.values) > 1:
            words = self.words
            _add_values(
                tokens.bounds, tokens.hashes, tokens.flags, words.hashes, words.slots, self.values, sums
            )
        return sums

    def of_tokens(self, tokens: Tokens) -> NDArray[np.float64]:
        """Return each token's part of its text's sums."""
        own, uses = self.values[self.words.find(tokens.hashes)], tokens.has(MARKED)[:, None]
        shortness = _shortness.py_func(tokens.lengths[tokens.rows, None])
        return np.where(uses, own[:, 1], own[:, 0]) + own[:, _IN_SHORT_TEXTS] * shortness

    def __matmul__(self, weights: NDArray) -> Self:
        """Return the lexicon whose sums are these sums times a matrix."""
        return type(self)(self.words, (self.values @ weights).astype(np.float32))

    def __add__(self, other: Self) -> Self:
        words = Words(np.union1d(self.words.hashes, other.words.hashes))
        values = sum(side.values[side.words.find(words.hashes)] for side in (self, other))
        return type(self)(words, np.concatenate([self.values[:1], values]))


@cache
def afinn() -> Lexicon:
    """Return AFINN-111, by Finn Årup Nielsen: a valence from -5 to 5 for each word, negated or not."""
    scores = _read_scores(_package_folder("afinn") / "data" / "AFINN-111.txt")
    return _lexicon(scores)


@cache
def emoji() -> Lexicon:
    """Return a valence from -3 to 3 for each emoji and emoticon. The table of emoji is model-labelled."""
    scores = _read_scores(Path(__file__).with_name("emoji_valence.tsv"), skip=1) | _EMOTICON_VALENCE
    return _lexicon(scores)


@cache
def polarity() -> Lexicon:
    """Return four values for each word: how positive and how negative it is, when plain and when negated.

    Valence is the sum of AFINN's, VADER's (by Hutto and Gilbert) and twice that of `emoji`.
    """
    vader = _read_scores(_package_folder("vaderSentiment") / "vader_lexicon.txt")
    words = _lexicon({word: score for word, score in vader.items() if word.isalpha()}) + afinn()
    return _split_by_sign(words, negatable=True) + _split_by_sign(emoji() @ np.array([[2]]), negatable=False)


def class_frequencies(
    tokens: Tokens,
    labels: NDArray[np.int32],
    classes: int,
    rewriter: Rewriter,
    sample_weights: NDArray[np.float64] | None = None,
) -> Lexicon:
    """Return, for each word, how often its stem occurs in each class. Punctuation is left out.

    So are the texts of weight 0, which is how a fit picks its rows without copying their tokens.
    """
    weights = np.ones(len(tokens)) if sample_weights is None else sample_weights
    words, positions = distinct(tokens.hashes)
    by_form = np.zeros((len(words), 2, classes))
    _count_words(tokens.bounds, positions, tokens.flags, labels, weights, by_form)
    can_be_negated = np.bincount(positions[tokens.has(Flag.EMOTICON)], minlength=len(words)) == 0
    forms = [
        rewriter.hashes_of(words, negated) for negated in (np.zeros_like(can_be_negated), can_be_negated)
    ]
    stems, stem_of = np.unique(np.column_stack(forms), return_inverse=True)
    table = np.zeros((len(stems), classes))
    np.add.at(table, stem_of, by_form)
    table[stems == 0] = 0
    seen = by_form.any(axis=(1, 2))
    return Lexicon.of(words[seen], table[stem_of[seen, 0]], table[stem_of[seen, 1]])


def _split_by_sign(valence: Lexicon, negatable: bool) -> Lexicon:
    sides = np.maximum(valence.values[1:, 0] * [1, -1], 0)
    plain = np.hstack([sides, np.zeros_like(sides)])
    return Lexicon.of(valence.words.hashes, plain, np.roll(plain, 2, axis=1) if negatable else plain)


def _package_folder(package: str) -> Path:
    """Find a package without importing it: only its word lists are needed."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent


def _read_scores(path: Path, skip: int = 0) -> dict[str, float]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[skip:]]
    return {row[0]: float(row[1]) for row in rows}


def _lexicon(scores: dict[str, float]) -> Lexicon:
    """Build a lexicon of the entries that the tokeniser reads as one token."""
    tokens = tokenise(list(scores))
    single = np.flatnonzero(tokens.lengths == 1)
    hashes, first = np.unique(tokens[single].hashes, return_index=True)
    valence = np.array(list(scores.values()))[single[first], None]
    return Lexicon.of(hashes, valence, valence)


@kernel
def _count_words(
    bounds: NDArray[np.int64],
    words: NDArray[np.int32],
    flags: NDArray[np.uint16],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64],
    by_form: NDArray[np.float64],
) -> None:
    for row in range(len(labels)):
        for token in range(bounds[row], bounds[row + 1]):
            if not flags[token] & _PUNCTUATION:
                by_form[words[token], int(flags[token] & _NEGATED != 0), labels[row]] += weights[row]


@kernel
def _shortness(tokens: Any) -> Any:
    """Return 1 for a text of a few tokens, and less for longer ones."""
    return (_FEW_TOKENS / np.maximum(tokens, _FEW_TOKENS)) ** 2


@kernel
def _add_values(
    bounds: NDArray[np.int64],
    hashes: Hashes,
    flags: NDArray[np.uint16],
    known: Hashes,
    slots: NDArray[np.int32],
    values: Floats,
    sums: Floats,
) -> None:
    for row in range(len(sums)):
        for token in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            number = slots[slot_of(hashes[token], known, slots)]
            if number:
                own, use = values[number], int(flags[token] & _MARKED != 0)
                shortness = _shortness(bounds[row + 1] - bounds[row])
                for column in range(sums.shape[1]):
                    sums[row, column] += own[use, column] + own[_IN_SHORT_TEXTS, column] * shortness
