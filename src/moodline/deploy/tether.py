"""Runs a program that stops with its parent: `python -m moodline.deploy.tether PROGRAM...`.

When standard input closes, as it does even if the parent is killed, the program and all its children stop.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_GRACE_SECONDS = 10
PYTHON = [sys.executable, "-P", "-m"]
"""Without `-P`, a file in the current folder could shadow a module."""


@contextmanager
def started(
    command: list[str], log: Path, environment: Mapping[str, str] = {}
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program that stops when its standard input closes. At the block's end, close that and wait."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            # Ctrl-C is for the command, which still needs its servers to record that it was stopped.
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.communicate()


def tethered(*module_and_arguments: str) -> list[str]:
    """Return the command that runs a Python module under the tether."""
    return [*PYTHON, "moodline.deploy.tether", *PYTHON, "moodline.deploy.launch", *module_and_arguments]


def _stop_with_parent(program: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    if os.name == "nt":  # Windows has no process groups.
        return program.terminate()
    os.killpg(0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    return os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: None)
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=_stop_with_parent, args=[program], daemon=True).start()
    program.wait()
    if os.name != "nt":
        os.killpg(0, signal.SIGKILL)
