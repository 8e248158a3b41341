"""The interface of every kind of model: a `Variant` is fitted, and gives a `Scorer`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from moodline.models.batch import Batch
from moodline.settings import Settings
from moodline.text.steps import DEFAULT_STEPS, Steps

if TYPE_CHECKING:
    from moodline.data.folds import Rows
    from moodline.models.training_data import TrainingData

Scores = NDArray[np.float32]
Embeddings = NDArray[np.float32]
State = dict[str, Any]
"""What is stored of a scorer: JSON values, NumPy arrays and other scorers, nested in any way."""
TopNgrams = list[list[tuple[str, float]]]
"""For each class, n-grams and their weights."""

_HALVES = np.array([-0.5, 0.5], np.float32)
SCORER_KINDS: dict[str, type["Scorer"]] = {}


class Contributions(NamedTuple):
    """One text's scores as an exact sum: `bias` plus a row of `weights` for each word."""

    words: list[str]
    weights: NDArray
    bias: NDArray


class Scorer(ABC):
    """A fitted model of any kind. A subclass needs `kind`, `decision_function`, `state` and `from_state`."""

    kind: ClassVar[str]
    """Its name in a stored model: that of its module or package in `moodline.models`, then any `.suffix`."""
    requirements: ClassVar[tuple[str, ...]] = ()
    """The packages that scoring needs, beyond those of a linear model."""
    is_slow: ClassVar[bool] = True
    """Whether scoring one text may take a millisecond or more."""
    losses: tuple[float, ...] = ()
    """The training loss at each step, for the report to plot."""

    def __init_subclass__(cls) -> None:
        SCORER_KINDS[cls.kind] = cls

    @abstractmethod
    def decision_function(self, batch: Batch) -> Scores:
        """Return the log odds, roughly: a row for each text and a column for each class."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

    @property
    def children(self) -> Sequence["Scorer"]:
        """The scorers that this one is made of, the main one first."""
        return ()

    @property
    def topics(self) -> tuple[str, ...]:
        """The topics that it scores with a model of their own."""
        return ()

    def walk(self) -> Iterator["Scorer"]:
        """Yield this scorer and every scorer inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def warm_up(self) -> None:
        """Score a text with this scorer and with each slow part, so that none is left to load."""
        batch = Batch(["warming up :)"])
        for scorer in (self, *(each for each in self.walk() if each.is_slow)):
            batch.scores(scorer)

    def embeddings(self, batch: Batch) -> Embeddings | None:
        """Return a vector for each text, such as the mean of a transformer's last states, if it has any."""
        found = (child.embeddings(batch) for child in self.children)
        return next((each for each in found if each is not None), None)

    def contributions(self, text: str, topic: str | None) -> Contributions | None:
        """Split a text's scores among its words, or return None if they are not a sum over words."""
        return None

    def top_ngrams(self, batch: Batch, count: int) -> TopNgrams:
        """Return the n-grams of the batch that most favour each class, or nothing if it weighs none."""
        return self.children[0].top_ngrams(batch, count) if self.children else []


@dataclass(frozen=True, kw_only=True)
class Variant(ABC):
    """A model that is not fitted yet. A subclass needs only `fit`."""

    name: str
    description: str = ""
    steps: Steps = DEFAULT_STEPS
    grid: tuple[float, ...] = ()
    """The values of C that tuning tries."""

    is_expensive: ClassVar[bool] = False
    """If so, it is validated on `TrainingData.holdout` and never on folds, and has this machine to itself."""
    is_preferred: ClassVar[bool] = False
    """If so, it takes both a better validation score and a lower log loss to beat it."""
    agrees_with_teacher: ClassVar[bool] = False
    """Whether it is made to give its teacher's label to nearly every text."""

    @abstractmethod
    def fit(self, data: "TrainingData", rows: "Rows") -> Scorer:
        """Fit on the given rows of the data. Labels of other rows must not be used, except the holdout's."""

    def configured(self, settings: Settings, rows: int) -> Self:
        """Return the variant as it suits these settings and this many training rows."""
        return replace(self, steps=self.steps.switched(settings.steps_on, settings.steps_off))

    def with_c(self, c: float) -> Self:
        """Return the variant with its regularisation fixed, if it has any."""
        return self

    def fingerprint(self) -> str:
        """Check that it can be trained here, and return a digest of any outside code or weights it uses."""
        return ""

    def prepare(self, data: "TrainingData") -> None:  # noqa: B027
        """Compute what fits can share, before they start in parallel."""

    @property
    def features_key(self) -> Hashable:
        """The key of what `prepare` leaves in the data's cache, if that is large."""
        return None

    @property
    def teacher_name(self) -> str | None:
        """The variant whose scores for the unlabelled texts it learns, if any."""
        return None

    @property
    def refit_note(self) -> str:
        """A sentence for reports, if fitting on all rows leaves some out."""
        return ""

    @property
    def params(self) -> dict[str, str]:
        """What MLflow records of it."""
        return {}


def per_class(outputs: NDArray) -> NDArray:
    """Expand a binary model's single score (class 1 minus class 0) to a column for each class."""
    return outputs * _HALVES if outputs.shape[-1] == 1 else outputs


def per_output(classes: NDArray) -> NDArray:
    """Reduce binary scores to one column (class 1 minus class 0); centre multiclass scores on their mean."""
    if classes.shape[-1] == 2:
        return classes[..., 1:] - classes[..., :1]
    return classes - classes.mean(axis=-1, keepdims=True)
