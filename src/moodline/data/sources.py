"""Resolves what the user names (a file, folder, glob, URL, database, corpus, DataFrame or `-`) to files."""

import hashlib
import os
import re
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from moodline.config.credentials import without_credentials
from moodline.config.databases import dialect_of, is_database, is_sqlite_file
from moodline.data.corpora import CORPORA
from moodline.data.example import EXAMPLE_SOURCE
from moodline.data.fetching import (
    Copy,
    QueryResult,
    copy_file,
    copy_named_pipe,
    copy_standard_input,
    download,
    find_files,
    find_sqlite_file,
    query_database,
)
from moodline.data.files import File, members
from moodline.data.formats import detect
from moodline.data.formats.base import Reader
from moodline.data.formats.typed import FrameFile, FrameReader, ParquetReader
from moodline.errors import MoodlineError
from moodline.settings import DEFAULT_NAME, FILE_SETTINGS, FrameLocation, ReadOptions, Settings, as_location

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | Path | DataFrame | None"
"""None is the bundled example."""

EXAMPLE = Path(__file__).with_name("example.csv")
_URL = re.compile(r"(?:[a-z]+::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_NO_OPTIONS = ReadOptions()


class Snapshot(str):
    """Private copies of a source's files. As a string, it is the source's location without credentials."""

    files: list[File]
    remove: weakref.finalize

    @cached_property
    def digests(self) -> dict[Path, str]:
        return _digests_by_path(self.files)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple]:
        return str, (str(self),)  # The copies belong to this process.


def snapshot(settings: Settings) -> Settings:
    """Fetch or copy each input once, so that every stage of a run reads the same bytes.

    The copies last until `discard` is called or the returned settings are dropped. A source of None stays
    None: the bundled example is part of the package, and cannot change.
    """
    with ExitStack() as on_error:
        taken: dict[str, Any] = {}
        for key in FILE_SETTINGS:
            if (location := getattr(settings, key)) and not isinstance(location, Snapshot):
                options = {"source": settings, "test": options_for_test_file(location, settings)}
                taken[key] = _take_snapshot(location, options.get(key, _NO_OPTIONS))
                on_error.callback(taken[key].remove)
        on_error.pop_all()
    return replace(settings, **taken)


def discard(settings: Settings) -> None:
    """Remove the copies that `snapshot` made."""
    for location in vars(settings).values():
        if isinstance(location, Snapshot):
            location.remove()


def digest(source: Source) -> str:
    """Return a SHA-256 of the content. It ignores file names, and for one file it is that file's own."""
    digests = sorted(_files_and_digests(source)[1].values())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def file_digests(source: Source) -> dict[str, str]:
    """Return each file's SHA-256 by its name, which holds no credentials."""
    files, digests = _files_and_digests(source)
    return {file.name: digests[file.path] for file in files}


@contextmanager
def resolve(source: Source, options: ReadOptions = _NO_OPTIONS) -> Iterator[list[File]]:
    """Yield the source's files in order, with archives opened. Copies last until the block ends."""
    with _queried(source, options) as files:
        yield [
            member for file in files for member in ([file] if isinstance(file, FrameFile) else members(file))
        ]


def each_file(*sources: Source) -> Iterator[File]:
    """Yield the files of several sources, fetching each source only when its turn comes."""
    for source in sources:
        with _located(source) as files:
            yield from files


def open_reader(file: File, options: ReadOptions) -> Reader:
    """Return the reader for one of the files that `resolve` gives."""
    if isinstance(file, QueryResult):
        return ParquetReader(file, file.choices)
    if isinstance(file, FrameFile):
        return detect.as_export(FrameReader(file.frame))
    return detect.open_reader(file, options)


def with_corpus_options(source: Source, options: ReadOptions) -> ReadOptions:
    """Fill in the columns and labels of a known corpus, where the user gave none."""
    corpus = CORPORA.get(source) if isinstance(source, str) else None
    return corpus.fill(options) if corpus else options


def options_for_test_file(source: Source, options: ReadOptions) -> ReadOptions:
    """Drop the query or table, unless the test file is a database too."""
    return options if is_database(as_location(source) or "") else replace(options, query=None, table=None)


def default_name(source: Source) -> str:
    """Return the default model name. The example and public corpora get their own, apart from real models."""
    if source is None:
        return "example"
    return str(source) if isinstance(source, str) and source in CORPORA else DEFAULT_NAME


def describe(source: Source) -> str:
    """Return the source as it may be shown and logged: a URL loses its user, password, query and fragment."""
    if (location := as_location(source)) is None:
        return EXAMPLE_SOURCE
    return "standard input" if source is location and location == "-" else without_credentials(location)


def is_url(location: object) -> bool:
    return bool(_URL.match(str(location)))


@contextmanager
def _queried(source: Source, options: ReadOptions) -> Iterator[list[File]]:
    """Yield the source's files, with each database replaced by its selected rows."""
    with _located(source) as files:
        databases = [file for file in files if is_sqlite_file(file.path)]
        if not files:
            with TemporaryDirectory(prefix="moodline-") as folder:
                yield [query_database(str(source), options, Path(folder, "0"))]
        elif databases:
            with TemporaryDirectory(prefix="moodline-") as folder:
                yield [
                    query_database(file, options, Path(folder, str(number))) if file in databases else file
                    for number, file in enumerate(files)
                ]
        elif (options.query or options.table) and not isinstance(source, Snapshot):
            option = "--query" if options.query else "--table"
            raise MoodlineError(
                f"{describe(source)} is not a database, so {option} does not apply; leave it out."
            )
        else:
            yield files


@contextmanager
def _located(source: Source) -> Iterator[list[File]]:
    """Yield the source's files as they are stored. A database server has none."""
    location = as_location(source)
    is_name = location is source  # A `Path` is never a corpus or standard input.
    if location is None:
        yield [File(EXAMPLE.name, EXAMPLE)]
    elif isinstance(location, Snapshot):
        yield location.files
    elif isinstance(location, FrameLocation):
        yield [FrameFile(str(location), Path(os.devnull), frame=location.frame)]
    elif is_name and location in CORPORA:
        yield CORPORA[location].files()
    elif is_name and location == "-":
        yield [copy_standard_input()]
    elif dialect := dialect_of(location):
        yield [find_sqlite_file(location)] if dialect == "sqlite" else []
    elif is_url(location):
        with TemporaryDirectory(prefix="moodline-") as folder:
            yield download(location, Path(folder))
    elif Path(location).is_fifo():
        yield [Copy(location, copy_named_pipe(Path(location).absolute()))]
    else:
        yield find_files(Path(location).expanduser(), describe(location))


def _take_snapshot(location: str, options: ReadOptions) -> Snapshot:
    taken = Snapshot(without_credentials(location))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="moodline-")))
        paths: dict[Path, Path] = {}
        taken.files = []
        for file in stack.enter_context(_queried(location, options)):
            if isinstance(file, FrameFile):
                file = replace(file, frame=file.frame.copy())
            elif not isinstance(file, Copy):
                file = copy_file(file, paths.setdefault(file.path, folder / str(len(paths))))
            taken.files.append(file)
        taken.remove = weakref.finalize(taken, stack.pop_all().close)
    return taken


def _files_and_digests(source: Source) -> tuple[list[File], dict[Path, str]]:
    with _queried(source, _NO_OPTIONS) if dialect_of(describe(source)) else _located(source) as files:
        return files, source.digests if isinstance(source, Snapshot) else _digests_by_path(files)


def _digests_by_path(files: list[File]) -> dict[Path, str]:
    return {path: file.sha256() for path, file in {file.path: file for file in files}.items()}
