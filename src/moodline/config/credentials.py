"""Keeps the passwords and tokens of addresses out of whatever is shown or stored."""

import os
import re
from dataclasses import replace
from typing import Any

from moodline.errors import MoodlineError
from moodline.settings import FILE_SETTINGS, Settings

_PREFIX = "MOODLINE_"

_HOST = r"(?:[\w-]+(?:\.[\w-]+)+|localhost|\[[\w:.]+\])(?::\d+)?(?:/|$)"
_NAME = r"[^\s/\\:@]++"
_START = r"""(?:(?<![^\s'"])|(?<=[^/]/)|(?<=\w//)|(?<=^/)|(?<=^//))"""
"""The start of a word, or of a path's part: a location that is taken for a path gets a folder before it."""
_DATABASE = rf"{_START} (?:jdbc:)? (?:postgres|mysql|mariadb|mssql|oracle)[\w+]*+"
_SCHEME_END = rf"""
    # In these schemes, what comes before an @ or after a colon is a path, a container or a repository.
    (?<!file)(?<!local)(?<!abfs)(?<!abfss)(?<!github)(?<!oci)
    (?: :// | (?<=http):/ | (?<=https):/ | (?<=\w\w):/(?={_NAME}:) ) (?![^/@:]*::[\w+]+://) (?!arn:aws)
    # An address with a mistyped :// is known by its database's name.
    | {_DATABASE} [:;/\\]++ (?={_NAME}[:@])(?!\d+:)
"""
_FLAGS = re.IGNORECASE | re.VERBOSE | re.DOTALL
_USER = re.compile(
    rf"""
    (?:
        (?:{_SCHEME_END}) (?!{_HOST}) (?=[^/?\#]*[:@])
        # Without a scheme, `name:...@` is a user too, unless it is a time of day or a file's name.
        | {_START} (?![\dT_-]*:\d\d) (?={_NAME}:[^\s/\\:])
          (?![^/]*@[^/@]*\.(?:[ct]sv|jsonl?|txt|xlsx|parquet|gz|zip)$)
          (?: (?<![^/]) | (?=\S*@) )
    )
    # A password may hold any character, so it ends at the first @ before a host, or else at the last one.
    ( .*?@(?={_HOST}) | .*@ )
    """,
    _FLAGS,
)
# Where the @ or the host was left out, the password stands in the port's place, and may hold any character.
_PORT = r""":\d{1,5}(?=[/?,]|[.:;)\]'"]*(?:\s|$))"""
_AFTER_HOST = (
    rf"(?: {_DATABASE}://(?:[^\s:\[]|\[[\w:.]+\]|{_PORT})*+ | (?:{_SCHEME_END})(?:[^\s/:\[]|{_PORT})*+ )"
)
_NO_PORT_IN_URL = re.compile(rf"{_AFTER_HOST} (:.+)", _FLAGS)
_NO_PORT_IN_SENTENCE = re.compile(rf"{_AFTER_HOST} (:\S+)", _FLAGS)
# As in libpq's and ODBC's strings. The value may hold spaces, so it runs to the next keyword.
_PASSWORD_KEYWORD = re.compile(
    r"""( (?: ^ | [\s;,?&'"] | /(?=password\s*=.*\s\w+\s*=) ) \w*(?:password|passwd|pwd) \s*=\s*
    (?:'(?:\\.|[^'\\])*')? \S* .*? ) (?=\s\w+\s*=|$)""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_STARTS_AS_URL = re.compile(r"\s*(?:[\w+.:-]+:/|\w+//)")
# Outside HTTP, ? and # are ordinary in globs and file names, so only a `key=` marks a query.
_QUERY_OF_URL = re.compile(r"(?:https?:/[^?#]*|://.*?(?=[?#][^/]*=))([?#].*)", re.IGNORECASE | re.DOTALL)
_QUERY_IN_SENTENCE = re.compile(
    r"(?:(?:https?:/|url: /)[^\s?#]*|://\S*?(?=[?#][^\s/]*=))([?#]\S*)", re.IGNORECASE
)


def without_credentials(text: str) -> str:
    """Remove the user, password, query and fragment of every URL in the text, and any `password=`.

    A text that starts with a URL is taken as one URL, spaces included. Where a URL can be read in two
    ways, whatever is secret in either is removed.

    >>> without_credentials("https://me:pass word@example.com/a.csv#token=1")
    'https://example.com/a.csv'
    """
    is_url = _STARTS_AS_URL.match(text)
    text = _without(text, _USER, _PASSWORD_KEYWORD, _QUERY_OF_URL if is_url else _QUERY_IN_SENTENCE)
    return _without(text, _NO_PORT_IN_URL if is_url else _NO_PORT_IN_SENTENCE)


def _without(text: str, *parts: re.Pattern[str]) -> str:
    secret = {at for part in parts for found in part.finditer(text) for at in range(*found.span(1))}
    return "".join(character for at, character in enumerate(text) if at not in secret)


def secret_locations(settings: Settings) -> dict[str, str]:
    """Map each setting that may hold a password to the variable that can replace it."""
    locations = {key: getattr(settings, key) or "" for key in FILE_SETTINGS}
    return {key: _PREFIX + key.upper() for key, url in locations.items() if url != without_credentials(url)}


def hide_credentials(settings: Settings) -> Settings:
    """Move URLs with credentials into variables, because Prefect records a flow's parameters."""
    placeholders: dict[str, Any] = {}
    for key, variable in secret_locations(settings).items():
        os.environ[variable], placeholders[key] = getattr(settings, key), f"${variable}"
    return replace(settings, **placeholders)


def reveal_credentials(settings: Settings) -> Settings:
    """Replace each `$MOODLINE_...` with that variable's value."""
    values: dict[str, Any] = {}
    for key in FILE_SETTINGS:
        if (location := getattr(settings, key) or "").startswith(f"${_PREFIX}"):
            values[key] = os.environ.get(location[1:])
            if not values[key]:
                raise MoodlineError(f"The variable {location[1:]} is not set where this run takes place.")
    return replace(settings, **values)
