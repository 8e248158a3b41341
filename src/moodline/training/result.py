"""Scores the trained variants on the test rows, once the winner has been chosen without them."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from moodline.data.normalising import Hashes
from moodline.data.parts import Split, Subset
from moodline.data.pool import pool_hashes
from moodline.data.training_rows import TrainingRows
from moodline.evaluation.candidate import Candidate
from moodline.evaluation.held_out import NO_ROWS, HeldOut
from moodline.evaluation.metrics import Evaluation
from moodline.evaluation.scored import ScoredRows
from moodline.kernels.parallel import BATCH_ROWS
from moodline.models import Model
from moodline.models.batch import Batch
from moodline.settings import Settings
from moodline.training.nested import cross_validate
from moodline.training.selection import Selection
from moodline.training.validation import labels_of

_ROWS_TO_TIME_A_SLOW_MODEL = 200
_CROSS_VALIDATED = (
    "No rows were set aside: each was tested by a whole run, choice of winner included, that left it out."
)


@dataclass(frozen=True)
class LeaderboardEntry:
    """One variant as it was validated, before any refit."""

    name: str
    description: str
    params: dict[str, str]
    """The same names for every variant, so that MLflow can compare them."""
    validation_score: float
    test: Evaluation
    fit_seconds: float
    texts_per_second: float
    model_bytes: int
    grid: dict[float, float]
    """The validation score for each C tried; empty without tuning."""
    losses: tuple[float, ...]
    """The training loss at each step, for a variant that records it."""
    used_all_rows: bool = False
    """Whether it was fitted on all training rows, so that it needs no refit."""


@dataclass(frozen=True)
class TrainingResult:
    """What a training run found, as the log, the gate and the report read it."""

    settings: Settings
    split: Split
    leaderboard: tuple[LeaderboardEntry, ...]
    """The winner, and then the others by validation score."""
    failures: dict[str, str]
    """The error of each variant that failed."""
    test: ScoredRows
    """The refitted winner on the test rows."""
    training: TrainingRows
    refit_note: str = ""
    """Any way in which the refit left rows out, or the test was out of fold."""
    warnings: tuple[str, ...] = ()
    unlabelled: Hashes | None = None
    """The hashes of the unlabelled texts, if the winner learnt from them."""

    @property
    def winner(self) -> LeaderboardEntry:
        return self.leaderboard[0]

    @property
    def model(self) -> Model:
        return self.test.model

    @property
    def final(self) -> Evaluation:
        """The figures that the gate and the registry carry."""
        return self.test.evaluation

    @cached_property
    def held_out(self) -> HeldOut:
        return NO_ROWS if self.split.is_cross_validated else HeldOut.of(self.test)

    def as_challenger(self, version: int | None = None) -> Candidate:
        scored = None if self.split.is_cross_validated else self.test
        return Candidate(self.model, self.training, self.held_out, version, scored=scored)


def score_on_test_rows(selection: Selection, split: Split, settings: Settings) -> TrainingResult:
    """Refit the winner, and score it and every other variant on the test rows, or else out of fold."""
    test = _test_out_of_fold if split.is_cross_validated else _test_on_held_out
    result = test(selection, split, settings)
    if base := selection.data.base:
        training = replace(result.training, inherited=np.unique(base.training.all_hashes))
        result = replace(result, training=training, warnings=tuple(filter(None, [base.warning])))
    return replace(result, unlabelled=pool_hashes(split)) if selection.winner.variant.teacher_name else result


def _test_on_held_out(selection: Selection, split: Split, settings: Settings) -> TrainingResult:
    batch, validation = _tokenised(split.test, selection), selection.winner.validation
    # The refit keeps one core busy, and the rest the others.
    with ThreadPoolExecutor(1) as pool:
        refitted = pool.submit(_refit, selection, split)
        leaderboard = _leaderboard(selection, lambda model: ScoredRows.of(model, split.test, batch))
        answers = labels_of(selection.data, validation.log_odds)
        training = TrainingRows.of(split, validation.rows, answers, softmax(validation.log_odds, axis=1))
    test = ScoredRows.of(refitted.result(), split.test, batch)
    note = selection.winner.variant.refit_note
    return TrainingResult(settings, split, leaderboard, selection.failures, test, training, note)


def _test_out_of_fold(selection: Selection, split: Split, settings: Settings) -> TrainingResult:
    nested = cross_validate(selection, settings.tune)
    rows = split.train.take(nested.rows)
    batch = _tokenised(rows, selection)

    def scored(model: Model) -> ScoredRows:
        return ScoredRows(model, rows, batch, own := nested.variants[model.variant], own)

    leaderboard = _leaderboard(selection, scored)
    test = ScoredRows(_refit(selection, split), rows, batch, nested.winner, nested.winner_without_topics)
    training = TrainingRows.of(split, nested.rows, test.predicted, nested.winner)
    return TrainingResult(settings, split, leaderboard, selection.failures, test, training, _CROSS_VALIDATED)


def _tokenised(rows: Subset, selection: Selection) -> Batch:
    batch = Batch(rows.texts, rows.topics)
    batch.tokens(selection.winner.variant.steps)
    return batch


def _refit(selection: Selection, split: Split) -> Model:
    return replace(selection.refit(), topic_column=split.topic_column)


def _leaderboard(selection: Selection, score: Callable[[Model], ScoredRows]) -> tuple[LeaderboardEntry, ...]:
    no_params = {name: "none" for trained, _ in selection.ranking for name in trained.variant.params}
    return tuple(
        LeaderboardEntry(
            name=trained.variant.name,
            description=trained.variant.description,
            params=no_params | trained.variant.params,
            validation_score=validation_score,
            test=(scored := score(trained.model)).evaluation,
            fit_seconds=trained.seconds,
            texts_per_second=_speed_on_one_core(trained.model, scored.batch),
            model_bytes=trained.stored_bytes,
            grid=trained.grid_scores,
            losses=trained.losses,
            used_all_rows=trained.used_all_rows,
        )
        for trained, validation_score in selection.ranking
    )


def _speed_on_one_core(model: Model, test: Batch) -> float:
    """Return texts per second by this thread's own clock, which ignores whatever else is running."""
    batch = Batch(test.texts[: _ROWS_TO_TIME_A_SLOW_MODEL if model.is_slow else BATCH_ROWS])
    batch.threaded = False
    model.scorer.warm_up()
    start = time.thread_time()
    model.predict(batch)
    return len(batch) / max(time.thread_time() - start, 1e-6)
