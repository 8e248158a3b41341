"""Tokenises once, and builds the matrices that the variants share."""

from typing import NamedTuple

from moodline.data.parts import Split
from moodline.models.corpus import build_corpus
from moodline.models.training import Trainer
from moodline.models.variants import Variant, variants_named
from moodline.settings import Settings
from moodline.tasks.stage import stage
from moodline.text import Steps, Tokens, tokenise


class Tokenised(NamedTuple):
    train: Tokens
    test: Tokens


@stage("preprocess")
def preprocess(split: Split, settings: Settings) -> Tokenised:
    steps = Steps().switched(settings.steps_on, settings.steps_off)
    return Tokenised(tokenise(split.train.texts, steps), tokenise(split.test.texts, steps))


@stage("build features")
def build_features(split: Split, tokens: Tokens, settings: Settings) -> tuple[Trainer, list[Variant]]:
    """A trainer that holds the training part alone, and the variants as they suit its size."""
    variants = [
        variant.suited_to(len(tokens), settings.steps_on, settings.steps_off, settings.encoder)
        for variant in variants_named(settings.variants)
    ]
    train = split.train
    corpus = build_corpus(tokens, train.labels, split.classes, variants, train.texts, train.groups)
    return Trainer(corpus, settings.metric, settings.tune, settings.seed), variants
