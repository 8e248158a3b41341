"""Writes the winner as an MLflow pyfunc: code and plain arrays, with no pickle."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from platform import python_version

import mlflow.models
import mlflow.pyfunc
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from moodline.data.parts import Dataset
from moodline.data.training_rows import NO_TRAINING_ROWS
from moodline.evaluation.held_out import NO_ROWS
from moodline.models import FORMAT_VERSION, Model
from moodline.registry.adopted_card import adopted_card
from moodline.registry.card import model_card
from moodline.registry.layout import CARD, PREDICTOR, PYFUNC
from moodline.registry.rows import write_rows
from moodline.training.result import TrainingResult

# Never moodline itself: on PyPI that name is not ours. The model carries the code that it needs instead.
_REQUIREMENTS = ("ftfy", "mlflow", "numba", "numpy", "pandas", "pyarrow")
_PREDICTING_CODE = ("config", "data", "deploy", "errors", "kernels", "models", "output", "settings", "text")


def write_artifacts(result: TrainingResult, dataset: Dataset, folder: Path) -> None:
    """Write all the files of a registered version, laid out as its run's artifacts."""
    _write_model(result.model, model_card(result, dataset), folder)
    write_rows(result.training, result.held_out, result.split.classes, folder, result.unlabelled)


def write_adopted(model: Model, source: str, folder: Path) -> None:
    """Write the same files for a ready classifier, whose training rows are unknown."""
    _write_model(model, adopted_card(model, source), folder)
    write_rows(NO_TRAINING_ROWS, NO_ROWS, model.classes, folder)


def _write_model(model: Model, card: str, folder: Path) -> None:
    _save_pyfunc(model, folder / PYFUNC)
    _copy_code(folder / PYFUNC / "library" / "moodline")
    model.save(folder / PREDICTOR)
    (folder / PREDICTOR / CARD).write_text(card, encoding="utf-8")


def _save_pyfunc(model: Model, folder: Path) -> None:
    numbers = ["confidence", *(f"probability_{label}" for label in model.classes)]
    outputs = Schema([ColSpec("string", "label"), *(ColSpec("double", name) for name in numbers)])
    topics = ParamSchema([ParamSpec("topics", "string", [], (-1,))])
    names = _REQUIREMENTS + model.requirements
    packages = [f"python={python_version()}", "pip", {"pip": [f"{name}=={version(name)}" for name in names]}]
    with warnings.catch_warnings():
        # MLflow would infer an input schema from an example.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=Path(__file__).with_name("pyfunc_model.py"),
            # No input schema fits a list, a table and a mapping alike, so the model checks its own input.
            signature=mlflow.models.ModelSignature(None, outputs, topics),
            metadata={"format_version": FORMAT_VERSION, "variant": model.variant},
            # With `pip_requirements`, MLflow warns where pip is not installed.
            conda_env={"channels": ["conda-forge"], "dependencies": packages},
            # By default it copies in the uv.lock and pyproject.toml of the current folder.
            uv_project_path=folder,
        )


def _copy_code(copy: Path) -> None:
    """Copy the code that predicts. MLflow's `code_paths` would let it hide an installed moodline."""
    package = Path(__file__).parents[1]
    for name in _PREDICTING_CODE:
        shutil.copytree(package / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.glob("*.py"):
        shutil.copyfile(module, copy / module.name)
