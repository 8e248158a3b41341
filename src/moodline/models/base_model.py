"""The trained model that `--base` names, and what is known of the rows that it trained on."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from moodline.data.training_rows import NO_TRAINING_ROWS, TrainingRows
from moodline.models import storage
from moodline.models.base import Scorer


@dataclass(frozen=True, eq=False, repr=False)
class BaseModel:
    name: str
    """As `--base` takes it. A registered model's has its version: `NAME@3`."""
    classes: tuple[str, ...]
    scorer: Scorer
    training: TrainingRows = NO_TRAINING_ROWS
    warning: str = ""

    @cached_property
    def digest(self) -> str:
        return storage.digest(
            {"classes": self.classes, "scorer": self.scorer, "rows": self.training.all_hashes}
        )


class LoadedBase(str):
    """The setting `base` once it is loaded, so that every stage of a run uses the same model."""

    model: BaseModel

    @classmethod
    def of(cls, model: BaseModel) -> Self:
        loaded = cls(model.name)
        loaded.model = model
        return loaded

    def __deepcopy__(self, memo: object) -> Self:
        return self


def path_problem(name: str) -> str | None:
    """Return why a path is no Hugging Face model's folder. Transformers would look for it on the Hub."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - `Path` raises for an unknown user.
    # `Path.exists` raises for a long name.
    if os.path.isdir(path):  # noqa: PTH112
        return None if (path / "config.json").exists() else "it has no config.json"
    if os.path.exists(path):  # noqa: PTH110
        return "it is a file"
    is_path = path.is_absolute() or name.startswith(".") or len(path.parts) > 2
    return "there is no such folder" if is_path else None
