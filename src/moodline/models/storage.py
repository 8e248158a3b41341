"""A model on disk: `model.json` and the plain arrays of `arrays.npz`. Nothing is pickled."""

import io
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.encoder.scoring import Encoder
from moodline.errors import MoodlineError
from moodline.features.lexicon import Lexicon
from moodline.features.ngrams import Ngrams
from moodline.features.vocabulary import Vocabulary
from moodline.features.words import Rewriter, Words
from moodline.models.predictor import NgramWeights, Predictor

FORMAT_VERSION = 1
"""Covers the files, the tokeniser and the hashing of n-grams: whatever a stored model's answers depend on."""
STORED_FLOAT = np.float16
FACTS, ARRAYS = "model.json", "arrays.npz"
_LONG_GAP = 255


def write(folder: Path, facts: dict[str, Any], predictor: Predictor, encoder: Encoder | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / ARRAYS, allow_pickle=False, **_arrays(predictor, encoder))
    ngrams = predictor.ngrams and vars(predictor.ngrams.vocabulary.ngrams)
    facts = {"format_version": FORMAT_VERSION, **facts, "ngrams": ngrams}
    facts["checksum"] = _checksum(facts, (folder / ARRAYS).read_bytes())
    (folder / FACTS).write_text(json.dumps(facts, indent=2), encoding="utf-8")


def read(folder: Path) -> tuple[dict[str, Any], Predictor, Encoder | None]:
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
        return facts, _predictor(facts, arrays), Encoder.among(arrays)


def size_of(predictor: Predictor, encoder: Encoder | None) -> int:
    """The bytes that `write` would take, to within the few of its headers."""
    return sum(array.nbytes for array in _arrays(predictor, encoder, sizes_only=True).values())


def _checksum(facts: dict[str, Any], content: bytes) -> int:
    return zlib.crc32(content, zlib.crc32(json.dumps(facts, sort_keys=True).encode()))


def _arrays(predictor: Predictor, encoder: Encoder | None, sizes_only: bool = False) -> dict[str, NDArray]:
    arrays = {
        "bias": predictor.bias,
        "lexicon_words": predictor.lexicon.words.hashes,
        "lexicon_values": predictor.lexicon.values,
    }
    if ngrams := predictor.ngrams:
        arrays |= {
            "rewritten_words": ngrams.rewriter.words.hashes,
            "replacements": ngrams.rewriter.replacements,
            "bucket_gaps": _gaps(ngrams.vocabulary.buckets),
            "table": np.empty_like(ngrams.table, STORED_FLOAT)
            if sizes_only
            else ngrams.table.astype(STORED_FLOAT),
        }
    return arrays | encoder.arrays if encoder else arrays


def _predictor(facts: dict[str, Any], arrays: Any) -> Predictor:
    lexicon, weights = Lexicon(Words(arrays["lexicon_words"]), arrays["lexicon_values"]), None
    if facts["ngrams"]:
        ngrams = Ngrams(**facts["ngrams"] | {"letters": tuple(facts["ngrams"]["letters"])})
        rewriter = Rewriter(
            Words(arrays["rewritten_words"]), arrays["replacements"], facts["steps"]["negation"]
        )
        gaps = arrays["bucket_gaps"]
        buckets = gaps.cumsum(dtype=np.uint32)[gaps != _LONG_GAP]
        weights = NgramWeights(rewriter, Vocabulary(ngrams, buckets), arrays["table"].astype(np.float32))
    return Predictor(arrays["bias"], lexicon, weights)


def _gaps(buckets: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Rising numbers at about a byte each: the steps between them, where 255 is a step that goes on."""
    long_steps, rest = np.divmod(np.diff(buckets, prepend=np.uint32(0)), np.uint32(_LONG_GAP))
    gaps = np.full(len(buckets) + int(long_steps.sum()), _LONG_GAP, np.uint8)
    gaps[(long_steps + 1).cumsum(dtype=np.int64) - 1] = rest
    return gaps
