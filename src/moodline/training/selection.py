"""The training sequence: validate every variant, rank them, add topics to the winner, and refit it.

The flow and the scikit-learn estimator both run it. The flow passes functions that make tasks of the work.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.data.folds import Rows
from moodline.data.parts import Split, Subset
from moodline.errors import MoodlineError
from moodline.evaluation.paired import PairedLabels
from moodline.evaluation.rules import WORSE_LEVEL
from moodline.models import Model
from moodline.models.base import Variant
from moodline.models.batch import Batch
from moodline.models.compose import TopicModel, TopicRouter
from moodline.models.compose.weights import log_loss
from moodline.models.linear.emoji_prior import emoji_prior
from moodline.models.training_data import TrainingData
from moodline.settings import Settings
from moodline.training.bases import base_for
from moodline.training.calibration import fit_on_all_rows
from moodline.training.topics import TopicData, TopicFit, fit_topic, keep_gains, large_topics
from moodline.training.validation import TrainedVariant, labels_of, score_of, train_variant
from moodline.training.variants import FAST

MAX_LOSS_FOR_SPEED = 0.005
_MAX_LOSS_MARGIN = 10.0

TrainAll = Callable[[TrainingData, Sequence[Variant], bool | None], Sequence[TrainedVariant | BaseException]]
FitTopics = Callable[[Sequence[TopicData]], Sequence[TopicFit]]


@dataclass(frozen=True)
class Selection:
    data: TrainingData
    ranking: list[tuple[TrainedVariant, float]]
    """The winner and then the best first, each with its score on the validation rows that all share."""
    failures: dict[str, str]
    """The error of each variant that failed."""
    topic_models: dict[str, TopicModel]

    @property
    def winner(self) -> TrainedVariant:
        return self.ranking[0][0]

    def refit(self) -> Model:
        """Return the winner fitted on all rows, with the C and the calibration that validation chose."""
        winner = self.winner
        model = winner.model
        if not winner.used_all_rows:
            model = fit_on_all_rows(self.data, winner.variant, winner.validation.calibration)
        return (
            replace(model, scorer=TopicRouter(model.scorer, self.topic_models))
            if self.topic_models
            else model
        )


def training_data(split: Split, settings: Settings) -> TrainingData:
    """Return the split's training rows. Nothing that chooses or fits a model is given the test rows."""
    train = split.train
    data = TrainingData(
        Batch(train.texts, train.topics),
        train.labels,
        split.classes,
        train.groups,
        None,
        settings.metric,
        settings.seed,
    )
    if split.unlabelled is not None:
        no_labels = np.zeros(len(split.unlabelled), np.int32)
        data = replace(data, unlabelled=TrainingData(Batch(split.unlabelled), no_labels, split.classes))
    return with_base(data, settings.base, train) if settings.base else data


def with_base(data: TrainingData, setting: str, rows: Subset) -> TrainingData:
    """Add the base that suits the data, whose rows are `rows`."""
    base = base_for(setting, rows)
    return replace(data, base=base, seen_by_base=base.training.has_seen(rows))


def build_features(data: TrainingData, variants: Sequence[Variant]) -> None:
    """Compute once what the variants share, so that threads do not each compute it."""
    for variant in variants:
        emoji_prior(data, variant.steps)
        variant.prepare(data)
    _ = data.holdout_batch


def _train_in_turn(
    data: TrainingData, variants: Sequence[Variant], tune: bool | None
) -> list[TrainedVariant]:
    return [train_variant(data, variant, tune) for variant in variants]


def select_model(
    data: TrainingData,
    variants: Sequence[Variant],
    tune: bool | None = None,
    train_all: TrainAll = _train_in_turn,
    fit_topics: FitTopics = lambda topics: list(map(fit_topic, topics)),
) -> Selection:
    """Train and rank the variants. `train_all` may return a variant's error in place of its result."""
    results = dict(zip((variant.name for variant in variants), train_all(data, variants, tune), strict=True))
    trained = [result for result in results.values() if isinstance(result, TrainedVariant)]
    failures = {
        name: f"{type(each).__name__}: {each}"
        for name, each in results.items()
        if isinstance(each, BaseException)
    }
    if not trained:
        raise MoodlineError(f"No variant could be trained. {next(iter(failures.values()))}")
    ranking = rank(data, trained)
    winner = ranking[0][0]
    # Only the refit and the diagnosis, which uses `fast`, still need features.
    data.forget({each.features_key for each in variants} - {winner.variant.features_key, FAST.features_key})
    topics = large_topics(data, winner)
    return Selection(
        data,
        ranking,
        failures,
        keep_gains(data, winner.validation, topics, fit_topics(topics)) if topics else {},
    )


class _Standing(NamedTuple):
    """How a variant did on the validation rows that all share."""

    trained: TrainedVariant
    score: float
    log_loss: float
    answers: NDArray[np.intp]

    @property
    def variant(self) -> Variant:
        return self.trained.variant


def rank(data: TrainingData, trained: Sequence[TrainedVariant]) -> list[tuple[TrainedVariant, float]]:
    """Order variants by their score on the validation rows that all share, and then by log loss.

    On few rows one of many variants often leads by luck, so to beat a preferred one takes a lower log loss
    too, which a cascade is spared. The quickest student that is nearly as good as the best wins instead.
    """
    rows = reduce(np.intersect1d, (each.validation.rows for each in trained))
    order = sorted(
        (_standing(data, each, rows) for each in trained),
        key=lambda each: (-each.score, each.log_loss, each.variant.name),
    )
    max_loss = min((each.log_loss for each in order if each.variant.is_preferred), default=np.inf)
    eligible = [each for each in order if each.variant.agrees_with_teacher or not each.log_loss > max_loss]
    others = [each.log_loss for each in order if not (each.variant.is_preferred or each.variant.teacher_name)]
    # The further a preferred variant is ahead of most others, the likelier it is that one beat it by luck.
    margin = np.clip(2 * (np.median(others) - max_loss), 0, _MAX_LOSS_MARGIN) if others else 0
    clear = [each for each in eligible if each.variant.is_preferred or not each.log_loss > max_loss - margin]
    best = next((each for each in clear if not each.variant.teacher_name), order[0])
    students = [each for each in eligible if each.variant.teacher_name]
    students.sort(key=lambda each: each.trained.model.is_slow)
    winner = next((each for each in students if _is_nearly_as_good(each, best, data, rows)), best)
    return [(each.trained, each.score) for each in sorted(order, key=lambda each: each is not winner)]


def _standing(data: TrainingData, trained: TrainedVariant, rows: Rows) -> _Standing:
    log_odds = trained.validation.log_odds[trained.validation.rows.searchsorted(rows)]
    loss = log_loss(log_odds, data.labels[rows])
    return _Standing(trained, score_of(data, rows, log_odds), loss, labels_of(data, log_odds))


def _is_nearly_as_good(student: _Standing, best: _Standing, data: TrainingData, rows: Rows) -> bool:
    """Return whether the student is within half a point of a slow model, or level with a quick one."""
    allowed = MAX_LOSS_FOR_SPEED if best.trained.model.is_slow else 0
    if allowed and student.variant.agrees_with_teacher and student.variant.teacher_name == best.variant.name:
        # That agreement was measured on more rows than these, so they overrule it only if they are sure.
        paired = PairedLabels(data.labels[rows], student.answers, best.answers, len(data.classes))
        allowed += paired.compare(attrgetter(data.metric), WORSE_LEVEL, data.seed).margin
    return student.score >= best.score - allowed
