"""Refuses a file whose texts are mostly pieces of JSON or markup, which a model would label regardless."""

import re
from collections import Counter

from moodline.data.columns import Column, Columns
from moodline.data.formats.base import Reader
from moodline.errors import MoodlineError
from moodline.text.markup import has_html

_MAX_LENGTH_EXAMINED = 2_000
_JSON = re.compile(
    r"""[\[\]{},;\s]*[\[\]{}][,;\s]*$                        # Only brackets.
    | [\[{\s]* (["'])[^"'\n]{1,80}\1 \s*: \s*(?:["'\[{\d-]|true|false|null|True|False|None|$)
    # A CSV reader strips the quotes of a key that starts its line.
    | [a-z_$@][\w.-]*"? \s*: \s*(?:".*"|[\[\]{}]+|-?[\d.]+|true|false|null),?$
    | \[+\s* (?:["'].*["']|\{.*\}) \s*\]+,?$                 # A list of strings or objects.
    | data:\ (?:\{".*|\d+$) | event:\ [a-z._]+$              # Server-sent events.
    """,
    re.VERBOSE | re.DOTALL,
)
# An element's name is never a pair of hexadecimal digits, which is how R writes a byte.
_TAG = r"<(?![0-9a-f]{2}>)[/!?]?[A-Za-z][\w:.-]*+(?:[\s/][^<>]*+)?>"
_ONLY_TAGS = re.compile(rf"(?:{_TAG}\s*+)++")
_ELEMENT = re.compile(rf"{_TAG}.*</[\w:.-]+>", re.DOTALL)


class FragmentsError(MoodlineError):
    """The texts are mostly pieces of JSON or markup."""


def choose_text_column(reader: Reader, file_name: str, name: str | None, taken: list[Column]) -> Column:
    """Return the column of texts, and raise if it holds fragments."""
    try:
        column = Columns(reader, file_name).text(name, taken)
    except MoodlineError:
        if not name:  # Fragments that were cut at their commas have no column of texts.
            rows = [",".join(cells).strip(",") for cells in zip(*reader.sample, strict=True)]
            _refuse_fragments(Column(0, "", rows), file_name)
        raise
    _refuse_fragments(column, file_name)
    return column


def _refuse_fragments(column: Column, file_name: str) -> None:
    """Raise if over half of the column's sample is JSON, or markup that is not the HTML of a post."""
    kinds = [_kind(value) for value in column.values]
    for kind, count in Counter(filter(None, kinds)).items():
        if 2 * count > len(kinds):
            example = max((value for value, own in zip(column.values, kinds, strict=True) if own), key=len)
            raise FragmentsError(
                f"The texts of {file_name} look like pieces of {kind}, as in {example[:40]!r}; "
                "save the tweets as a table or as valid JSON, or name their column with --text."
            )


def _kind(text: str) -> str | None:
    if len(text) > _MAX_LENGTH_EXAMINED:
        text = text[: _MAX_LENGTH_EXAMINED // 2] + text[-_MAX_LENGTH_EXAMINED // 2 :]
    if _JSON.match(text):
        return "JSON"
    if _ONLY_TAGS.fullmatch(text) or (_ELEMENT.fullmatch(text) and not has_html(text)):
        return "HTML or XML"
    return None
