"""Reads a base model from a folder or the Hub, and keeps what it trained on from flattering the scores."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from moodline.data.near_duplicates import is_in
from moodline.data.parts import Subset
from moodline.data.training_rows import NO_TRAINING_ROWS, TrainingRows
from moodline.errors import MoodlineError
from moodline.models import Model, load_model
from moodline.models.base_model import BaseModel, LoadedBase, path_problem
from moodline.models.compose import Projection, TopicRouter
from moodline.models.linear import LinearScorer
from moodline.models.storage import MANIFEST
from moodline.text.steps import DEFAULT_STEPS
from moodline.training.variants import read_classifier

MAX_DEPTH = 4
"""How many times a model may be adapted on top of itself. Each time makes it larger and slower."""
_MIN_UNSEEN_ROWS, _MIN_UNSEEN_SHARE = 10, 0.1
_UNRECORDED = "does not record its training rows: the scores assume it had none of these."


def as_base(name: str, model: Model, training: TrainingRows = NO_TRAINING_ROWS) -> LoadedBase:
    # Its topics are those of another file.
    scorer = model.scorer.general if isinstance(model.scorer, TopicRouter) else model.scorer
    warning = "" if len(training.keys) else f"The base, {name}, {_UNRECORDED}"
    return LoadedBase.of(BaseModel(name, model.classes, scorer, training, warning))


def read_base(
    name_or_folder: str | os.PathLike[str], training: TrainingRows = NO_TRAINING_ROWS
) -> LoadedBase:
    """Load a moodline model's folder, or a Hugging Face classifier's name or folder."""
    if isinstance(name_or_folder, LoadedBase):
        return name_or_folder
    name, folder = os.fspath(name_or_folder), Path(name_or_folder).expanduser()
    if os.path.isfile(folder / MANIFEST):  # noqa: PTH113 - `Path.is_file` raises for a long name.
        return as_base(name, load_model(folder), training)
    if problem := path_problem(name):
        raise MoodlineError(
            f"The base {name} cannot be loaded ({problem}): give a registered model's name, an exported"
            " model's folder, or a Hugging Face classifier's name or folder."
        )
    return as_base(name, read_classifier(name), training)


def base_for(setting: str, train: Subset) -> BaseModel:
    """Return the base to adapt to these training rows."""
    return _suited_to(read_base(setting).model, train)


def _suited_to(base: BaseModel, train: Subset) -> BaseModel:
    """Return the base, unless it would only repeat what these rows teach, or leave too few to judge on.

    An adapted model then gives way to its own base, so each champion can be named as the next one's base.
    """
    keys, seen = base.training.keys, np.count_nonzero(base.training.has_seen(train))
    has_most = 2 * np.count_nonzero(is_in(keys, np.append(train.keys, train.members.keys))) > len(keys)
    has_few_left = len(train) - seen < max(_MIN_UNSEEN_ROWS, _MIN_UNSEEN_SHARE * len(train))
    projections = [each for each in base.scorer.walk() if isinstance(each, Projection)]
    if seen and (has_most or has_few_left):
        reason = f"The base, {base.name}, trained on {seen:,} of these {len(train):,} rows"
    elif len(projections) >= MAX_DEPTH:
        reason = f"The base, {base.name}, has been adapted {len(projections)} times"
    else:
        return base
    if not projections:
        nothing = LinearScorer.constant(np.zeros(len(base.classes)), DEFAULT_STEPS)
        return BaseModel(base.name, base.classes, nothing, warning=f"{reason}, so it was left out.")
    # A version records its ancestors' rows together, so they stay together here.
    own, training = projections[0], replace(NO_TRAINING_ROWS, inherited=base.training.inherited)
    warning = f"{reason}, so its own base was adapted instead."
    if not len(training.inherited):
        warning += f" That one {_UNRECORDED}"
    return _suited_to(BaseModel(base.name, own.base_classes, own.base, training, warning), train)
