"""Runs one task over many inputs at once."""

from collections.abc import Sequence
from typing import Any

from prefect import State, Task
from prefect.task_runners import ThreadPoolTaskRunner

from moodline.parallel import cores


def spread(task: Task, calls: Sequence[dict[str, Any]], dask: str | None) -> list[State]:
    """The final state of each call, in order. One that fails does not stop the others."""
    runner: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=cores())
    with runner:
        futures = [runner.submit(task, parameters) for parameters in calls]
        for future in futures:
            future.wait()
        return [future.state for future in futures]
