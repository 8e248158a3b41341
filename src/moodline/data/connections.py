"""Opens read-only connections to databases, and words their errors without the password."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from moodline.errors import MoodlineError, TransientError

READ_ONLY_STATEMENTS = {
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "postgresql": "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
"""The dialects whose server can be made to refuse every write."""

_CONNECT_SECONDS = 15
_MAX_CAUSE_LENGTH = 300
# Drivers give no error codes before a connection is made.
_MAY_PASS = re.compile(
    r"connection refused|can't connect|could not translate host|time(d |-)?out|unreachable|is locked"
    r"|system is (starting|shutting)|too many (clients|connections)|(closed the|terminating|lost) connection",
    re.IGNORECASE,
)


@contextmanager
def connect(location: str | Path, shown: str) -> Iterator[Connection]:
    """Connect to a SQLite file or a SQLAlchemy URL. Errors in the block are reworded too."""
    url = None if isinstance(location, Path) else parse_url(location, shown)
    try:
        engine = _server_engine(url) if url else _sqlite_engine(Path(location))
        with engine.connect() as connection:
            if statement := READ_ONLY_STATEMENTS.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
                connection.commit()
            yield connection
    except MoodlineError:  # It is a ValueError, but already worded.
        raise
    except ImportError as error:
        package = {"psycopg": "'psycopg[binary]'", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
        driver = package.get(error.name or "", error.name)
        raise MoodlineError(f"{shown} needs a driver that is missing: run `pip install {driver}`.") from None
    except (SQLAlchemyError, TypeError, ValueError) as error:  # Drivers raise the last two on a wrong option.
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
        cause = _without_secrets(cause, url, shown) if url else cause
        message = f"{shown} could not be read ({' '.join(cause.split())[:_MAX_CAUSE_LENGTH].rstrip('.')})"
        if _MAY_PASS.search(cause):
            raise TransientError(f"{message}; check the database and try again.") from None
        raise MoodlineError(
            f"{message}; check the address, and that any --query is a valid SELECT."
        ) from None


def _without_secrets(cause: str, url: URL, shown: str) -> str:
    """Mask the password, and the names that are not shown: a typing mistake may have put it in one."""
    for password in filter(None, [url.password, *url.normalized_query.get("password", ())]):
        cause = cause.replace(password, "***")
    for name in (url.username, url.database):
        if name and name not in unquote(shown):
            cause = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "***", cause)
    return cause


def parse_url(location: str, shown: str) -> URL:
    """Parse a SQLAlchemy URL, refusing one in which part of the password would pass for the host or port."""
    try:
        url = make_url(location)
        is_sqlite = url.get_backend_name().lower() == "sqlite"
        if is_sqlite or ("@" not in f"{url.host}{url.database}{list(url.query)}" and (url.port or 0) < 2**16):
            return url.set(drivername=re.sub(r"^postgres\b", "postgresql", url.drivername.lower()))
    except (ArgumentError, ValueError):
        pass
    raise MoodlineError(
        f"{shown} is not a valid address; write it as DIALECT://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any @ in a password."
    )


def _server_engine(url: URL) -> Engine:
    if url.drivername == "postgresql" and not find_spec("psycopg") and find_spec("psycopg2"):
        url = url.set(drivername="postgresql+psycopg2")
    if url.get_driver_name().startswith("psycopg"):  # By default it waits for ever.
        url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
    return create_engine(url, poolclass=NullPool)


def _sqlite_engine(path: Path) -> Engine:
    path = path.resolve()
    # A database in WAL mode needs a file beside it even to be read, unless it is declared unchanging.
    is_frozen = (
        not os.access(path.parent, os.W_OK) and _is_in_wal_mode(path) and not Path(f"{path}-wal").exists()
    )

    def open_read_only() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(is_frozen)}", uri=True)
        connection.text_factory = lambda content: content.decode(errors="replace")
        # ATTACH and VACUUM INTO could write to other files.
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        return connection

    return create_engine("sqlite://", creator=open_read_only, poolclass=NullPool)


def _is_in_wal_mode(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(19)[18:] == b"\x02"
