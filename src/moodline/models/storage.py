"""A model on disk: `model.json` and the plain arrays of `arrays.npz`. Nothing is pickled."""

import io
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError

FORMAT_VERSION = 1
"""Covers the files, the tokeniser and the hashing of n-grams: whatever a stored model's answers depend on."""
FACTS, ARRAYS = "model.json", "arrays.npz"


def write(folder: Path, facts: dict[str, Any], arrays: dict[str, NDArray]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    facts = {"format_version": FORMAT_VERSION, **facts}
    facts["checksum"] = _checksum(facts, (folder / ARRAYS).read_bytes())
    (folder / FACTS).write_text(json.dumps(facts, indent=2), encoding="utf-8")


def read(folder: Path) -> tuple[dict[str, Any], dict[str, NDArray]]:
    if not (folder / FACTS).is_file():
        raise MoodlineError(f"{folder} holds no moodline model: it has no {FACTS}.")
    damaged = MoodlineError(
        f"The model in {folder} is damaged: restore it from a copy, or use another version."
    )
    try:
        facts = json.loads((folder / FACTS).read_bytes())
        is_newer = facts["format_version"] > FORMAT_VERSION
        content = b"" if is_newer else (folder / ARRAYS).read_bytes()
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise damaged from error
    if is_newer:
        raise MoodlineError(
            f"The model in {folder} has format version {facts['format_version']}, newer than this "
            f"moodline's {FORMAT_VERSION}: upgrade moodline."
        )
    if facts.pop("checksum", None) != _checksum(facts, content):
        raise damaged
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return facts, dict(arrays)


def _checksum(facts: dict[str, Any], content: bytes) -> int:
    return zlib.crc32(content, zlib.crc32(json.dumps(facts, sort_keys=True).encode()))
