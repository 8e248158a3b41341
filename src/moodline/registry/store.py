"""The connection to MLflow. It works by run id alone, since MLflow's active run is per thread."""

import hashlib
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy import URL, NullPool, create_engine

from moodline.environment import home, state_folder
from moodline.errors import MoodlineError
from moodline.registry import database
from moodline.registry.faults import is_missing, is_taken, plain_faults
from moodline.registry.layout import CHAMPION, PROMOTED_AT, Version, checked_name

PAGE_SIZE = 1000
_DATABASE_SERVERS = ("mssql", "mysql", "postgresql")
_CLIENT_DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own defaults keep trying a dead server for four minutes. Prefect does the patient retrying.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}


def tracking_uri() -> str:
    """The address of the store, which may hold a password."""
    if database.in_use():
        return URL.create("sqlite", database=str(database.path())).render_as_string()
    return os.environ["MLFLOW_TRACKING_URI"]


def home_id() -> str:
    """Names this home on this machine: the reach of our file locks."""
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{home()}")).hexdigest()[:16]


def every(search: Callable[..., Any], *args: Any, **kwargs: Any) -> Iterator[Any]:
    """All the results of one of the client's searches, page after page."""
    token = None
    while True:
        page = search(*args, **kwargs, max_results=PAGE_SIZE, page_token=token)
        yield from page
        if not (token := page.token):
            return


class Store:
    """The home's store, made if need be, or the one at `MLFLOW_TRACKING_URI`. Cheap after the first."""

    @plain_faults()
    def __init__(self) -> None:
        for variable, value in _CLIENT_DEFAULTS.items():
            os.environ.setdefault(variable, value)
        if "MLFLOW_LOGGING_LEVEL" not in os.environ:
            logging.getLogger("mlflow").setLevel(logging.WARNING)
        self.uri = tracking_uri()
        self.is_local = database.in_use()
        if self.uri.startswith(_DATABASE_SERVERS):
            _knock(self.uri)
        with FileLock(state_folder() / "store.lock"):
            if database.is_absent():
                database.create()
            if self.is_local:
                database.follow_move()
            self.client = MlflowClient(self.uri, self.uri)

    def find_experiment(self, name: str) -> str | None:
        experiment = self.client.get_experiment_by_name(_experiment_name(name))
        return experiment.experiment_id if experiment else None

    def open_experiment(self, name: str) -> str:
        """The experiment that holds the runs of a name, made or restored if need be."""
        if experiment := self.client.get_experiment_by_name(_experiment_name(name)):
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        # A server chooses the place itself. A bare database would choose the current folder.
        location = None if self.uri.startswith(("http", "databricks")) else database.artifact_root().as_uri()
        try:
            return self.client.create_experiment(_experiment_name(name), location)
        except MlflowException as error:
            if is_taken(error) and (experiment_id := self.find_experiment(name)):
                return experiment_id
            raise

    def registered_model(self, name: str) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(checked_name(name))
        except MlflowException as error:
            if is_missing(error):
                return None
            raise

    def aliases(self, name: str) -> dict[str, int]:
        model = self.registered_model(name)
        return {alias: int(number) for alias, number in model.aliases.items()} if model else {}

    def versions(self, name: str) -> list[ModelVersion]:
        return list(every(self.client.search_model_versions, f"name = '{checked_name(name)}'"))

    @plain_faults()
    def champion(self, name: str | None) -> Version | None:
        """The champion of that name; with no name, the one promoted last."""
        if name is None:
            ours = every(self.client.search_registered_models, f"tags.`{PROMOTED_AT}` != ''")
            crowned = [(model.tags[PROMOTED_AT], model.name) for model in ours if CHAMPION in model.aliases]
            return self.champion(max(crowned)[1]) if crowned else None
        if (number := self.aliases(name).get(CHAMPION)) is None:
            return None
        return Version(name, number, self.client.get_model_version(name, str(number)).run_id or "")

    def artifacts(self, run_id: str) -> ArtifactRepository:
        """The client's own methods remember a run's old place after a move, and cannot delete."""
        return get_artifact_repository(self.client.get_run(run_id).info.artifact_uri, tracking_uri=self.uri)

    @contextmanager
    def downloaded(self, run_id: str, artifact: str) -> Iterator[Path]:
        """A passing copy of a run's file or folder. The path does not exist if the run lacks it."""
        with TemporaryDirectory() as folder:
            with plain_faults():
                artifacts = self.artifacts(run_id)
                siblings = artifacts.list_artifacts(artifact.rpartition("/")[0] or None)
                if any(entry.path == artifact for entry in siblings):
                    artifacts.download_artifacts(artifact, folder)
            yield Path(folder, artifact)


@cache
def _knock(uri: str) -> None:
    """Fail at once if a database is down. MLflow would keep trying for a minute and a half."""
    try:
        create_engine(uri, poolclass=NullPool).connect().close()
    except ModuleNotFoundError as error:
        raise MoodlineError(f"MLFLOW_TRACKING_URI needs the driver {error.name}: install it.") from None


def _experiment_name(name: str) -> str:
    return f"moodline/{checked_name(name)}"
