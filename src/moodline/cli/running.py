"""Runs a flow from a command: with a server to talk to, with progress, and without library noise."""

import gc
import os
from importlib import import_module
from typing import Any

from moodline.cli.terminal import progress
from moodline.errors import MoodlineError
from moodline.servers.orchestration import prefect_server


def run_flow(module: str, name: str, **parameters: Any) -> Any:
    """The flow is named, not passed, so that its imports overlap with the server's start."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with progress(), prefect_server() as wait_for_server:
        # Collecting garbage while thousands of modules load costs a third of their time.
        gc.disable()
        flow = getattr(import_module(f"moodline.flows.{module}"), name)
        gc.freeze()
        gc.enable()
        wait_for_server()
        _check_reachable()
        try:
            return flow(**parameters)
        finally:
            _send_what_is_queued()


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise MoodlineError(
                f"Prefect's server at {client.api_url.netloc.decode()} does not answer"
                f" ({type(error).__name__}): start it, or unset PREFECT_API_URL to run without one."
            )


def _send_what_is_queued() -> None:
    """Task states and logs travel in the background, and must arrive before a temporary server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (EventsWorker, APILogWorker):
        worker.drain_all(timeout=10)
