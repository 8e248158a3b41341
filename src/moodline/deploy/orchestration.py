"""Gives a command a Prefect server: the user's, that of `moodline up`, or a temporary one."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from moodline.config.environment import state_folder
from moodline.config.temporary import private_temporary_folder
from moodline.deploy.addresses import LOOPBACK, PREFECT_PORT, free_port, up_addresses
from moodline.deploy.tether import PYTHON, started, tethered
from moodline.errors import MoodlineError
from moodline.output.files import atomic_write

_API_URL = "PREFECT_API_URL"
# `--no-services` would also stop the services that record task runs and events.
_UNUSED_SERVICES = "SCHEDULER LATE_RUNS TRIGGERS FOREMAN REPOSSESSOR PAUSE_EXPIRATIONS CANCELLATION_CLEANUP"
_UNUSED_SERVICES += " CLEANUP_RECONCILER"
_TEMPORARY = {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _UNUSED_SERVICES.split()}
_TEMPORARY |= {"PREFECT_SERVER_UI_ENABLED": "false", "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}


@contextmanager
def prefect_server() -> Iterator[Callable[[], None]]:
    """Point Prefect at a server, started if need be. Yield a function that waits until it listens.

    Import Prefect between entering and waiting, so that the import overlaps with the server's start.
    """
    if not os.environ.get(_API_URL) and (up := up_addresses()):
        with _pointing_at(up["prefect"], ui=up["prefect"]):
            yield lambda: None
    elif os.environ.get(_API_URL) or _settings_name_a_server():
        yield lambda: None
    else:
        port, log = free_port(), state_folder() / "prefect.log"
        with (
            start_prefect(port, log, temporary=True) as server,
            # Links to this run must work after the temporary server has gone.
            _pointing_at(f"http://{LOOPBACK}:{port}", ui=f"http://{LOOPBACK}:{PREFECT_PORT}"),
        ):
            yield lambda: wait_until_listening(server, port, log)


@contextmanager
def _pointing_at(server: str, ui: str) -> Iterator[None]:
    """Set Prefect's addresses until the block ends. A notebook may outlive the server."""
    addresses = {_API_URL: f"{server}/api", "PREFECT_UI_URL": ui}
    added = {name: value for name, value in addresses.items() if not os.environ.get(name)}
    os.environ.update(added)
    _reload_settings()
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        _reload_settings()


def _reload_settings() -> None:
    if imported := sys.modules.get("prefect.context"):
        imported.refresh_global_settings_context()


def start_prefect(port: int, log: Path, temporary: bool) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """Run a server until the block ends. A temporary one has no UI, schedules or automations."""
    defaults = {
        # Prefect's default would let any page in the user's browser read this server and give it work.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
        # Prefect notes the blocks as registered even when told to skip them, and would never add them.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Its default is inside the installed package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(_cache_folder() / "prefect-ui"),
    }
    database = state_folder() / "prefect.db"
    with FileLock(database.with_suffix(".lock")):
        if not database.exists():
            _create_database(database, log)
    environment = (
        defaults | dict(os.environ) | _database_setting(database) | (_TEMPORARY if temporary else {})
    )
    command = tethered("prefect", "--no-prompt", "server", "start", "--host", LOOPBACK, "--port", str(port))
    return started(command, log, environment)


def _create_database(path: Path, log: Path) -> None:
    """Copy a cached empty database. Running Prefect's migrations would cost each new home 5 seconds."""
    cached = _cache_folder() / f"prefect-{version('prefect')}.db"
    with atomic_write(path) as draft:
        if cached.exists():
            shutil.copyfile(cached, draft)
            return
        command = [*PYTHON, "prefect", "server", "database", "upgrade", "--yes"]
        with started(command, log, _database_setting(draft)) as migration:
            pass
        if migration.returncode:
            raise MoodlineError(f"Prefect's database could not be created: see {log}.")
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with suppress(OSError), atomic_write(cached) as copy:
            shutil.copyfile(draft, copy)


def _cache_folder() -> Path:
    """Return the user's cache folder, or a temporary one where HOME is read-only."""
    with suppress(OSError):
        if os.access(folder := user_cache_path("moodline", ensure_exists=True), os.W_OK):
            return folder
    return private_temporary_folder()


def _database_setting(path: Path) -> dict[str, str]:
    return {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{path}"}


def wait_until_listening(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return
        time.sleep(0.02)
    raise MoodlineError(f"A server stopped as it started ({last_log_line(log)}): see {log}.")


def last_log_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]


def paginate(read: Callable[..., Sequence[Any]], **filters: Any) -> list[Any]:
    """Return all the results of a Prefect client's `read_...` method. The server gives 200 at a time."""
    items: list[Any] = []
    while page := read(**filters, offset=len(items)):
        items += page
    return items


def _settings_name_a_server() -> bool:
    """Return whether Prefect's settings files name a server.

    Prefect is asked only if a file might. Its import takes over a second, which otherwise overlaps
    with the temporary server's start.
    """
    folder = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    profiles = os.environ.get("PREFECT_PROFILES_PATH", folder / "profiles.toml")
    files = map(Path, (".env", "prefect.toml", "pyproject.toml", profiles))
    hints = zip(files, (b"prefect_", b"", b"tool.prefect", b"api_url"), strict=True)
    if not any(file.is_file() and hint in file.read_bytes().lower() for file, hint in hints):
        return False
    try:
        from prefect.settings import Settings

        return bool(Settings().api.url)
    except ValueError as error:
        raise MoodlineError(f"Prefect's settings are not valid: {' '.join(str(error).split())}") from None
