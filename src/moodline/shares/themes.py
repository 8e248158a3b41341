"""Finds what the tweets of each class are about, and what rose.

Near-duplicates, such as retweets, count in a theme's size. In its rank and in a test they count once.
"""

import html
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.keywords import is_sentiment, polarity_of
from moodline.data.near_duplicates import find_near_duplicates
from moodline.shares.choosing import choose
from moodline.shares.phrases import Phrases, find_phrases
from moodline.shares.words import read_words

SAMPLE_ROWS = 20_000
"""A phrase in 1% of a class of a quarter of the tweets is then seen 50 times."""
MAX_COMMON, MAX_RISING, MAX_EXAMPLES = 10, 5, 3
_MAX_UNNAMED_CLASSES = 6
_MIN_TWEETS = 3
_MAX_TEXT_CHARACTERS, _MAX_EXAMPLE_CHARACTERS, _IDEAL_EXAMPLE_CHARACTERS = 1_000, 200, 90
_COMPOUND_WEIGHT, _WORD_EXPONENT = 6, 3
"""Several words name a subject, but are rare. A single word is common, so it must be typical of the class."""
_VERB_WEIGHT = 0.75
"""The weight of a word that never follows `the` or `my`. Nouns get up to 1 more."""
_MIN_DISTINCTNESS = 0.4
"""A phrase that is as frequent in the class as outside it has 0.5."""
_PRIOR_TWEETS = 20
_MAX_FALSE_RISES, _MIN_RISE_FACTOR, _MAX_STARTS = 0.05, 1.5, 16

Mask = NDArray[np.bool_]
Theme = dict[str, Any]


def find_themes(
    tweets: pa.Table, classes: Sequence[str], total_rows: int, ignore: Collection[str] = ()
) -> list[Theme]:
    """Return the common and the rising themes of each negative or positive class, best first.

    Args:
        tweets: `text`, `label` (a position in `classes`, or past them) and `period` (an ISO time, or null).
        classes: The names of the classes. If none is negative or positive, the largest few are described.
        total_rows: How many tweets there are, of which `tweets` may be a uniform sample.
        ignore: Names that are no themes, such as those of the groups.

    Returns:
        For each theme its `kind`, `class`, `phrase`, `count`, `estimated`, `share` and `examples`. A rising
        theme's count and share are those since its `period`, and it also has `share_before`.
    """
    if not len(tweets):
        return []
    # Shuffled, so that the copy that stands for a tweet is from any of its periods.
    tweets = tweets.take(np.random.default_rng(0).permutation(len(tweets)))
    texts = pc.utf8_slice_codeunits(tweets["text"].combine_chunks().fill_null(""), 0, _MAX_TEXT_CHARACTERS)
    labels = tweets["label"].to_numpy()
    groups = find_near_duplicates(texts, np.zeros(len(texts), np.uint64)).groups
    is_distinct = np.zeros(len(texts), np.bool_)
    is_distinct[np.unique(groups + labels.astype(np.uint64), return_index=True)[1]] = True
    phrases = find_phrases(read_words(texts, ignore), is_distinct, _MIN_TWEETS)
    corpus = _Corpus(texts, phrases, is_distinct, max(total_rows / len(texts), 1))
    starts = tweets["period"].cast(pa.string())
    names = sorted(starts.unique().drop_null().to_pylist(), key=datetime.fromisoformat)
    periods = pc.index_in(starts, pa.array(names, pa.string())).fill_null(-1).to_numpy()
    described = _described_classes(classes, labels)
    themes = []
    for label in described:
        in_class, kind = labels == label, {"class": classes[label]}
        themes += [{"kind": "common"} | kind | theme for theme in _common(corpus, in_class)]
        rising = _rising(corpus, in_class, periods, names, _MAX_FALSE_RISES / len(described))
        themes += [{"kind": "rising"} | kind | theme for theme in rising]
    return themes


def _described_classes(classes: Sequence[str], labels: NDArray[np.integer]) -> list[int]:
    if polar := [label for label, name in enumerate(classes) if polarity_of(name)]:
        return polar
    sizes = np.bincount(labels, minlength=len(classes))[: len(classes)]
    by_size = np.argsort(-sizes, kind="stable").tolist()
    return sorted([label for label in by_size if not is_sentiment(classes[label])][:_MAX_UNNAMED_CLASSES])


