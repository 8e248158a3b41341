"""Texts to score, which keep their tokens and scores so that neither is computed twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError
from moodline.kernels.parallel import allocating_kernel, joined
from moodline.text import Steps, Tokens, tokenise
from moodline.text.inputs import as_texts, blank_among, code_points
from moodline.text.tokeniser import tokenise_batch

if TYPE_CHECKING:
    from moodline.models.base import Embeddings, Scorer, Scores


class Batch:
    """Texts, with one topic for all, one for each, or none. `tokens` stand in for the tokeniser's."""

    def __init__(self, texts: Any, topics: Any = None, tokens: Mapping[Steps, Tokens] = {}) -> None:
        self.texts = as_texts(texts)
        topics = [topics] * len(self) if isinstance(topics, str) else topics
        self.topics = None if topics is None else as_texts(topics)
        if self.topics is not None and len(self.topics) != len(self):
            raise MoodlineError(
                f"Got {len(self)} texts but {len(self.topics)} topics: give one topic, or one for each text."
            )
        self.threaded = True
        """Whether a scorer may start threads of its own."""
        self._tokens = {tokeniser_steps(steps): each for steps, each in tokens.items()} if tokens else {}
        self._maybe_blank: NDArray[np.intp] | None = None

    # These two are made when needed, since that takes a tenth of the time of labelling one text.
    @cached_property
    def _scores(self) -> "WeakKeyDictionary[Scorer, Scores]":
        return WeakKeyDictionary()

    @cached_property
    def embeddings(self) -> "WeakKeyDictionary[Scorer, Embeddings]":
        """Those that scorers have left here. Ask `Scorer.embeddings` for them."""
        return WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self.texts)

    def __reduce__(self) -> tuple[type, tuple]:
        # A Dask worker tokenises the texts in less time than their tokens take to send.
        return type(self), (self.texts, self.topics)

    def scores(self, scorer: "Scorer") -> "Scores":
        """Return the scorer's `decision_function` of this batch. The array must not be changed."""
        if (scores := self._scores.get(scorer)) is None:
            scores = self._scores[scorer] = scorer.decision_function(self)
        return scores

    def has_scores(self, scorer: "Scorer") -> bool:
        return scorer in self._scores

    def keep(self, scorer: "Scorer", scores: "Scores", embeddings: "Embeddings | None" = None) -> None:
        """Keep the results of one pass through a network."""
        self._scores[scorer] = scores
        if embeddings is not None:
            self.embeddings[scorer] = embeddings

    def strings(self, rows: slice = slice(None)) -> list[str]:
        """Return the texts as strings, with an empty one for each that is missing."""
        return code_points(self.texts[rows]).strings()

    def tokens(self, steps: Steps) -> Tokens:
        if (key := tokeniser_steps(steps)) not in self._tokens:
            self._tokens[key] = tokenise(self.texts, key)
        return self._tokens[key]

    def map_tokens(self, steps: Steps, function: Callable[[Tokens], NDArray]) -> NDArray:
        """Apply `function` to chunks of tokens on all cores, without keeping any new tokens."""
        kept = self._tokens.get(tokeniser_steps(steps)) if self._tokens else None

        def of_chunk(rows: slice) -> list[NDArray]:
            tokens = tokenise_batch(self.texts[rows], steps) if kept is None else kept[rows]
            return [function(tokens), _without_tokens(tokens.bounds, rows.start)]

        results, self._maybe_blank = joined(of_chunk, len(self))
        return results

    def blank_rows(self) -> NDArray[np.intp]:
        """Return the positions of the missing and blank texts."""
        rows = np.arange(len(self)) if self._maybe_blank is None else self._maybe_blank
        return blank_among(self.texts, rows) if len(rows) else rows

    def without_topics(self) -> Self:
        """Return the same texts with no topics. Scores that did not depend on topics are kept."""
        plain = type(self)(self.texts, None, self._tokens)
        kept = {
            scorer: scores
            for scorer, scores in self._scores.items()
            if not any(each.topics for each in scorer.walk())
        }
        plain._scores.update(kept)
        plain.embeddings.update(self.embeddings)
        return plain

    def take(self, rows: NDArray[np.integer]) -> Self:
        """Return some of the rows, with whatever has been computed for them."""
        tokens = {steps: each[rows] for steps, each in list(self._tokens.items())}
        taken = type(self)(_take(self.texts, rows), _take(self.topics, rows), tokens)
        taken._scores.update({scorer: scores[rows] for scorer, scores in self._scores.items()})
        taken.embeddings.update({scorer: each[rows] for scorer, each in list(self.embeddings.items())})
        return taken


@cache
def tokeniser_steps(steps: Steps) -> Steps:
    """Switch off the steps that rewrite finished tokens, since they make no difference to the tokeniser."""
    return replace(steps, negation=False, stop_words=False, stem=False)


@allocating_kernel
def _without_tokens(bounds: NDArray[np.int64], first_row: int) -> NDArray[np.intp]:
    rows, found = np.empty(len(bounds), np.intp), 0
    for row in range(len(bounds) - 1):
        rows[found] = first_row + row
        found += bounds[row] == bounds[row + 1]
    return rows[:found]


def _take(values: Any, rows: NDArray[np.integer]) -> Any:
    if isinstance(values, Sequence):
        return list(map(values.__getitem__, rows.tolist()))
    return None if values is None else values.take(rows)
