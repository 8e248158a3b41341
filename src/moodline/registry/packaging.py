"""Writes the winner as an MLflow pyfunc: code and plain arrays, with no pickle."""

import shutil
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import numpy as np
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

import moodline
from moodline.data.dataset import Dataset
from moodline.data.keys import KEY_VERSION
from moodline.evaluation.outcome import Outcome
from moodline.models import FORMAT_VERSION, Model
from moodline.registry.card import model_card
from moodline.registry.layout import CARD, PREDICTOR, PYFUNC, TRAINING_KEYS

# Never moodline itself: on PyPI that name is not ours. The model carries the code that it needs instead.
_REQUIREMENTS = ("mlflow", "nltk", "numba", "numpy", "pandas", "pyarrow", "scipy")
_NOT_FOR_PREDICTING = (
    "__pycache__",
    "cli",
    "data",
    "evaluation",
    "expectations",
    "flows",
    "registry",
    "report",
    "tasks",
)


def write_artifacts(outcome: Outcome, dataset: Dataset, folder: Path) -> None:
    """Everything that a registered version needs, laid out as its run's artifacts."""
    mlflow.pyfunc.save_model(
        str(folder / PYFUNC),
        python_model=str(Path(__file__).with_name("pyfunc_model.py")),
        signature=_signature(outcome.model),
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        metadata={"format_version": FORMAT_VERSION, "variant": outcome.model.variant},
    )
    outcome.model.save(folder / PREDICTOR)
    (folder / PREDICTOR / CARD).write_text(model_card(outcome, dataset), encoding="utf-8")
    library = folder / PYFUNC / "library" / "moodline"
    ignore = shutil.ignore_patterns(*_NOT_FOR_PREDICTING)
    shutil.copytree(Path(moodline.__file__).parent, library, ignore=ignore, copy_function=shutil.copyfile)
    np.savez(folder / TRAINING_KEYS, keys=outcome.split.train.keys, version=KEY_VERSION)


def _signature(model: Model) -> ModelSignature:
    numbers = ["confidence", *(f"probability_{label}" for label in model.classes)]
    outputs = [ColSpec("string", "label"), *(ColSpec("double", name) for name in numbers)]
    # The input has no name, so that a list, a Series and a column of any name all fit it.
    return ModelSignature(Schema([ColSpec("string")]), Schema(outputs))