@dataclass(frozen=True)
class _Corpus:
    texts: pa.Array
    phrases: Phrases
    is_distinct: Mask
    """True for one of each tweet's copies in a class."""
    scale: float

    def share(self, phrase: int, wanted: Mask) -> float:
        return len(self.phrases.uses(phrase, wanted)) / int(wanted.sum())

    def describe(self, phrase: int, wanted: Mask) -> Theme:
        wording, rows = self.phrases.spell(self.phrases.uses(phrase, wanted & self.is_distinct))
        return {
            "phrase": wording,
            "count": round(len(self.phrases.uses(phrase, wanted)) * self.scale),
            "estimated": self.scale > 1,
            "share": self.share(phrase, wanted),
            "examples": _examples(self.texts.take(rows).to_pylist()),
        }


def _common(corpus: _Corpus, in_class: Mask) -> Iterator[Theme]:
    """Rank phrases by how often the class uses them, and by how much more often than the other classes."""
    phrases = corpus.phrases
    own, others = in_class & corpus.is_distinct, ~in_class & corpus.is_distinct
    counts = phrases.count(own)
    # With few other tweets to compare with, the rank is by count alone.
    expected = (phrases.count(others) * own.sum() + counts * _PRIOR_TWEETS) / (others.sum() + _PRIOR_TWEETS)
    distinctness = counts / (counts + expected).clip(min=1)
    sure_counts = (counts - 1.5 * np.sqrt(counts)) * (counts >= _MIN_TWEETS)
    word_weights = (_VERB_WEIGHT + phrases.noun_shares) * distinctness**_WORD_EXPONENT
    weights = np.where(phrases.are_compound, _COMPOUND_WEIGHT * distinctness, word_weights)
    scores = sure_counts * weights * (distinctness > _MIN_DISTINCTNESS)
    for phrase in choose(phrases, scores, own, MAX_COMMON):
        yield corpus.describe(phrase, in_class)


def _rising(
    corpus: _Corpus, in_class: Mask, periods: NDArray[np.int32], names: list[str], level: float
) -> Iterator[Theme]:
    """Find the phrases that take a larger share of the class since some period than before it.

    If nothing rose, the chance that any is found is at most `level`: each p-value is bounded by Hoeffding's
    inequality for draws without replacement, and multiplied by the number of tests (Bonferroni).
    """
    phrases, in_class = corpus.phrases, in_class & (periods >= 0)
    evidence = in_class & corpus.is_distinct
    starts, totals = _starts(periods[evidence]), phrases.count(evidence)
    tested = np.flatnonzero(phrases.is_theme & (totals >= 2 * _MIN_TWEETS))
    if not (len(starts) and len(tested)):
        return
    since = np.array([phrases.count(evidence & (periods >= start))[tested] for start in starts])
    usual = np.array([[np.mean(periods[evidence] >= start)] for start in starts])
    part = since / totals[tested]
    surprise = totals[tested] * (_log_ratio(part, usual) + _log_ratio(1 - part, 1 - usual))
    surprise *= part * (1 - usual) >= _MIN_RISE_FACTOR * (1 - part) * usual
    scores, start_of = np.zeros(len(phrases)), np.zeros(len(phrases), np.int64)
    scores[tested] = surprise.max(axis=0) * (surprise.max(axis=0) > np.log(surprise.size / level))
    start_of[tested] = starts[surprise.argmax(axis=0)]
    scores *= np.where(phrases.are_compound, 2, 1)
    for phrase in choose(phrases, scores, evidence, MAX_RISING):
        is_since = periods >= start_of[phrase]
        theme = corpus.describe(phrase, in_class & is_since)
        before = corpus.share(phrase, in_class & ~is_since)
        if theme["share"] > before:  # Retweets of an earlier tweet can outweigh the rise.
            yield theme | {"period": names[start_of[phrase]], "share_before": before}


def _starts(periods: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the periods in which a rise may start: all but the first, or some of them, mostly recent."""
    later = np.unique(periods)[1:]
    if len(later) <= _MAX_STARTS:
        return later
    back = np.append(np.geomspace(1, len(later), _MAX_STARTS), np.linspace(1, len(later), _MAX_STARTS))
    return later[-np.unique(back.round().astype(np.int64))]


def _log_ratio(share: NDArray[np.float64], usual: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return one term of the Kullback-Leibler divergence."""
    return share * np.log(np.where(share > 0, share, 1) / usual)


def _examples(texts: list[str]) -> list[str]:
    """Choose tweets that are long enough to explain a theme and short enough to skim."""
    best = sorted(texts, key=lambda text: ("://" in text, abs(len(text) - _IDEAL_EXAMPLE_CHARACTERS)))
    lines = (" ".join(html.unescape(text).split()) for text in best[:MAX_EXAMPLES])
    limit = _MAX_EXAMPLE_CHARACTERS
    return [line if len(line) <= limit else f"{line[: limit - 1]}…" for line in lines]
