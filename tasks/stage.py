"""What all tasks share: no caching, retries of transient errors only, timing, logs and events."""

import ctypes
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import NAMESPACE_URL, UUID, uuid5

import pyarrow as pa
from prefect import State, Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.events import emit_event
from prefect.exceptions import MissingContextError

from moodline.errors import MoodlineError, TransientError
from moodline.output.escaping import printable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

RETRY_DELAYS = [1.0, 4.0, 15.0]
timings: ContextVar[dict[str, float] | None] = ContextVar("timings", default=None)
"""The seconds of each stage in the current run, if it records them."""
# Text in backticks is a command to type, and keeps its flags.
_FLAG = re.compile(r"`[^`]*`|(?<![\w-])--([a-z]+(?:-[a-z]+)*)(?![\w-])")


def stage(
    name: str, run_name: str | None = None
) -> Callable[[Callable[Arguments, Result]], Task[Arguments, Result]]:
    """Make a function a Prefect task, with no cache: the default one takes seconds to hash the arguments."""

    def decorate(work: Callable[Arguments, Result]) -> Task[Arguments, Result]:
        @wraps(work)
        def timed(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            start = time.perf_counter()
            logging.getLogger("moodline.stage").info(name)
            with naming_fields():
                result = work(*args, **kwargs)
            _release_memory()
            _add_timing(name, time.perf_counter() - start)
            return result

        return task(
            name=name,
            task_run_name=run_name or name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_should_retry,
        )(timed)

    return decorate


def with_field_names(text: str) -> str:
    """In a run of a deployment, name each setting as the form does: "Test Share" for --test-share."""
    context = FlowRunContext.get()
    if not (context and context.flow_run and context.flow_run.deployment_id):
        return text
    settings: Any = (context.parameters or {}).get("settings")
    names = {field.name.replace("_", "-") for field in fields(settings)} if is_dataclass(settings) else set()
    return _FLAG.sub(lambda m: f'"{m[1].replace("-", " ").title()}"' if m[1] in names else m[0], text)


@contextmanager
def naming_fields() -> Iterator[None]:
    """Reword an error for Prefect's form. Messages are written with the command line's flags."""
    try:
        yield
    except MoodlineError as error:
        error.args = (with_field_names(str(error)),)
        raise


def log_progress(message: str, level: int = logging.INFO) -> None:
    """Log to the terminal, and to the run's log in Prefect."""
    message = printable(with_field_names(message))
    logging.getLogger("moodline.progress").log(level, message)
    with suppress(MissingContextError):
        get_run_logger().log(level, message)


def log_warning(message: str) -> None:
    log_progress(message, logging.WARNING)


def send_event(event: str, model: str, payload: dict[str, Any], key: UUID | None = None) -> None:
    """Send a Prefect event about a registered model, for automations to act on."""
    resource = {"prefect.resource.id": f"moodline.model.{model}", "prefect.resource.name": model}
    if "reason" in payload:
        payload = payload | {"reason": with_field_names(payload["reason"])}
    emit_event(f"moodline.{event}", resource, payload=payload, id=key)


def event_id(event: str, mlflow_run: str) -> UUID:
    """Derive the id of an event that a run sends once, so that a later run can tell whether it arrived."""
    return uuid5(NAMESPACE_URL, f"moodline.{event}/{mlflow_run}")


def _add_timing(name: str, seconds: float) -> None:
    """Add a stage's seconds. This is outside `timed`, which Dask pickles, as a context variable cannot be."""
    if (totals := timings.get()) is not None:
        totals[name] = totals.get(name, 0) + seconds


def _release_memory() -> None:
    """Return freed memory to the system. It would add hundreds of megabytes to the next stage's peak."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):  # Only glibc has it.
        trim(0)


def _should_retry(_task: Any, _run: Any, state: State) -> bool:
    if transient := isinstance(state.data, TransientError):
        log_warning(f"{state.data} Trying again.")
    return transient
