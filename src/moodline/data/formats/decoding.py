"""Decodes a text file of any encoding into blocks of UTF-8."""

import codecs
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from encodings import utf_8, utf_8_sig
from typing import TypeVar, cast

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.files import File
from moodline.data.limits import MAX_LINE_BYTES
from moodline.errors import MoodlineError

_T = TypeVar("_T")
_PIECE_BYTES = 4096
"""Decoding in small pieces is four times as fast: one wide character widens the whole of its string."""
# The encodings that current programs write. Allowing rarer ones makes detection less accurate.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("latin-1", "gb18030", "big5"),
]

# A lone surrogate marks undecodable bytes, to tell them from U+FFFD that the file really holds.
_UNREADABLE = "\udfff"
codecs.register_error("moodline-mark", lambda error: (_UNREADABLE, cast(UnicodeDecodeError, error).end))


def read_ahead(items: Iterator[_T]) -> Iterator[_T]:
    """Yield the items, computing the next one in a background thread."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, items, None)
        while (item := pending.result()) is not None:
            pending = pool.submit(next, items, None)
            yield item


def check_encoding(encoding: str | None) -> None:
    """Raise an error unless `encoding` is None or the name of a text encoding."""
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise MoodlineError(f"--encoding {encoding} is unknown; try utf-8, utf-16 or cp1252.") from None


class TextFile:
    """A text file. Its encoding is detected from the first block that is not plain ASCII."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file = file
        self._encoding = encoding
        self._unreadable = 0
        check_encoding(encoding)
        self.head = next(self._decode(), b"")
        self.newline = b"\r" if b"\r" in self.head and b"\n" not in self.head else b"\n"

    @property
    def encoding(self) -> str:
        name = codecs.lookup(self._encoding or "utf-8").name
        return f"{name} (unreadable characters: {self._unreadable:,})" if self._unreadable else name

    def blocks(self) -> Iterator[bytes]:
        return read_ahead(self._decode())

    def line_blocks(self, newline: bytes) -> Iterator[bytes]:
        """Yield blocks of whole lines, adding a line end to the last line if it has none."""
        rest = b""
        for block in self.blocks():
            end = block.rfind(newline) + 1
            if len(rest) + (block.find(newline) if end else len(block)) > MAX_LINE_BYTES:
                raise MoodlineError(
                    f"{self.file.name} has a line of more than {MAX_LINE_BYTES // 10**6} MB; check the file."
                )
            if end:
                yield rest + memoryview(block)[:end]
                rest = b""
            rest += block[end:]
        if rest:
            yield rest + newline

    def non_blank_lines(self) -> Iterator[tuple[pa.Array, NDArray[np.int64]]]:
        """Yield batches of the lines that are not blank, with their line numbers."""
        first = 1
        for block in self.line_blocks(self.newline):
            lines = pc.split_pattern(pa.array([block], pa.string()), self.newline).values[:-1]
            filled = pc.indices_nonzero(pc.not_equal(pc.ascii_trim_whitespace(lines), ""))
            if len(filled):
                yield pc.ascii_rtrim(lines.take(filled), "\r"), filled.to_numpy().astype(np.int64) + first
            first += len(lines)

    def _decode(self) -> Iterator[bytes]:
        decoder, self._unreadable = None, 0
        for number, block in enumerate(self.file.blocks()):
            if not self._encoding and block.isascii() and b"\0" not in block:
                yield block
                continue
            self._encoding = self._encoding or self._detect(block)
            decoder = decoder or codecs.getincrementaldecoder(self._encoding)("moodline-mark")
            if number and _is_whole_utf8(block, decoder):
                yield block
                continue
            try:
                pieces = [
                    decoder.decode(block[at : at + _PIECE_BYTES]) for at in range(0, len(block), _PIECE_BYTES)
                ]
                if not number and _loses_line_ends(block, pieces):
                    raise UnicodeError
            except UnicodeError as error:
                raise MoodlineError(
                    f"{self.file.name} is not {self._encoding}; change --encoding."
                ) from error
            recoded = b"".join(map(self._encode, pieces))
            yield recoded if number else recoded.removeprefix(codecs.BOM_UTF8)
        if decoder and (cut_short := decoder.decode(b"", final=True)):
            yield self._encode(cut_short)

    def _encode(self, piece: str) -> bytes:
        if piece.isascii():
            return piece.encode()
        self._unreadable += piece.count(_UNREADABLE)
        return piece.replace(_UNREADABLE, "\ufffd").encode(errors="replace")

    def _detect(self, block: bytes) -> str:
        if _is_damaged_utf8(block):
            return "utf-8"
        found = chardet.detect(
            block,
            max_bytes=len(block),
            include_encodings=_ENCODINGS,
            prefer_superset=True,
            no_match_encoding="utf-8",
        )
        if not found["encoding"]:
            raise MoodlineError(
                f"{self.file.name} is a binary file, not a table of tweets; "
                "give CSV, TSV, xlsx, Parquet, JSON or text, or name its --encoding."
            )
        return found["encoding"]


def _is_whole_utf8(block: bytes, decoder: codecs.IncrementalDecoder) -> bool:
    """Return whether decoding would give the block back. Arrow tells ten times as quickly."""
    if not isinstance(decoder, utf_8.IncrementalDecoder | utf_8_sig.IncrementalDecoder) or any(
        decoder.getstate()
    ):
        return False
    try:
        pa.array([block]).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True


def _is_damaged_utf8(block: bytes) -> bool:
    """Return whether valid characters of several bytes outweigh the errors, which is rare in a code page.

    chardet rules UTF-8 out at the first bad byte, and its confidence does not show that it then guesses.
    """
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(block)
    errors = text.count("\ufffd") - block.count("\ufffd".encode())
    return b"\0" not in block and 0 < errors <= len(text) - len(text.encode("ascii", "ignore")) - errors


def _loses_line_ends(block: bytes, pieces: list[str]) -> bool:
    """Return whether lines of single bytes became one line, as they do without error if read as UTF-16."""
    return not any("\n" in piece for piece in pieces) and b"\0" not in block and block.count(b"\n") > 1
