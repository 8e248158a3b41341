"""Lists local files, and makes temporary copies of URLs, pipes and databases' rows."""

import errno
import glob
import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from typing import IO

from moodline.config.credentials import without_credentials
from moodline.config.databases import is_sqlite_file
from moodline.data.corpora import CORPORA
from moodline.data.files import File, holds_rows, is_hidden, tables_in
from moodline.errors import MoodlineError, TransientError
from moodline.settings import ReadOptions


@dataclass(frozen=True)
class Copy(File):
    """A temporary copy of a file, a URL or a pipe."""

    origin: os.stat_result | None = None
    """The file that was copied, or that standard input was opened on."""


@dataclass(frozen=True)
class QueryResult(Copy):
    """A database's rows, as a temporary Parquet file."""

    choices: dict[str, str] = field(default_factory=dict)


def query_database(database: str | File, options: ReadOptions, path: Path) -> QueryResult:
    """Save the rows of a SQLAlchemy URL or a SQLite file at `path`."""
    from moodline.data.databases import export_rows

    if isinstance(database, str):
        name = without_credentials(database)
        return QueryResult(name, path, choices=export_rows(database, name, options, path))
    origin = database.origin if isinstance(database, Copy) else database.path.stat()
    choices = export_rows(database.path, database.name, options, path)
    return QueryResult(database.name, path, origin=origin, choices=choices)


def find_sqlite_file(url: str) -> File:
    """Return the file that a `sqlite:` URL names. Left to SQLAlchemy, a missing one would be created."""
    from moodline.data.connections import parse_url

    path = Path((parse_url(url, without_credentials(url)).database or "").removeprefix("file:")).expanduser()
    if not is_sqlite_file(path):
        raise MoodlineError(
            f"{without_credentials(url)} names no SQLite file; write sqlite:///relative.db or sqlite:////absolute.db."
        )
    return File(without_credentials(url), path)


def copy_file(file: File, path: Path) -> Copy:
    """Copy a file to `path`, unless another member of its archive has already been."""
    try:
        if not path.exists():
            shutil.copyfile(file.path, path)
        return replace(Copy(**vars(file)), path=path, origin=file.path.stat())
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise MoodlineError(
                f"There is no room for a copy of {file.name} in {gettempdir()}; free some, or set TMPDIR."
            ) from error
        raise MoodlineError(f"{file.name} cannot be read ({error.strerror or 'not a file'}).") from error


def copy_standard_input() -> Copy:
    origin = None
    with suppress(OSError):  # A program may have put an object in memory in its place.
        origin = os.fstat(sys.stdin.fileno())
    return Copy("standard input", Path(_spool(sys.stdin.buffer).name), origin=origin)


@cache
def copy_named_pipe(path: Path) -> Path:
    with path.open("rb") as pipe:
        return Path(_spool(pipe).name)


@cache
def _spool(stream: IO[bytes]) -> IO[bytes]:
    """Copy a pipe to a file that lasts as long as the process, because a pipe can be read only once."""
    copy = NamedTemporaryFile(prefix="moodline-")  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


def find_files(path: Path, shown: str) -> list[File]:
    """List a file, folder or glob. Errors call it `shown`, since it may be a mistyped URL with a password."""
    if path.is_dir():
        found = tables_in(path)
        problem = f"The folder {path} holds no CSV, TSV, xlsx, Parquet, JSON or text file with content."
    elif path.exists():
        return [File(str(path), path)]
    elif re.search(r"[*?[]", str(path)):
        found = sorted(Path(name) for name in glob.glob(str(path), recursive=True) if not is_hidden(name))  # noqa: PTH207
        problem = f"No file with content matches {shown}; check the pattern."
    else:
        raise MoodlineError(
            f"{shown} does not exist; name a file, a folder, a corpus ({', '.join(CORPORA)}), "
            "or a whole URL with its ://."
        )
    # A day without tweets leaves an empty file, which must not block the other days.
    files = [File(str(child), child) for child in found if child.is_file() and child.stat().st_size]
    if not files:
        raise MoodlineError(problem)
    return files


def download(url: str, folder: Path) -> list[File]:
    """Download a URL's files. The libraries' errors hold the whole URL, so only their type is passed on."""
    import fsspec

    shown = without_credentials(url)
    try:
        fsspec.get_filesystem_class(url.partition(":")[0])
    except (ImportError, ValueError) as error:
        raise MoodlineError(f"{shown} cannot be opened: {str(error).rstrip('.')}.") from None
    try:
        store, path = fsspec.core.url_to_fs(url)
        if url.lower().startswith("http") or path.startswith(("http://", "https://")):
            remotes = {path: shown}
        else:
            names = (
                filter(holds_rows, store.ls(path, detail=False)) if store.isdir(path) else store.glob(path)
            )
            remotes = {name: without_credentials(store.unstrip_protocol(name)) for name in sorted(names)}
        if not remotes:
            raise FileNotFoundError
        files: list[File] = []
        for number, (remote, name) in enumerate(remotes.items()):
            files.append(Copy(name, folder / str(number)))
            store.get_file(remote, str(files[-1].path))
    except FileNotFoundError:
        raise MoodlineError(f"{shown} was not found; check the address.") from None
    except Exception as error:  # Each of fsspec's back ends has error types of its own.
        status = getattr(error, "status", None)
        if isinstance(error, PermissionError) or status in (401, 403):
            raise MoodlineError(f"Access to {shown} was refused; check the credentials.") from None
        if isinstance(error, ValueError) and not isinstance(error, OSError):
            raise MoodlineError(
                f"{shown} is not a valid address; check it, and percent-encode any / ? # @ in a password."
            ) from None
        cause = f"status {status}" if status else type(error).__name__
        raise TransientError(
            f"{shown} could not be fetched ({cause}); check the network and try again."
        ) from None
    return files
