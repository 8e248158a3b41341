"""Nested cross-validation: each row is answered by a whole training run that never had it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moodline.data.folds import Fold, Rows
from moodline.kernels.parallel import in_threads
from moodline.models.base import Variant
from moodline.models.model import Doubles
from moodline.models.training_data import TrainingData
from moodline.training.selection import Selection, select_model
from moodline.training.validation import TrainedVariant, train_variant

FOLDS = 5


@dataclass(frozen=True)
class OutOfFold:
    """Probabilities for `rows`, from runs that chose C, the calibration and the winner without them."""

    rows: Rows
    variants: dict[str, Doubles]
    winner: Doubles
    """From each run's own winner, which need not be the same variant in all."""
    winner_without_topics: Doubles


def cross_validate(selection: Selection, tune: bool | None) -> OutOfFold:
    """Repeat the selection without each fold, and score that fold's rows unless the base trained on them."""
    data, variants = selection.data, [trained.variant for trained, _ in selection.ranking]
    failures: dict[str, str] = {}

    def answer(fold: Fold) -> list[Doubles]:
        inner = select_model(data.take(np.sort(fold.train)).quietly(), variants, tune, _train_all)
        failures.update(inner.failures)
        batch, winner = data.batch.take(fold.validation), inner.refit()
        answers = {trained.variant.name: trained.model.predict_proba(batch) for trained, _ in inner.ranking}
        guesses = np.tile(inner.data.class_shares, (len(batch), 1))
        return [
            *(answers.get(variant.name, guesses) for variant in variants),
            winner.predict_proba(batch),
            winner.predict_proba(batch.without_topics()),
        ]

    folds = data.folds.k_fold(FOLDS)
    data.log_progress(f"Training again without each of {len(folds)} folds, to test on every row.")
    rows = np.concatenate([fold.validation for fold in folds])
    order = np.argsort(rows)
    order = order[data.can_judge(rows[order])]
    *each, winner, general = (
        np.concatenate(parts)[order] for parts in zip(*in_threads(answer, folds), strict=True)
    )
    for name, error in sorted(failures.items()):
        data.log_progress(f"{name} failed without a fold, and is scored there as a guess: {error}")
    return OutOfFold(
        rows[order], {v.name: own for v, own in zip(variants, each, strict=True)}, winner, general
    )


def _train_all(
    data: TrainingData, variants: Sequence[Variant], tune: bool | None
) -> list[TrainedVariant | Exception]:
    """Train each variant, or return its error: a user's estimator may need more rows than a fold leaves."""
    results: list[TrainedVariant | Exception] = []
    for variant in variants:
        try:
            results.append(train_variant(data, variant, tune))
        except Exception as error:
            results.append(error)
    return results
