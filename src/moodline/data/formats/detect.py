"""Chooses the reader for a file from its content."""

import re
import tarfile
from itertools import islice

from moodline.data.files import ARCHIVE_START, File
from moodline.data.formats import fasttext
from moodline.data.formats.annotations import AnnotationReader
from moodline.data.formats.archive import Archive
from moodline.data.formats.base import Reader
from moodline.data.formats.decoding import TextFile
from moodline.data.formats.delimited import DelimitedReader
from moodline.data.formats.fields import objects_in
from moodline.data.formats.flattened import with_whole_texts
from moodline.data.formats.objects import JsonLinesReader, JsonReader, parse_line
from moodline.data.formats.shapes import TOOLS
from moodline.data.formats.typed import ParquetReader
from moodline.data.formats.workbook import open_workbook
from moodline.data.limits import MAX_LINE_BYTES
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_EXTENSIONS = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(rb'(\[\s*){0,2}\{\s*"[^"\n]*"\s*:|\[\s*"[^\n]*?"\s*[,\]]')
_WEB_PAGE = re.compile(rb"<(!doctype html|html|\?xml)", re.IGNORECASE)


def open_reader(file: File, options: ReadOptions) -> Reader:
    return as_export(_open_format(file, options))


def as_export(reader: Reader) -> Reader:
    """Wrap the reader if its columns are those of a labelling tool, or of flattened posts."""
    tool = next((tool for tool in TOOLS if tool.fits(reader.names)), None)
    return AnnotationReader(reader, tool) if tool else with_whole_texts(reader)


def _open_format(file: File, options: ReadOptions) -> Reader:
    file.refuse_if_bomb()
    head = file.head(tarfile.BLOCKSIZE)
    if head.startswith(b"PAR1"):
        return ParquetReader(file)
    if head.startswith(_WORKBOOK_MAGIC):
        return open_workbook(file, options)
    if _is_tar(head):
        raise MoodlineError(f"{file.name} is a binary file (a tar archive), not a table; unpack it first.")
    text = TextFile(file, options.encoding)
    if options.separator:
        return DelimitedReader(text, options)
    if ARCHIVE_START.match(text.head):
        return JsonReader(text, Archive(text))
    start = text.head.lstrip()
    lines = _first_lines(text)
    if _are_json_lines(lines, file.extension):
        return JsonLinesReader(text)
    if _JSON_START.match(start) or (start and file.extension in _JSON_EXTENSIONS):
        return JsonReader(text)
    if sum(bool(fasttext.LABEL.search(line[:10_000])) for line in lines) > len(lines) / 2:
        return fasttext.FastTextReader(text)
    if _WEB_PAGE.match(start):
        raise MoodlineError(
            f"{file.name} is a web page or XML, not a table; give the raw file, such as a CSV."
        )
    return DelimitedReader(text, options)


def _is_tar(head: bytes) -> bool:
    """Check the first header's checksum, because the old V7 format has no magic number."""
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


def _first_lines(text: TextFile) -> list[str]:
    """Return up to 50 lines. One page of an API's JSON may be longer than the first block."""
    head = text.head
    if head.lstrip().startswith((b"{", b"[")):
        blocks = islice(text.blocks(), 1, None)
        while head.count(text.newline) < 2 and len(head) <= MAX_LINE_BYTES and (block := next(blocks, b"")):
            head += block
    return [line.decode() for line in head.lstrip().split(text.newline, 50)[:50] if line.strip()]


def _are_json_lines(lines: list[str], extension: str) -> bool:
    """Return whether the file is JSON Lines. A single line is read as one value, which may hold many."""
    if len(lines) < 2:
        return False
    values = list(map(parse_line, lines))
    if lines[0].startswith("[") and not isinstance(values[0], list):
        return False
    records = sum(bool(isinstance(value, dict) or objects_in(value)) for value in values)
    return records >= (1 if extension in (".jsonl", ".ndjson") else len(lines) / 2)
