"""What `moodline up` runs: Prefect's server with its schedules, a worker, and MLflow's UI."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from moodline.environment import home, state_folder
from moodline.errors import MoodlineError
from moodline.servers.addresses import LOOPBACK, announced, remote_mlflow
from moodline.servers.deployments import POOL, deployments_file
from moodline.servers.orchestration import last_words, wait_until_listening
from moodline.servers.tether import PYTHON, started, tethered


@dataclass
class Stack:
    prefect: str
    mlflow: str
    _exits: ExitStack
    _logs: dict[subprocess.Popen[bytes], Path]

    def start_worker(self) -> None:
        self._start("worker", tethered("prefect", "worker", "start", "--pool", POOL, "--name", "moodline-up"))

    def wait(self) -> None:
        """Until a part stops by itself. The rest must not carry on as if all were well."""
        while True:
            for process, log in self._logs.items():
                if process.poll() is not None:
                    raise MoodlineError(f"A server stopped ({last_words(log)}): see {log}.")
            time.sleep(0.5)

    def _start(
        self, name: str, command: list[str], environment: Mapping[str, str] = {}
    ) -> subprocess.Popen[bytes]:
        log = state_folder() / f"up-{name}.log"
        process = self._exits.enter_context(started(command, log, environment))
        self._logs[process] = log
        return process


@contextmanager
def running_stack(prefect_port: int, mlflow_port: int) -> Iterator[Stack]:
    """Both servers answer, and the schedules are deployed. The parts stop in reverse order."""
    prefect, remote = f"http://{LOOPBACK}:{prefect_port}", remote_mlflow()
    with ExitStack() as exits:
        stack = Stack(prefect, remote or f"http://{LOOPBACK}:{mlflow_port}", exits, {})
        announce = exits.enter_context(announced(stack.prefect, stack.mlflow))
        with (
            _reserved(prefect_port, "--prefect-port"),
            _reserved(0 if remote else mlflow_port, "--mlflow-port"),
        ):
            os.environ |= {"MOODLINE_HOME": str(home()), "PREFECT_API_URL": f"{prefect}/api"}
        command = [*PYTHON, "moodline.servers.prefect_api", str(prefect_port), "--whole"]
        servers = {prefect_port: stack._start("prefect", command)}
        if not remote:
            servers[mlflow_port] = stack._start("mlflow", *_mlflow_server(mlflow_port))
        for port, server in servers.items():
            wait_until_listening(server, port, stack._logs[server])
        announce()
        _prefect("work-pool", "create", POOL, "--type", "process", "--overwrite")
        _prefect("deploy", "--all", "--prefect-file", str(deployments_file()))
        yield stack


def _mlflow_server(port: int) -> tuple[list[str], dict[str, str]]:
    from moodline.registry import database
    from moodline.registry.store import Store

    command = tethered("mlflow", "server", "--host", LOOPBACK, "--port", str(port), "--workers", "1")
    return [*command, "--no-serve-artifacts", "--default-artifact-root", database.artifact_root().as_uri()], {
        # Opening the store makes it, or follows a move. Its address may hold a password, so it is no argument.
        "MLFLOW_BACKEND_STORE_URI": Store().uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }


def _reserved(port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise MoodlineError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}): choose another with {option}."
        ) from None


def _prefect(*arguments: str) -> None:
    log = state_folder() / "up-deploy.log"
    with started([*PYTHON, "prefect", "--no-prompt", *arguments], log) as process:
        pass
    if process.returncode:
        raise MoodlineError(f"The schedules could not be deployed ({last_words(log)}): see {log}.")
