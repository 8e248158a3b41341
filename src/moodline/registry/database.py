"""The home's own SQLite store: making it, following it when it moves, and finding champions in it.

Opening it through MLflow takes two seconds, several times as long as loading a model and predicting.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from moodline.environment import home
from moodline.errors import MoodlineError
from moodline.registry.layout import CHAMPION, PROMOTED_AT, PYFUNC, Version

_OUR_EXPERIMENTS = (
    "SELECT experiment_id FROM experiments WHERE artifact_location LIKE 'file:%/mlruns/artifacts'"
)
_OUR_RUNS = f"SELECT run_uuid FROM runs WHERE experiment_id IN ({_OUR_EXPERIMENTS})"
_MODEL_SOURCE = f":root || '/' || run_id || '/artifacts/{PYFUNC}'"
_MOVE = (
    f"UPDATE experiments SET artifact_location = :root WHERE experiment_id IN ({_OUR_EXPERIMENTS})",
    f"""UPDATE runs SET artifact_uri = :root || '/' || run_uuid || '/artifacts'
        WHERE experiment_id IN ({_OUR_EXPERIMENTS})""",
    f"""UPDATE model_versions SET source = {_MODEL_SOURCE}, storage_location = {_MODEL_SOURCE}
        WHERE run_id IN ({_OUR_RUNS}) AND source LIKE 'file:%/artifacts/{PYFUNC}'""",
)
_CHAMPIONS = """
    SELECT name, version, run_id
    FROM registered_model_aliases JOIN model_versions USING (name, version)
    LEFT JOIN (SELECT name, value FROM registered_model_tags WHERE key = :tag) USING (name)
    WHERE alias = :alias AND (name = :name OR :name IS NULL AND value IS NOT NULL)
    ORDER BY value DESC
"""


def path() -> Path:
    return home() / "mlruns" / "mlflow.db"


def artifact_root() -> Path:
    return path().with_name("artifacts")


def run_artifacts(run_id: str) -> Path:
    return artifact_root() / run_id / "artifacts"


def in_use() -> bool:
    """Whether this is the store, as it is unless `MLFLOW_TRACKING_URI` names another."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    return not uri or Path(uri.removeprefix("sqlite:///")).resolve() == path().resolve()


def is_absent() -> bool:
    """Whether there is no store yet. Commands that only read must not make one."""
    return in_use() and not path().exists()


def create() -> None:
    """Migrate in memory and move a copy into place: a half-migrated file might never open again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    engine = SqlAlchemyStore("sqlite://", artifact_root().as_uri()).engine
    path().parent.mkdir(parents=True, exist_ok=True)
    draft = path().with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(engine.raw_connection()) as memory, closing(sqlite3.connect(draft)) as copy:
        memory.backup(copy)
    draft.replace(path())


def follow_move() -> None:
    """MLflow keeps absolute paths, so point them here if the home was moved, copied or restored."""
    root = {"root": artifact_root().as_uri()}
    with _transaction() as connection:
        if connection.execute(f"{_OUR_EXPERIMENTS} AND artifact_location != :root", root).fetchone():
            for statement in _MOVE:
                connection.execute(statement, root)


def champion(name: str | None) -> Version | None:
    """The champion of that name; with no name, the one promoted last."""
    if not path().exists():
        return None
    with _transaction() as connection:
        row = connection.execute(_CHAMPIONS, {"alias": CHAMPION, "tag": PROMOTED_AT, "name": name}).fetchone()
    return Version(*row) if row else None


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    # A read-only connection could not undo the half-written transaction of a killed process.
    # `rw` can, never creates the file, and still reads one that is write-protected.
    try:
        with (
            closing(sqlite3.connect(f"{path().as_uri()}?mode=rw", uri=True, timeout=20)) as connection,
            connection,
        ):
            yield connection
    except sqlite3.Error as error:
        raise MoodlineError(
            f"The store {path()} cannot be used ({error}): check the disk, or restore the file from a backup."
        ) from error
