"""Checks that the optional packages are installed, and says how to get them."""

from importlib.util import find_spec

from moodline.errors import MoodlineError

FOR_PREDICTING = ("onnxruntime", "tokenizers")
_FOR_TRAINING = (
    "torch",
    "transformers",
    "safetensors",
    "onnx",
    "onnxscript",
    "sentencepiece",
    *FOR_PREDICTING,
)


def require_for_training(purpose: str = "Training an encoder") -> None:
    _require(_FOR_TRAINING, "encoder", purpose)


def require_for_predicting() -> None:
    _require(FOR_PREDICTING, "onnx", "Predicting with an encoder")


def _require(packages: tuple[str, ...], extra: str, purpose: str) -> None:
    # The commands name a folder: on PyPI, the name moodline is not ours.
    if missing := [package for package in packages if find_spec(package) is None]:
        raise MoodlineError(
            f"{purpose} needs {', '.join(missing)}: in your clone of moodline, run"
            f' `uv sync --extra {extra}` or `pip install ".[{extra}]"`.'
        )
