"""The real command line, with a fault that strikes as a stage begins."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.running import api_client

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "moodline.flows.train",
        "moodline.flows.score",
        "great_expectations",
        "mlflow.store.tracking.sqlalchemy_store",
        "mlflow.store.model_registry.sqlalchemy_store",
    ]
)


class Ended(NamedTuple):
    status: int
    output: str


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def fill_disk():
    """From now on, the system refuses every write to a file. It never passes, so retries need not wait."""
    from moodline.tasks.stage import RETRY_DELAYS

    RETRY_DELAYS[:] = [0.0] * len(RETRY_DELAYS)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def fill_disk_under_prefect():
    """The system refuses every write of the command's temporary server. Retries need not wait."""
    from prefect.client import base

    base.clamped_poisson_interval = base.bounded_poisson_interval = lambda *_: 0
    [tether] = (child for child in psutil.Process().children() if "server" in child.cmdline())
    [server] = tether.children()
    server.rlimit(resource.RLIMIT_FSIZE, (0, 0))


def kill_once_the_alias_moves():
    from mlflow import MlflowClient

    move = MlflowClient.set_registered_model_alias
    MlflowClient.set_registered_model_alias = lambda *arguments: (move(*arguments), kill())


def cancel():
    """As Prefect's UI does."""
    state = {"state": {"type": "CANCELLING", "name": "Cancelling"}, "force": True}
    _ask_of_run("POST", "/set_state", json=state)


def cancel_during_long_work():
    cancel()
    time.sleep(120)
    print("The work went on.")


def delete_run():
    _ask_of_run("DELETE", "")


def _ask_of_run(method, route, **options):
    from prefect.runtime import flow_run

    with api_client(os.environ["PREFECT_API_URL"]) as api:
        api.request(method, f"/flow_runs/{flow_run.id}{route}", **options).raise_for_status()


def fail():
    raise OSError("a fault")


def break_naive_bayes():
    from moodline.models.linear.learners import NaiveBayes

    NaiveBayes.fit = lambda *_: 1 / 0


def forked(*arguments, fault=None, stage=None):
    """Forked from a process that has done the imports, which makes a fault for each stage affordable."""
    reader, writer = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_child, args=(arguments, fault, stage, dict(os.environ), writer))
    process.start()
    writer.close()
    with reader, open(reader.fileno(), closefd=False) as pipe:
        output = pipe.read()
    process.join()
    assert "Traceback" not in output, output
    return Ended(process.exitcode, output)


def _child(arguments, fault, stage, environment, writer):
    # Tests that run as a background job inherit an order to ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(environment["MOODLINE_HOME"])
    for stream in (1, 2):
        os.dup2(writer.fileno(), stream)
    # The inherited stream takes its descriptor for the file that it was opened on.
    sys.stdout = os.fdopen(1, "w", closefd=False)
    # The command quiets Prefect and MLflow before importing them, and here they are imported already.
    for noisy in (*logging.getLogger().handlers, logging.getLogger("mlflow")):
        noisy.setLevel(logging.CRITICAL)
    _run(arguments, fault, stage)


def _run(arguments, fault, stage):
    from moodline.cli import main

    pending = [fault]

    def strike(record):
        if stage is None:
            print(f"stage: {record.getMessage()}", file=sys.stderr)
        elif record.getMessage() == stage:
            with suppress(IndexError):
                pending.pop()()
        return True

    logging.getLogger("moodline.stage").addFilter(strike)
    main(list(map(str, arguments)))


if __name__ == "__main__":
    _run(sys.argv[3:], globals()[sys.argv[1]], sys.argv[2])
