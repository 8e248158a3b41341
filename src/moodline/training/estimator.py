"""Any variant as a scikit-learn estimator over raw text."""

from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from moodline.data.keys import keys_of
from moodline.data.limits import MAX_CLASSES
from moodline.data.near_duplicates import find_near_duplicates
from moodline.data.parts import Subset
from moodline.errors import MoodlineError
from moodline.models.batch import Batch
from moodline.models.training_data import TrainingData
from moodline.settings import Metric, Settings
from moodline.text.inputs import Texts, as_texts
from moodline.training.bases import read_base
from moodline.training.calibration import Calibration, fit_on_all_rows
from moodline.training.selection import select_model, with_base
from moodline.training.variants import ADAPTED, variants_for

_MAX_IMBALANCE = 1.25
_MIN_GROUPS = 50


class TweetClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of raw texts, which fits one variant as `moodline train` does.

    Parameters:
        variant: A variant's name, or your own as `package.module:factory`.
        C: Fixes the regularisation. By default it is the variant's own, or the best of its grid.
        metric: The metric that the class offsets favour.
        tune: Whether to search the variant's grid over C. By default, below 20,000 rows.
        validate: Whether to calibrate on held-out rows and then refit, which takes twice the time or more.
            By default it is skipped on large, balanced data, where the probabilities are close already.
        steps_on, steps_off: Preprocessing steps to switch.
        encoder: The transformer that `encoder` and `blend` fine-tune. Those two always hold rows out.
        base: The model that `adapted` starts from: a folder, or a Hugging Face classifier. Through
            `moodline.classifier` it may also be a registered name.
        seed: Seeds the folds and the solver. With None, each fit draws one from NumPy's global generator.

    Attributes:
        classes_: The labels, sorted.
        model_: The fitted `Model`, which saves and loads without scikit-learn.

    >>> texts = ["so good", "good day", "so bad", "bad day"]
    >>> TweetClassifier("fast").fit(texts, [1, 1, 0, 0]).predict(["good"])
    array([1])
    """

    def __init__(
        self,
        variant: str = "nbsvm",
        *,
        C: float | None = None,
        metric: Metric = "macro_f1",
        tune: bool | None = None,
        validate: bool | None = None,
        steps_on: tuple[str, ...] = (),
        steps_off: tuple[str, ...] = (),
        encoder: str | None = None,
        base: str | PathLike[str] | None = None,
        seed: int | None = 0,
    ) -> None:
        self.variant, self.C, self.metric, self.tune, self.validate = variant, C, metric, tune, validate
        self.steps_on, self.steps_off, self.encoder, self.seed = steps_on, steps_off, encoder, seed
        self.base = base

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on texts and their labels. A row of weight 2 counts as two rows, and one of weight 0 as none.

        If it fails, the estimator is left unfitted.
        """
        for fitted in ("classes_", "model_"):
            self.__dict__.pop(fitted, None)
        if self.base is not None and self.variant != ADAPTED.name:
            raise MoodlineError(f"The variant {self.variant} has no use for a base: choose adapted.")
        base = None if self.base is None else read_base(self.base)
        settings = Settings(
            variants=(self.variant,),
            metric=self.metric,
            steps_on=self.steps_on,
            steps_off=self.steps_off,
            encoder=self.encoder,
            base=base,
            seed=_seed(self.seed),
        )
        if self.C is not None and not self.C > 0:
            raise MoodlineError(f"C must be above 0, not {self.C}.")
        texts = as_texts(X)
        (classes, labels), weights = _encoded(y, len(texts)), _weights(sample_weight, len(texts))
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            texts = Batch(texts).take(kept).texts
            (classes, labels), weights = _encoded(classes[labels[kept]], len(kept)), weights[kept]
        [variant] = variants_for(settings, len(texts))
        if self.C is not None:
            variant = replace(variant.with_c(self.C), grid=())
        names = tuple(map(str, classes))
        data = TrainingData(Batch(texts), labels, names, None, weights, settings.metric, settings.seed)
        if base:
            data = with_base(data, base, _subset(texts, labels))
        validate = _needs_calibration(data) if self.validate is None else self.validate
        if validate or self.tune or variant.is_expensive:
            self.model_ = select_model(replace(data, groups=_groups(texts)), [variant], self.tune).refit()
        else:
            self.model_ = fit_on_all_rows(data, variant, Calibration())
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return each class's log odds plus its offset, so that the highest is the predicted label.

        With two classes, return one score a text, which is above zero for the second class.
        """
        check_is_fitted(self)
        scores = self.model_.decision_function(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> NDArray:
        probabilities = self.predict_proba(X)
        return self.classes_[self.model_.labels_of(probabilities)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _needs_calibration(data: TrainingData) -> bool:
    return data.is_small or data.class_shares.max() > _MAX_IMBALANCE * data.class_shares.min()


def _groups(texts: Texts) -> NDArray[np.uint64] | None:
    """Return the groups of near-duplicates, or None if there are too few to leave any out of a fit."""
    groups = find_near_duplicates(texts, keys_of(texts)).groups
    return groups if len(np.unique(groups)) >= _MIN_GROUPS else None


def _subset(texts: Texts, labels: NDArray[np.int32]) -> Subset:
    keys = keys_of(texts)
    return Subset(pa.table({"text": Batch(texts).strings()}), labels, keys, keys)


def _seed(seed: Any) -> int:
    return int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1))


def _weights(sample_weight: Any, texts: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise MoodlineError(f"The sample weights must be numbers ({error}).") from None
    if weights.ndim == 0:
        weights = np.full(texts, weights)
    if weights.shape != (texts,):
        raise MoodlineError(f"Got {texts} texts but weights of shape {weights.shape}: each text needs one.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise MoodlineError("The sample weights must be finite and not negative, and not all zero.")
    return weights


def _encoded(y: Any, texts: int) -> tuple[NDArray, NDArray[np.int32]]:
    # pandas hashes labels, where NumPy would sort them all: on strings, ten times quicker.
    import pandas as pd

    if y is None:
        raise MoodlineError("Fitting requires y to be passed, but the target y is None: give the labels.")
    is_flat_list = isinstance(y, list) and y and np.ndim(y[0]) == 0
    values = np.fromiter(y, object, len(y)) if is_flat_list else column_or_1d(y, warn=True)
    labels, classes = pd.factorize(values, sort=True)
    if is_flat_list:
        classes = pd.Series(classes.tolist()).to_numpy()
    if len(labels) != texts:
        raise MoodlineError(f"Got {texts} texts but {len(labels)} labels: each text needs one label.")
    if (labels < 0).any():
        raise MoodlineError(
            f"The label at position {labels.argmin()} is missing: leave out unlabelled texts."
        )
    for value in classes:
        if isinstance(value, float | np.floating) and not float(value).is_integer():
            raise MoodlineError(f"The labels are continuous, as {value} is: bin them into classes first.")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise MoodlineError(f"The labels hold {len(classes)} classes, and training needs 2 to {MAX_CLASSES}.")
    return classes, labels.astype(np.int32)
