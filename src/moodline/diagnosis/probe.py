"""The model that every diagnosis uses."""

from dataclasses import replace

from moodline.models.corpus import build_corpus
from moodline.models.training import Trainer
from moodline.models.variants import VARIANTS, Variant
from moodline.settings import Settings


def with_fast(trainer: Trainer, settings: Settings) -> tuple[Trainer, Variant]:
    """`fast`, and a trainer that has its matrix: the run's own, unless `--variants` left it out."""
    corpus = trainer.corpus
    fast = VARIANTS["fast"].suited_to(len(corpus), settings.steps_on, settings.steps_off)
    if not corpus.only_for(fast).matrices:
        trainer = replace(trainer, corpus=build_corpus(corpus.tokens, corpus.labels, corpus.classes, [fast]))
    return trainer, fast
