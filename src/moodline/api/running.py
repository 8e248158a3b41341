"""Runs a flow with a Prefect server at hand, and without the libraries' logs."""

import gc
import logging
import os
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from moodline.config.credentials import hide_credentials
from moodline.config.environment import state_folder
from moodline.deploy.orchestration import prefect_server
from moodline.errors import MoodlineError
from moodline.settings import Settings

# Prefect's address is the whole process's, and a temporary server stops with the run that started it.
_one_run_at_a_time = threading.RLock()


def run_flow(module: str, name: str, settings: Any) -> Any:
    """Import and run a flow. It is given by name, so that its imports overlap with the server's start."""
    # MLflow logs the errors that it raises, with tracebacks. We tell each once, as a sentence.
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")
    # Prefect stores a failed run's error there, even though we ask it to keep no results.
    os.environ.setdefault("PREFECT_RESULTS_LOCAL_STORAGE_PATH", str(state_folder() / "failures"))
    # Great Expectations imports a progress bar that we never show, which asks a notebook for widgets.
    warnings.filterwarnings("ignore", "IProgress not found")
    if isinstance(settings, Settings):
        settings = hide_credentials(settings)
    with (
        _one_run_at_a_time,
        prefect_server() as wait_for_server,
        _imported(f"moodline.flows.{module}") as flows,
        _quiet_prefect(),
    ):
        from httpx import HTTPError
        from prefect.exceptions import Abort, CancelledRun

        wait_for_server()
        _check_reachable()
        try:
            return getattr(flows, name)(settings)
        except (Abort, CancelledRun) as error:
            raise MoodlineError(str(error)) from None
        except HTTPError as error:
            raise MoodlineError(
                f"Prefect's server failed during the run ({type(error).__name__}): check it, and the disk."
            ) from error
        finally:
            flush_prefect_queues()


@contextmanager
def _imported(module: str) -> Iterator[Any]:
    """Import a module, and keep the garbage collector off the objects that exist until the block ends."""
    # Collecting garbage while thousands of modules load costs a third of their time.
    gc.disable()
    try:
        imported = import_module(module)
        gc.freeze()
    finally:
        gc.enable()
    try:
        yield imported
    finally:
        gc.unfreeze()


@contextmanager
def _quiet_prefect() -> Iterator[None]:
    """Keep Prefect's log off the console, unless the user has set its level. It still reaches the server."""
    from prefect.logging.configuration import setup_logging
    from prefect.logging.handlers import PrefectConsoleHandler

    def is_wanted(_record: logging.LogRecord) -> bool:
        return "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL" in os.environ

    setup_logging()
    consoles = [each for each in logging.getLogger().handlers if isinstance(each, PrefectConsoleHandler)]
    for handler in consoles:
        handler.addFilter(is_wanted)
    try:
        yield
    finally:
        for handler in consoles:
            handler.removeFilter(is_wanted)


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise MoodlineError(
                f"Prefect's server at {client.api_url.netloc.decode()} does not answer"
                f" ({type(error).__name__}): start it or, to run without one, take PREFECT_API_URL out of"
                " the environment and Prefect's settings."
            )


def flush_prefect_queues() -> None:
    """Send the task states and logs that Prefect has queued, before a temporary server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In a thread with an event loop, such as a notebook's, `drain_all` would not wait.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=10).result()
