"""Gives a command a Prefect server: the user's, that of `moodline up`, or a temporary one."""

import os
import socket
import subprocess
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from moodline.environment import state_folder
from moodline.errors import MoodlineError
from moodline.servers.addresses import LOOPBACK, PREFECT_PORT, free_port, running
from moodline.servers.tether import PYTHON, started

_API_URL = "PREFECT_API_URL"


@contextmanager
def prefect_server() -> Iterator[Callable[[], None]]:
    """Enter before importing Prefect, import while the server starts, then call what this yields."""
    if not os.environ.get(_API_URL) and (up := running()):
        os.environ[_API_URL] = f"{up['prefect']}/api"
    if os.environ.get(_API_URL) or _profile_names_a_server():
        yield lambda: None
        return
    port, log = free_port(), state_folder() / "prefect.log"
    with started([*PYTHON, "moodline.servers.prefect_api", str(port)], log) as server:
        os.environ[_API_URL] = f"http://{LOOPBACK}:{port}/api"
        # Links to this run must work after the temporary server has gone.
        os.environ.setdefault("PREFECT_UI_URL", f"http://{LOOPBACK}:{PREFECT_PORT}")
        try:
            yield lambda: wait_until_listening(server, port, log)
        finally:
            del os.environ[_API_URL]


def wait_until_listening(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return
        time.sleep(0.02)
    raise MoodlineError(f"A server stopped as it started ({last_words(log)}): see {log}.")


def last_words(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]


def _profile_names_a_server() -> bool:
    """Read without Prefect, whose import is what we want to overlap with the server's start."""
    folder = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    path = Path(os.environ.get("PREFECT_PROFILES_PATH", folder / "profiles.toml"))
    if not path.exists():
        return False
    profiles = tomllib.loads(path.read_text(encoding="utf-8"))
    active = os.environ.get("PREFECT_PROFILE", profiles.get("active"))
    return _API_URL in profiles.get("profiles", {}).get(active, {})
