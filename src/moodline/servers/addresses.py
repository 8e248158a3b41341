"""Where the servers of this home can be reached."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from moodline.environment import state_folder
from moodline.errors import MoodlineError
from moodline.registry.layout import without_credentials

LOOPBACK = "127.0.0.1"
PREFECT_PORT, MLFLOW_PORT = 4200, 5000


@contextmanager
def announced(prefect: str, mlflow: str) -> Iterator[None]:
    """Tell other commands about `moodline up`. They believe it only while this process holds the lock."""
    try:
        held = FileLock(state_folder() / "up.lock", timeout=1).acquire()
    except Timeout:
        raise MoodlineError(
            f"`moodline up` is running in this home already: see {running().get('prefect')}."
        ) from None
    with held:
        (state_folder() / "up.json").write_text(json.dumps({"prefect": prefect, "mlflow": mlflow}))
        yield


def running() -> dict[str, str]:
    """The addresses of the UIs, `prefect` and `mlflow`, while `moodline up` runs."""
    if not (path := state_folder() / "up.json").exists():
        return {}
    try:
        with FileLock(state_folder() / "up.lock", timeout=0.2):
            path.unlink(missing_ok=True)
            return {}
    except Timeout:
        return json.loads(path.read_text())


def mlflow_ui() -> str:
    """The tracking server, or else where `moodline up` shows the home's store."""
    if (uri := os.environ.get("MLFLOW_TRACKING_URI", "")).startswith("http"):
        return without_credentials(uri).rstrip("/")
    return running().get("mlflow", f"http://{LOOPBACK}:{MLFLOW_PORT}")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]
