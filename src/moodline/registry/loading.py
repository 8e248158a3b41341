"""Finds and loads registered models. With the home's own store, MLflow is never imported."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from moodline.configuration import configured
from moodline.environment import home
from moodline.errors import MoodlineError
from moodline.models import Model
from moodline.registry import database
from moodline.registry.layout import PREDICTOR, Version, checked_name
from moodline.settings import DEFAULT_NAME


def load_champion(name: str | None = None) -> tuple[Model, str, int]:
    """The champion, with its name and version."""
    version = find_champion(name)
    return load_model(version), version.name, version.number


def champion_version(name: str) -> int | None:
    """Cheap enough to poll."""
    version = _champion(name)
    return version.number if version else None


def model_name(name: str | None) -> str:
    """The name given or configured; else `tweet-sentiment`, unless only other names have a champion."""
    if (chosen := configured().get("name") if name is None else name) is not None:
        return checked_name(str(chosen))
    version = _champion(DEFAULT_NAME) or _champion(None)
    return version.name if version else DEFAULT_NAME


def find_champion(name: str | None = None) -> Version:
    if database.in_use():
        # Only for the sake of MLflow's own tools: we find the files without it, in a read-only home too.
        with suppress(MoodlineError):
            database.follow_move()
    if version := _champion(model_name(name)):
        return version
    wanted = f"champion named {name!r}" if name else "champion"
    where = home() if database.in_use() else "the store at MLFLOW_TRACKING_URI"
    raise MoodlineError(
        f"There is no {wanted} in {where}: run `moodline train`, or check --name and MOODLINE_HOME."
    )


def load_model(version: Version) -> Model:
    with version_files(version, PREDICTOR) as folder:
        return Model.load(folder)


@contextmanager
def version_files(version: Version, artifact: str) -> Iterator[Path]:
    """A file or folder of a version, on this machine until the block ends."""
    if not version.run_id:
        raise MoodlineError(f"No moodline run trained {version}: choose another version or name.")
    with run_files(version.run_id, artifact) as path:
        if not path.exists():
            raise MoodlineError(
                f"The files of {version} are missing ({artifact}): they were pruned or deleted,"
                " so restore them or use another version."
            )
        yield path


def run_files(run_id: str, artifact: str) -> AbstractContextManager[Path]:
    if database.in_use():
        return nullcontext(database.run_artifacts(run_id) / artifact)
    from moodline.registry.store import Store

    return Store().downloaded(run_id, artifact)


def _champion(name: str | None) -> Version | None:
    if database.in_use():
        return database.champion(name)
    from moodline.registry.store import Store

    return Store().champion(name)
