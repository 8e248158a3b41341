"""Any variant as a scikit-learn estimator over raw text."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from moodline.data.keys import keys_of
from moodline.data.limits import MAX_CLASSES
from moodline.data.near_duplicates import find_near_duplicates
from moodline.encoder.training import fine_tune_for, train_with
from moodline.errors import MoodlineError
from moodline.models.calibration import Calibration
from moodline.models.corpus import Corpus, build_corpus
from moodline.models.training import Trainer
from moodline.models.variants import SMALL_DATA, variants_named
from moodline.settings import Metric, Settings
from moodline.text import tokenise
from moodline.text.inputs import Texts, as_texts

_MAX_IMBALANCE = 1.25
_MIN_GROUPS = 50


class TweetClassifier(ClassifierMixin, BaseEstimator):
    """Fits a variant as `moodline train` does. The fitted `model_` saves and loads without scikit-learn.

    `C` fixes the regularisation, which is otherwise the variant's own or, with `tune`, the best of its grid.
    `validate` holds rows out to tune and calibrate on, and then refits. That takes twice the time or more, so
    by default it is skipped on large, balanced data, where each loss's own probabilities are close already.
    `encoder` names the transformer that `encoder` and `blend` fine-tune; those two always hold rows out.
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
        seed: int = 0,
    ) -> None:
        self.variant, self.C, self.metric, self.tune, self.validate = variant, C, metric, tune, validate
        self.steps_on, self.steps_off, self.encoder, self.seed = steps_on, steps_off, encoder, seed

    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings(metric=self.metric, seed=self.seed)
        if self.C is not None and not self.C > 0:
            raise MoodlineError(f"C must be above 0, not {self.C}.")
        texts = as_texts(X)
        self.classes_, labels = _encoded(y, len(texts))
        variant = variants_named([self.variant])[0].suited_to(
            len(texts), self.steps_on, self.steps_off, self.encoder
        )
        if self.C is not None:
            variant = replace(variant, c=self.C, grid=())
        corpus = build_corpus(
            tokenise(texts, variant.steps), labels, list(map(str, self.classes_)), [variant], texts
        )
        validate = _needs_calibration(corpus) if self.validate is None else self.validate
        if validate := bool(validate or self.tune or variant.encoder):
            corpus = replace(corpus, groups=_groups(texts))
        trainer = Trainer(corpus, settings.metric, self.tune, settings.seed)
        if variant.encoder:
            tuned = fine_tune_for(trainer, variant.encoder)
            self.model_ = trainer.refit(train_with(tuned, trainer, variant))
        elif validate:
            self.model_ = trainer.refit(trainer.train(variant))
        else:
            self.model_ = trainer.fit_whole(variant, Calibration(variant.learner.slope))
        return self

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


def _needs_calibration(corpus: Corpus) -> bool:
    return len(corpus) < SMALL_DATA or corpus.shares.max() > _MAX_IMBALANCE * corpus.shares.min()


def _groups(texts: Texts) -> NDArray[np.uint64] | None:
    """None for a few texts repeated many times: leaving one out would leave nothing to learn it from."""
    groups = find_near_duplicates(texts, keys_of(texts)).groups
    return groups if len(np.unique(groups)) >= _MIN_GROUPS else None


def _encoded(y: Any, texts: int) -> tuple[NDArray, NDArray[np.int32]]:
    # pandas hashes labels, where NumPy would sort them all: on strings, ten times quicker.
    import pandas as pd

    values = pd.Series(y).to_numpy() if isinstance(y, list) else column_or_1d(y)
    labels, classes = pd.factorize(values, sort=True)
    if len(labels) != texts:
        raise MoodlineError(f"Got {texts} texts but {len(labels)} labels: each text needs one label.")
    if (labels < 0).any():
        raise MoodlineError(
            f"The label at position {labels.argmin()} is missing: leave out unlabelled texts."
        )
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise MoodlineError(f"The labels hold {len(classes)} classes, and training needs 2 to {MAX_CLASSES}.")
    return classes, labels
