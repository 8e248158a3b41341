"""Choosing the reader for a file, by its content."""

from moodline.data.files import File
from moodline.data.formats.base import Reader
from moodline.data.formats.decoding import Text
from moodline.data.formats.delimited import DelimitedReader
from moodline.settings import ReadOptions


def open_reader(file: File, options: ReadOptions) -> Reader:
    return DelimitedReader(Text(file, options.encoding), options)
