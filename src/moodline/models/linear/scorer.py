"""A fitted linear model: a bias, weights for words, and weights for n-grams."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moodline.models.base import Contributions, Scorer, Scores, State, TopNgrams, per_class, per_output
from moodline.models.batch import Batch, tokeniser_steps
from moodline.models.linear import explain
from moodline.models.linear.lexicon import Lexicon
from moodline.models.linear.ngram_weights import NgramWeights
from moodline.models.linear.words import Words
from moodline.text import Steps, Tokens, tokenise
from moodline.text.steps import NO_STEPS


@dataclass(frozen=True, eq=False)
class LinearScorer(Scorer):
    """A fitted linear model. Weights have a column per class, or if binary one: class 1 minus class 0."""

    kind = "linear"
    is_slow = False

    steps: Steps
    bias: Scores
    lexicon: Lexicon
    ngrams: NgramWeights | None = None
    losses: tuple[float, ...] = ()

    @classmethod
    def constant(cls, scores: NDArray, steps: Steps) -> Self:
        """Return the scorer that gives every text the same score for each class."""
        bias = per_output(scores).astype(np.float32)
        return cls(steps, bias, Lexicon.empty(len(bias)))

    def decision_function(self, batch: Batch) -> Scores:
        return batch.map_tokens(self.steps, self._scores)

    def contributions(self, text: str, topic: str | None) -> Contributions:
        tokens = tokenise([text], self.steps)
        weights = self.lexicon.of_tokens(tokens)
        if self.ngrams:
            weights = weights + explain.token_weights(self.ngrams, tokens)
        return Contributions(tokens.lists()[0], per_class(weights), per_class(self.bias))

    def top_ngrams(self, batch: Batch, count: int) -> TopNgrams:
        return explain.top_ngrams(self.ngrams, self.lexicon, batch.tokens(self.steps), self.steps, count)

    def scaled(self, factor: float) -> Self:
        """Multiply every weight, and round the result as storage will."""
        lexicon, ngrams = (
            self.lexicon @ (np.eye(len(self.bias)) * factor),
            self.ngrams and self.ngrams.scaled(factor),
        )
        return type(self)(self.steps, self.bias * np.float32(factor), lexicon, ngrams)

    def can_add(self, other: Self) -> bool:
        """Return whether `self + other` is one linear model. N-grams are normalised, so theirs do not add."""
        return other.ngrams is None and tokeniser_steps(self.steps) == tokeniser_steps(other.steps)

    def __add__(self, other: Self) -> Self:
        return replace(self, bias=self.bias + other.bias, lexicon=self.lexicon + other.lexicon)

    def state(self) -> State:
        lexicon = {"words": self.lexicon.words.hashes, "values": self.lexicon.values}
        return {
            "steps": self.steps.names,
            "bias": self.bias,
            **lexicon,
            **(self.ngrams.state() if self.ngrams else {}),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        ngrams = NgramWeights.from_state(state) if "ngrams" in state else None
        return cls(
            NO_STEPS.switched(on=state["steps"]),
            state["bias"],
            Lexicon(Words(state["words"]), state["values"]),
            ngrams,
        )

    def _scores(self, tokens: Tokens) -> Scores:
        scores = self.lexicon.sums(tokens) + self.bias
        if self.ngrams is not None:
            self.ngrams.add_scores(tokens, scores)
        return per_class(scores)
