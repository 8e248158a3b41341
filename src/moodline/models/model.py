"""The trained model that users hold: raw texts in, labels and probabilities out."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError
from moodline.kernels.parallel import kernel
from moodline.models import storage
from moodline.models.base import Scorer, Scores, State
from moodline.models.batch import Batch
from moodline.models.explain import Explanation, leave_one_out
from moodline.text.steps import DEFAULT_STEPS, NO_STEPS, Steps

Doubles = NDArray[np.float64]

UNSURE = "unsure"
ADOPTED = "adopted"
"""The variant of a ready classifier, which moodline did not train."""


class Predictions(NamedTuple):
    labels: NDArray[np.object_]
    confidence: Doubles


class Choices(NamedTuple):
    """Labels as positions in `Model.answers`, which spares making a Python object for each text."""

    positions: NDArray[np.intp]
    confidence: Doubles
    probabilities: Doubles


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained text classifier of any kind.

    `texts` may be a string, a list, a Series, a one-column table or an Arrow array. `topics` is one topic
    for all the texts or one for each; a missing or unknown topic goes to the general model.

    >>> model = moodline.load()  # doctest: +SKIP
    >>> model.predict(["what a day", "late again"])  # doctest: +SKIP
    array(['positive', 'negative'], dtype=object)
    """

    classes: tuple[str, ...]
    scorer: Scorer
    class_offsets: Doubles
    """Added to each class's log odds when a label is chosen. They never change a probability."""
    variant: str = ""
    steps: Steps = DEFAULT_STEPS
    """The preprocessing that it was trained with."""
    topic_column: str | None = None
    """The training file's column of topics, which `score` looks for in other files."""

    def __repr__(self) -> str:
        return f"<Model {self.variant}: {', '.join(self.classes)}>"

    def predict(self, texts: Any, topics: Any = None) -> NDArray[np.object_]:
        """Return each text's label, or None for a missing or blank text."""
        return self._answers[self.choose(texts, topics).positions]

    def predict_proba(self, texts: Any, topics: Any = None) -> Doubles:
        """Return calibrated probabilities: a row for each text and a column for each of `classes`."""
        return _softmax(self._scored(texts, topics)[1])

    def decision_function(self, texts: Any, topics: Any = None) -> Doubles:
        """Return each class's log odds plus its offset. The highest in a row is that text's label."""
        return self._scored(texts, topics)[1] + self.class_offsets

    def classify(self, texts: Any, topics: Any = None, *, min_confidence: float = 0.0) -> Predictions:
        """Return each text's label, or `unsure` below `min_confidence`, and the label's probability."""
        positions, confidence, _ = self.choose(texts, topics, min_confidence=min_confidence)
        return Predictions(self._answers[positions], confidence)

    def choose(self, texts: Any, topics: Any = None, *, min_confidence: float = 0.0) -> Choices:
        """Label texts as `classify` does. A blank text's confidence and probabilities are NaN."""
        batch, scores = self._scored(texts, topics)
        probabilities = _softmax(scores)
        positions, confidence = _likeliest(probabilities, self.class_offsets)
        if min_confidence:
            positions[confidence < min_confidence] = len(self.classes)
        if len(blank := batch.blank_rows()):
            positions[blank], confidence[blank], probabilities[blank] = len(self.classes) + 1, np.nan, np.nan
        return Choices(positions, confidence, probabilities)

    def labels_of(self, probabilities: Doubles) -> NDArray[np.intp]:
        """Return the position in `classes` of each row's label: the likeliest class after the offsets."""
        return _likeliest(probabilities, self.class_offsets)[0]

    def explain(self, text: str, topic: str | None = None) -> Explanation:
        """Explain a prediction: each word's contribution to the log odds of the label over the runner-up."""
        if not isinstance(text, str):
            raise MoodlineError(f"Expected one text to explain, but got {type(text).__name__}.")
        scores = self.decision_function([text], topic)[0]
        label, against = np.argsort(-scores, kind="stable")[:2]
        exact = self.scorer.contributions(text, topic)
        words, weights, bias = exact or leave_one_out(
            text, lambda texts: Batch(texts, topic).scores(self.scorer)
        )

        def lead(values: NDArray) -> Any:
            return (values[..., label] - values[..., against]).tolist()

        names, weighted = (
            (self.classes[label], self.classes[against]),
            list(zip(words, lead(weights), strict=True)),
        )
        return Explanation(*names, lead(scores), lead(bias + self.class_offsets), weighted, exact is not None)

    def save(self, folder: str | Path) -> None:
        """Write the model to a folder that `moodline.load` reads."""
        storage.write(Path(folder).expanduser(), self._state())

    @staticmethod
    def load(folder: str | Path) -> "Model":
        """Load a model for the MLflow wrappers that earlier releases stored. New code uses `load_model`."""
        model = load_model(folder)
        return _WrappedModel(**vars(model)) if Path(folder, "..", "MLmodel").exists() else model

    @property
    def answers(self) -> tuple[str | None, ...]:
        return (*self.classes, UNSURE, None)

    @property
    def topics(self) -> tuple[str, ...]:
        """The topics that have a model of their own."""
        return tuple(topic for scorer in self.scorer.walk() for topic in scorer.topics)

    @property
    def requirements(self) -> tuple[str, ...]:
        """The packages that it needs installed, beyond those of a linear model."""
        return tuple(sorted({name for scorer in self.scorer.walk() for name in scorer.requirements}))

    @property
    def is_slow(self) -> bool:
        """Whether scoring one text may take a millisecond or more."""
        return any(scorer.is_slow for scorer in self.scorer.walk())

    @property
    def stored_bytes(self) -> int:
        return sum(array.nbytes for array in storage.encode(self._state())[1].values())

    @cached_property
    def _answers(self) -> NDArray[np.object_]:
        return np.array(self.answers, object)

    def _scored(self, texts: Any, topics: Any) -> tuple[Batch, Scores]:
        if isinstance(texts, Batch):
            return texts, texts.scores(self.scorer)
        batch = Batch(texts, topics)
        return batch, self.scorer.decision_function(batch)

    def _state(self) -> State:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        plain = {"steps": self.steps.names, "class_offsets": self.class_offsets.tolist()}
        return own | plain | {"requirements": self.requirements}


