"""The lexicons: published word lists, our own table of emoji, and counts learnt from training rows."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moodline.features.lexicon import Lexicon
from moodline.features.words import Rewriter
from moodline.text import Flag, Tokens, tokenise

_EMOTICON_VALENCE = {":)": 2, ":D": 3, "<3": 3, ";)": 2, ":P": 1, ":(": -2, ":'(": -3, ":/": -2}


@cache
def afinn() -> Lexicon:
    """AFINN-111, by Finn Årup Nielsen: one quantity, from -5 to 5. As in the study, negation is ignored."""
    scores = _listed(_package_folder("afinn") / "data" / "AFINN-111.txt")
    return _lexicon(scores)


@cache
def pictures() -> Lexicon:
    """Emoticons and emoji: one quantity, from -3 to 3. The table of emoji is model-labelled."""
    scores = _listed(Path(__file__).with_name("emoji_valence.tsv"), skip=1) | _EMOTICON_VALENCE
    return _lexicon(scores)


@cache
def polarity() -> Lexicon:
    """Four quantities: how positive and how negative a word is, when plain and when negated.

    Valence is the sum of AFINN's, VADER's (by Hutto and Gilbert) and twice that of `pictures`.
    """
    vader = _listed(_package_folder("vaderSentiment") / "vader_lexicon.txt")
    vader = {word: score for word, score in vader.items() if word.isalpha()}
    valence = _lexicon(vader) + afinn() + pictures() @ np.array([[2]])
    sides = np.maximum(valence.values[1:, 0] * [1, -1], 0)
    nothing = np.zeros_like(sides)
    return Lexicon.of(valence.words.hashes, np.hstack([sides, nothing]), np.hstack([nothing, sides]))


def class_frequencies(tokens: Tokens, labels: NDArray[np.int32], classes: int, rewriter: Rewriter) -> Lexicon:
    """For each word, how often its stem occurs in the texts of each class."""
    import pyarrow as pa

    encoded = pa.array(tokens.hashes).dictionary_encode()
    words = encoded.dictionary.to_numpy()
    forms = np.column_stack(
        [rewriter.hashes_of(words, np.full(len(words), negated)) for negated in (False, True)]
    )
    stems, stem_of = np.unique(forms, return_inverse=True)
    token_stems = stem_of[encoded.indices.to_numpy(), tokens.has(Flag.NEGATED).astype(np.intp)]
    cells = token_stems * classes + np.repeat(labels, tokens.lengths)
    table = np.bincount(cells, minlength=len(stems) * classes).reshape(-1, classes) * (stems != 0)[:, None]
    return Lexicon.of(words.copy(), table[stem_of[:, 0]], table[stem_of[:, 1]])


def _package_folder(package: str) -> Path:
    """Only the word lists are wanted, so the package is not imported."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _listed(path: Path, skip: int = 0) -> dict[str, float]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[skip:]]
    return {row[0]: float(row[1]) for row in rows}


def _lexicon(scores: dict[str, float]) -> Lexicon:
    """Entries are tokenised like any text, so that they match. Those of several tokens are left out."""
    tokens = tokenise(list(scores))
    single = np.flatnonzero(tokens.lengths == 1)
    hashes, first = np.unique(tokens[single].hashes, return_index=True)
    valence = np.array(list(scores.values()))[single[first], None]
    return Lexicon.of(hashes, valence, valence)
