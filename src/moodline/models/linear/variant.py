"""Fits a linear model: builds its features, and hands them to its learner."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from moodline.data.folds import Rows
from moodline.models.base import Variant
from moodline.models.linear.coordinate_descent import Features
from moodline.models.linear.learners import Learner, Targets, Weights
from moodline.models.linear.lexicon import Lexicon, afinn, class_frequencies, polarity
from moodline.models.linear.ngram_weights import NgramWeights
from moodline.models.linear.ngrams import Counts, Ngrams
from moodline.models.linear.scorer import LinearScorer
from moodline.models.linear.vocabulary import Vocabulary
from moodline.models.linear.weighting import Weighting, frequencies, tfidf
from moodline.models.linear.words import Rewriter
from moodline.models.training_data import SMALL_DATA, TrainingData
from moodline.settings import Settings

_MAX_WEIGHTS = 40_000_000
"""N-grams times classes, for one model. It keeps a run with a hundred classes within a few gigabytes."""
# The n-gram features have length 1. Lexicon sums of this size neither vanish beside them nor slow the solver.
_LEXICON_SIZE = 0.3


class LinearFeatures(NamedTuple):
    features: Features
    lexicon: Lexicon
    """It gives the dense columns."""
    text_counts: NDArray
    """How many training texts have each n-gram."""


@dataclass(frozen=True, kw_only=True)
class LinearVariant(Variant):
    learner: Learner
    ngrams: Ngrams | None = None
    weighting: Weighting = tfidf
    min_texts: int = 1
    """N-grams in fewer training texts than this are left out."""
    side_weight: float = 1.0
    """The weight of skip-grams and character n-grams, where word n-grams weigh 1."""
    lexicon: Literal["afinn", "polarity", "class_frequencies"] | None = None
    c: float = 1.0
    balanced: bool = False
    """Whether rare classes weigh more when the metric is a macro average."""
    on_small_data: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Fields that differ below `SMALL_DATA` rows."""

    def fit(self, data: TrainingData, rows: Rows) -> LinearScorer:
        own = self.features(data, np.sort(rows))
        class_weights = data.class_weights if self.balanced else np.ones(len(data.classes))
        targets = Targets(data.labels, class_weights, data.weights)
        return self.scorer(
            data, own, self.learner.fit(own.features, targets, self.c, data.seed), self.learner.slope
        )

    def features(self, data: TrainingData, rows: Rows) -> LinearFeatures:
        """Return the features of all rows, scaled by what `rows` alone show."""
        counts, scales, text_counts = self._ngram_features(data, rows)
        lexicon, dense = self._lexicon_features(data, rows)
        return LinearFeatures(Features(counts, scales, dense, rows), lexicon, text_counts)

    def scorer(
        self, data: TrainingData, own: LinearFeatures, fitted: Weights, slope: float = 1.0
    ) -> LinearScorer:
        """Return the scorer with these weights for the features, multiplied by `slope`."""
        ngrams = None
        if self.ngrams:
            table = np.empty((len(own.features.scales), 1 + len(fitted.bias)), np.float32)
            table[:, 0] = own.features.scales
            np.multiply(fitted.sparse, slope, out=table[:, 1:])
            ngrams = NgramWeights(
                self._rewriter(data), self._counts(data, self.ngrams)[0], table, own.text_counts
            )
        losses = fitted.losses if self.lexicon == "class_frequencies" else ()
        bias = (fitted.bias * slope).astype(np.float32)
        return LinearScorer(self.steps, bias, own.lexicon @ (fitted.dense * slope), ngrams, losses)

    def configured(self, settings: Settings, rows: int) -> Self:
        return replace(
            super().configured(settings, rows), **(self.on_small_data if rows < SMALL_DATA else {})
        )

    def with_c(self, c: float) -> Self:
        return replace(self, c=c)

    def prepare(self, data: TrainingData) -> None:
        if self.ngrams:
            self._counts(data, self.ngrams)

    @property
    def features_key(self) -> Hashable:
        return "counts", self.steps, self.ngrams, self.min_texts

    @property
    def params(self) -> dict[str, str]:
        ngrams = self.ngrams or Ngrams(words=0)
        return {
            "learner": self.learner.name,
            "word_ngrams": str(ngrams.words),
            "pair_reach": str(ngrams.reach),
            "letter_ngrams": ",".join(map(str, ngrams.letters)) or "none",
            "weighting": self.weighting.__name__ if self.ngrams else "none",
            "min_texts": str(self.min_texts),
            "lexicon": self.lexicon or "none",
            "steps": ",".join(self.steps.names) or "none",
            "c": f"{self.c:g}" if self.grid else "none",
        }

    def _rewriter(self, data: TrainingData) -> Rewriter:
        return data.cached(
            ("rewriter", self.steps), lambda: Rewriter.fit(data.batch.tokens(self.steps), self.steps)
        )

    def _counts(self, data: TrainingData, ngrams: Ngrams) -> tuple[Vocabulary, Counts]:
        """Count the n-grams of all rows. That uses no labels, so every fold can share it."""

        def count() -> tuple[Vocabulary, Counts]:
            tokens, limit = data.batch.tokens(self.steps), _MAX_WEIGHTS // len(data.classes)
            return Vocabulary.fit(tokens, ngrams, self.min_texts, limit, self._rewriter(data))

        return data.cached(self.features_key, count)

    def _ngram_features(self, data: TrainingData, rows: Rows) -> tuple[Counts, NDArray, NDArray]:
        """Return the counts, each n-gram's scale, and how many of `rows` have each n-gram."""
        if self.ngrams is None:
            no_counts = Counts(
                np.zeros(len(data) + 1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint8)
            )
            return no_counts, np.zeros(0, np.float32), np.zeros(0, np.float32)
        vocabulary, counts = self._counts(data, self.ngrams)
        seen = frequencies(counts, len(vocabulary), rows, data.labels, len(data.classes), data.weights)
        scales = self.weighting(seen) * (seen.text_counts >= self.min_texts)
        scales[1 + vocabulary.buckets.searchsorted(np.uint32(self.ngrams.main_buckets)) :] *= self.side_weight
        return counts, scales, seen.text_counts

    def _lexicon_features(self, data: TrainingData, rows: Rows) -> tuple[Lexicon, NDArray[np.float32]]:
        """Return the lexicon, scaled to suit the solver, and its sums for every row."""
        if self.lexicon is None:
            return Lexicon.empty(0), np.zeros((len(data), 0), np.float32)
        tokens, weights = data.batch.tokens(self.steps), data.weights_of(rows)
        if self.lexicon == "class_frequencies":
            of_all = np.bincount(rows, weights, len(data)).astype(np.float64)
            lexicon = class_frequencies(tokens, data.labels, len(data.classes), self._rewriter(data), of_all)
        else:
            lexicon = afinn() if self.lexicon == "afinn" else polarity()
        sums = lexicon.sums(tokens)
        mean_square = np.average(np.square(sums[rows], dtype=float).sum(axis=1), weights=weights)
        scale = np.float32(_LEXICON_SIZE / max(np.sqrt(mean_square), 1))
        return lexicon @ (np.eye(sums.shape[1]) * scale), sums * scale
