"""Closes the Prefect runs whose process was killed, which would otherwise stay running for ever."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import BaseFileLock, FileLock, Timeout
from prefect import State, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from moodline.environment import state_folder
from moodline.servers.deployments import POOL

# Held past the end of the flow, since its last states reach the server after that.
_held: deque[BaseFileLock] = deque(maxlen=64)


def watch(_flow: Any, run: FlowRun, _state: State) -> None:
    """An `on_running` hook. The run's lock is freed however its process ends, which tells later runs."""
    lock = _lock(run.id)
    lock.acquire()
    _held.append(lock)
    _close_abandoned()


def _close_abandoned() -> None:
    for path in _folder().glob("*.lock"):
        _close_if_abandoned(UUID(path.stem))


def close_abandoned_in_pool() -> None:
    """Before our only worker starts. A run that an earlier one took would hold its deployment's one place."""
    taken = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})
    pool = WorkPoolFilter.model_validate({"name": {"any_": [POOL]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=taken, work_pool_filter=pool):
            _close_if_abandoned(run.id)
    _close_abandoned()


def _close_if_abandoned(run_id: UUID) -> None:
    crashed: State = Crashed(message="Its process ended before the run did.")
    lock = _lock(run_id)
    # A run that this server does not know keeps its file, for the next run against its own server.
    with suppress(Timeout, ObjectNotFound), lock, get_client(sync_client=True) as client:
        if (state := client.read_flow_run(run_id).state) and not state.is_final():
            client.set_flow_run_state(run_id, crashed, force=True)
        for task in client.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[run_id]))):
            if task.state and not task.state.is_final():
                client.set_task_run_state(task.id, crashed, force=True)
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _lock(run_id: UUID) -> BaseFileLock:
    return FileLock(_folder() / f"{run_id}.lock", blocking=False, thread_local=False)


def _folder() -> Path:
    return state_folder() / "flow-runs"
