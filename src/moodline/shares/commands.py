"""Writes the `sample` and `trends` commands to run next, and numbers the files of samples."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import fields
from itertools import chain, count
from pathlib import Path

from moodline.data.sources import describe
from moodline.settings import FrameLocation, ReadOptions
from moodline.settings.trends import TrendsSettings

_NUMBERED = re.compile(r"(.*?)[-_ ]?\d*((?:\.[a-z]+)*)", re.IGNORECASE | re.DOTALL)


def command(name: str, settings: TrendsSettings, *options: tuple[str, object]) -> str:
    """Return a command with these options, and then those of the settings. An option of None is left out."""
    names = [field.name for field in fields(ReadOptions) if field.name != "topic"] + ["every", "name"]
    given = [
        *options,
        *(("--by", column) for column in settings.by),
        *((f"--{each.replace('_', '-')}", getattr(settings, each) or None) for each in names),
        *(("--labelled", _as_argument(each, "LABELLED.csv")) for each in dict.fromkeys(settings.labelled)),
    ]
    words = ["moodline", name, _as_argument(settings.source, "TWEETS.csv")]
    for option, value in given:
        if value is not None:
            words += [option, ",".join(value) if isinstance(value, tuple) else str(value)]
    return shlex.join(words)


def free_name(path: Path, labelled: Sequence[str]) -> Path:
    """Number a path until it replaces no file, where it is or once it is moved beside the labelled ones."""
    stem, suffix = _stem_and_suffix(path.name)
    others = [Path(each).expanduser() for each in labelled]
    folders = [path.parent, *others, *(other.parent for other in others)]
    names = chain([path.name], (f"{stem}-{number}{suffix}" for number in count(2)))
    return path.with_name(
        next(name for name in names if not any(os.path.lexists(folder / name) for folder in folders))
    )


def namesakes(path: Path) -> list[str]:
    """Return the files beside this one whose names differ only in a number."""
    beside = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return [str(each) for each in beside if _stem_and_suffix(each.name) == _stem_and_suffix(path.name)]


def _stem_and_suffix(name: str) -> tuple[str, ...]:
    """Split `sample-2.xlsx` into `sample` and `.xlsx`."""
    match = _NUMBERED.fullmatch(name)
    return match.groups() if match else (name, "")


def _as_argument(location: str, placeholder: str) -> str:
    return placeholder if isinstance(location, FrameLocation) or location == "-" else describe(location)