class _WrappedModel(Model):
    """Release 0.1.0's MLflow wrapper labels by the highest probability, so there the offsets count."""

    def predict_proba(self, texts: Any, topics: Any = None) -> Doubles:
        return _softmax(self.decision_function(texts, topics))


def load_model(folder: str | Path) -> Model:
    """Load the model that `Model.save` wrote to a folder."""
    state = storage.read(Path(folder))
    return Model(
        tuple(state["classes"]),
        state["scorer"],
        np.array(state["class_offsets"]),
        state["variant"],
        NO_STEPS.switched(on=state["steps"]),
        state["topic_column"],
    )


def _likeliest(probabilities: Doubles, offsets: Doubles) -> tuple[NDArray[np.intp], Doubles]:
    """Return each row's likeliest class after the offsets, and its probability."""
    positions, confidence = np.zeros(len(probabilities), np.intp), np.empty(len(probabilities))
    _fill_likeliest(probabilities, offsets, positions, confidence)
    return positions, confidence


@kernel
def _fill_likeliest(
    probabilities: Doubles, offsets: Doubles, positions: NDArray, confidence: Doubles
) -> None:
    for column in range(len(offsets)):
        factor = np.exp(offsets[column])
        for at in range(len(positions)):
            if not column or probabilities[at, column] * factor > confidence[at]:
                positions[at], confidence[at] = column, probabilities[at, column] * factor
    for at in range(len(positions)):
        confidence[at] = probabilities[at, positions[at]]


def _softmax(scores: NDArray) -> Doubles:
    probabilities = scores.astype(np.float64, order="C")
    _softmax_in_place(probabilities)
    return probabilities


@kernel
def _softmax_in_place(rows: Doubles) -> None:
    """Turn log odds into probabilities. NumPy and SciPy are slow along so short an axis."""
    for row in rows:
        highest, total = row[0], 0.0
        for value in row:
            highest = max(highest, value)
        for column in range(len(row)):
            row[column] = np.exp(row[column] - highest)
            total += row[column]
        for column in range(len(row)):
            row[column] /= total
