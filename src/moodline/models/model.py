"""A trained model: raw texts in, labels and probabilities out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from moodline.encoder.scoring import Encoder
from moodline.models import storage
from moodline.models.predictor import Predictor
from moodline.parallel import in_batches, kernel
from moodline.text import Steps, Tokens, tokenise
from moodline.text.inputs import as_texts
from moodline.text.tokeniser import tokenise_batch

Doubles = NDArray[np.float64]
UNSURE = "unsure"


class Predictions(NamedTuple):
    labels: NDArray[np.object_]
    confidence: Doubles


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Texts may be a string, a list, a Series, a one-column table or an Arrow array; missing ones count as empty."""

    variant: str
    classes: tuple[str, ...]
    steps: Steps
    predictor: Predictor
    tilt: Doubles
    """Added to each class's log odds when the label is chosen: macro metrics favour rare classes."""
    encoder: Encoder | None = None
    """A fine-tuned transformer, whose scores add to the predictor's."""

    def __repr__(self) -> str:
        return f"<Model {self.variant}: {', '.join(self.classes)}>"

    def predict(self, texts: Any) -> NDArray[np.object_]:
        return np.array(self.classes, object)[self.predict_proba(texts).argmax(axis=1)]

    def classify(self, texts: Any, *, min_confidence: float = 0.0) -> Predictions:
        """Each text's label, or `unsure` below `min_confidence`, and the probability of the likeliest label."""
        choices, confidence = self.choose(texts, min_confidence=min_confidence)
        return Predictions(np.array(self.answers, object)[choices], confidence)

    def choose(self, texts: Any, *, min_confidence: float = 0.0) -> tuple[NDArray[np.intp], Doubles]:
        """As `classify`, with positions in `answers` for labels: no Python object is made for a text."""
        probabilities = self.predict_proba(texts)
        best = probabilities.argmax(axis=1)
        confidence = probabilities[np.arange(len(best)), best]
        return np.where(confidence < min_confidence, len(self.classes), best), confidence

    @property
    def answers(self) -> tuple[str, ...]:
        return (*self.classes, UNSURE)

    def predict_proba(self, texts: Any) -> Doubles:
        """A column for each of `classes`. The label is always the most probable one."""
        texts = as_texts(texts)
        if self.encoder:
            return self._probabilities(self.scores(texts))

        def of_batch(rows: slice) -> Doubles:
            return self._probabilities(self.predictor.batch_scores(tokenise_batch(texts[rows], self.steps)))

        return np.concatenate(in_batches(of_batch, len(texts)))

    def scores(self, texts: Any) -> NDArray[np.float32]:
        """The log odds, with a column for each of the predictor's outputs."""
        scores = self.predictor.scores(tokenise(texts, self.steps))
        return scores + self.encoder.scores(texts) if self.encoder else scores

    def proba_of_tokens(self, tokens: Tokens) -> Doubles:
        """For texts that are already tokenised with this model's steps."""
        if self.encoder:
            raise TypeError("An encoder reads the texts themselves: use predict_proba.")
        return self._probabilities(self.predictor.scores(tokens))

    @property
    def stored_bytes(self) -> int:
        return storage.size_of(self.predictor, self.encoder)

    def save(self, folder: str | Path) -> None:
        facts = {
            "variant": self.variant,
            "classes": self.classes,
            "steps": vars(self.steps),
            "tilt": self.tilt.tolist(),
        }
        storage.write(Path(folder), facts, self.predictor, self.encoder)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        facts, predictor, encoder = storage.read(Path(folder))
        return cls(
            facts["variant"],
            tuple(facts["classes"]),
            Steps(**facts["steps"]),
            predictor,
            np.array(facts["tilt"]),
            encoder,
        )

    def _probabilities(self, scores: NDArray[np.float32]) -> Doubles:
        probabilities = np.zeros((len(scores), len(self.classes)))
        probabilities[:, -scores.shape[1] :] = scores
        _softmax_and_settle(probabilities, self.tilt)
        return probabilities


@kernel
def _softmax_and_settle(rows: Doubles, tilt: Doubles) -> None:
    """From log odds to probabilities, in place.

    Where the tilt gives a close call to a rarer class, it and the classes ahead of it share their
    probability evenly. That is the least change that leaves the label the most probable class.
    """
    for row in rows:
        label, highest = 0, row[0]
        for other in range(1, len(row)):
            highest = max(highest, row[other])
            if row[other] + tilt[other] > row[label] + tilt[label]:
                label = other
        total = 0.0
        for other in range(len(row)):
            row[other] = np.exp(row[other] - highest)
            total += row[other]
        own, pooled, sharers = row[label], 0.0, 0
        for other in range(len(row)):
            if row[other] >= own:
                pooled, sharers = pooled + row[other], sharers + 1
        for other in range(len(row)):
            edge = 1e-6 * ((other == label) * sharers - 1)
            row[other] = (pooled / sharers * (1 + edge) if row[other] >= own else row[other]) / total
