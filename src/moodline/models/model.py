"""A trained model: raw texts in, labels and probabilities out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from moodline.encoder.scoring import Encoder
from moodline.models import storage
from moodline.models.packing import pack, unpack
from moodline.models.predictor import Predictor
from moodline.models.routing import TopicModel, adjust, routes
from moodline.parallel import joined, kernel
from moodline.text import Steps, Tokens
from moodline.text.inputs import as_texts
from moodline.text.tokeniser import tokenise_batch

Doubles = NDArray[np.float64]
UNSURE = "unsure"


class Predictions(NamedTuple):
    labels: NDArray[np.object_]
    confidence: Doubles


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Texts may be a string, a list, a Series, a one-column table or an Arrow array, and so may topics.

    A missing text counts as empty. A missing or unknown topic goes to the general model.
    """

    variant: str
    classes: tuple[str, ...]
    steps: Steps
    predictor: Predictor
    tilt: Doubles
    """Added to each class's log odds when the label is chosen: macro metrics favour rare classes."""
    encoder: Encoder | None = None
    """A fine-tuned transformer, whose scores add to the predictor's."""
    topics: Mapping[str, TopicModel] = field(default_factory=dict)
    """The topics that have a model of their own."""
    topic_column: str | None = None
    """What the training file called the topic, which is where `score` looks for it."""

    def __repr__(self) -> str:
        return f"<Model {self.variant}: {', '.join(self.classes)}>"

    def predict(self, texts: Any, topics: Any = None) -> NDArray[np.object_]:
        return np.array(self.classes, object)[self.predict_proba(texts, topics).argmax(axis=1)]

    def predict_proba(self, texts: Any, topics: Any = None) -> Doubles:
        """A column for each of `classes`. The label is always the most probable one."""
        return self._probabilities(self.scores(texts, topics))

    def classify(self, texts: Any, topics: Any = None, *, min_confidence: float = 0.0) -> Predictions:
        """Each text's label, or `unsure` below `min_confidence`, and the likeliest label's probability."""
        choices, confidence = self.choose(texts, topics, min_confidence=min_confidence)
        return Predictions(np.array(self.answers, object)[choices], confidence)

    def choose(
        self, texts: Any, topics: Any = None, *, min_confidence: float = 0.0
    ) -> tuple[NDArray[np.intp], Doubles]:
        """As `classify`, with positions in `answers` for labels: no Python object is made for a text."""
        probabilities = self.predict_proba(texts, topics)
        best = probabilities.argmax(axis=1)
        confidence = probabilities[np.arange(len(best)), best]
        return np.where(confidence < min_confidence, len(self.classes), best), confidence

    @property
    def answers(self) -> tuple[str, ...]:
        return (*self.classes, UNSURE)

    def scores(self, texts: Any, topics: Any = None) -> NDArray[np.float32]:
        """The log odds, with a column for each of the predictor's outputs."""
        texts = as_texts(texts)
        scores = joined(
            lambda rows: [self.predictor.batch_scores(tokenise_batch(texts[rows], self.steps))], len(texts)
        )[0]
        if self.encoder:
            scores += self.encoder.scores(texts)
        if topics is not None:
            adjust(scores, texts, self.steps, routes(self.topics, topics, len(texts)))
        return scores

    def proba_of_tokens(self, tokens: Tokens) -> Doubles:
        """The general, linear part's answer for texts that are already tokenised with this model's steps."""
        return self._probabilities(self.predictor.scores(tokens))

    @property
    def stored_bytes(self) -> int:
        return sum(array.nbytes for array in self._packed()[1].values())

    def save(self, folder: str | Path) -> None:
        storage.write(Path(folder), *self._packed())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        facts, arrays = storage.read(Path(folder))
        general, *own = (unpack(each, arrays) for each in facts["predictors"])
        topics = {
            name: TopicModel(trust, each) for (name, trust), each in zip(facts["topics"], own, strict=True)
        }
        identity = facts["variant"], tuple(facts["classes"]), Steps(**facts["steps"])
        return cls(
            *identity, general, np.array(facts["tilt"]), Encoder.among(arrays), topics, facts["topic_column"]
        )

    def _packed(self) -> tuple[dict[str, Any], dict[str, NDArray]]:
        arrays = dict(self.encoder.arrays) if self.encoder else {}
        predictors = [self.predictor, *(topic.predictor for topic in self.topics.values())]
        return {
            "variant": self.variant,
            "classes": self.classes,
            "steps": vars(self.steps),
            "tilt": self.tilt.tolist(),
            "topic_column": self.topic_column,
            "topics": [(name, topic.trust) for name, topic in self.topics.items()],
            "predictors": [
                pack(each, f"predictor{number}_", arrays) for number, each in enumerate(predictors)
            ],
        }, arrays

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
