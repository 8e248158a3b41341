"""Trains the variants side by side."""

from typing import NamedTuple

from moodline.errors import MoodlineError
from moodline.evaluation.metrics import METRIC_NAMES
from moodline.models.training import Trained, Trainer
from moodline.models.variants import Variant
from moodline.tasks.pool import spread
from moodline.tasks.stage import say, stage, warn


class Field(NamedTuple):
    trained: list[Trained]
    failures: dict[str, str]


@stage("train", run_name="train {variant.name}")
def train_variant(trainer: Trainer, variant: Variant) -> Trained:
    trained = trainer.train(variant)
    score = f"{METRIC_NAMES[trainer.metric]} {100 * trained.validation_score:.1f}"
    say(f"Trained {variant.name} in {trained.seconds:.1f} s: {score} on validation rows.")
    return trained


def train_variants(trainer: Trainer, variants: list[Variant], dask: str | None) -> Field:
    # The table lists the slowest last. Starting with those keeps every core busy to the end.
    variants = variants[::-1]
    calls = [{"trainer": trainer.only_for(variant), "variant": variant} for variant in variants]
    states = spread(train_variant, calls, dask)
    field = Field([], {})
    for variant, state in zip(variants, states, strict=True):
        result = state.result(raise_on_failure=False)
        if isinstance(result, Trained):
            field.trained.append(result)
        else:
            field.failures[variant.name] = f"{type(result).__name__}: {result}"
            warn(f"{variant.name} failed: {field.failures[variant.name]}")
    if not field.trained:
        raise MoodlineError(f"No variant could be trained. {next(iter(field.failures.values()))}")
    return field
