"""Finds the time column, and converts it to UTC timestamps.

Parsing each cell would take longer than reading the file. But a file has few distinct dates, so the clock
is masked out of each cell, and `strptime` is called once for each distinct remainder.
"""

import re
import time
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.columns import Column, Columns
from moodline.data.dates import CLOCK_MASK, YEARS, parse_date
from moodline.data.keywords import name_words
from moodline.errors import MoodlineError
from moodline.kernels.parallel import kernel
from moodline.settings import DATE_ORDERS, ReadOptions, parse_time_zone

TIME_TYPE = pa.timestamp("us", "UTC")

_CREATION_WORDS = {"created", "creation", "posted", "publish", "published", "tweeted"}
_TIME_WORDS = _CREATION_WORDS | {"at", "date", "datetime", "time", "timestamp", "datum", "fecha"}
_UNIVERSAL_WORDS = {"utc", "unix", "epoch"}
_FILLER_WORDS = _UNIVERSAL_WORDS | {"tweet", "post", "status", "of", "on", "stamp", "ms"}
_IMPORTED = re.compile(r"^(data|fields|metadata)\.")
"""Where labelling tools keep the columns that were imported into them."""

# Times are microseconds since 1970.
_SECOND, _HOUR, _DAY = 10**6, 3600 * 10**6, 86_400 * 10**6
_MISSING = np.iinfo(np.int64).min
# A number's unit is the one that puts it within `YEARS`.
_MIN_NUMERIC_TIME, _MAX_NUMERIC_TIME = (
    datetime(year, 1, 1, tzinfo=UTC).timestamp() * _SECOND for year in (YEARS.start, YEARS.stop)
)
_EPOCH_UNITS = (_SECOND, 1000, 1, 0.001)
_SPREADSHEET_DAYS_BEFORE_1970 = 25_569
# Arrow writes a large float exactly, with `e`. A spreadsheet rounds it, and writes `E`.
_NUMBER = r"^\d+([.,]\d+)?(e\+?\d\d)?$"
_COMPACT_DATE = r"^((?:19|20)\d\d)(\d\d)(\d\d)($|T|\d{6}$)"
_COMPACT_CLOCK = r"^([\d-]{10}) T?(\d\d)(\d\d)(\d\d)"
_COLON, _POINT, _COMMA, _ZERO, _NINE, _MASK = map(ord, ":.,09" + CLOCK_MASK)


class DateOrderError(MoodlineError):
    """The column's dates do not show whether the day or the month comes first."""


class _Batch(NamedTuple):
    codes: NDArray[np.int32]
    """Each cell's position in `dates` and `is_local`."""
    clocks: NDArray[np.int64]
    """Each cell's time of day; `_MISSING` if it is impossible."""
    dates: NDArray[np.int64]
    """The start of each distinct date, with a column for each of `DATE_ORDERS`."""
    is_local: NDArray[np.bool_]
    """Whether the date names no time zone."""


class TimeParser:
    """Collects batches of cells, and converts them once the whole column has settled its date order."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.zone = parse_time_zone(options.time_zone)
        self._parse_date = cache(partial(parse_date, zone=self.zone))
        self._batches: list[_Batch] = []
        self._count = 0
        self._ambiguous = [np.zeros((0, len(DATE_ORDERS)), np.int64)]
        self._days: list[set[int]] = [set() for _ in DATE_ORDERS]
        self._has_local = False
        self._order = 0

    def add(self, cells: pa.Array) -> pa.Array:
        """Add cells, and return the positions that they will have in the result of `finish`."""
        self._batches.append(self.observe(cells))
        self._count += len(cells)
        return pa.array(np.arange(self._count - len(cells), self._count))

    def observe(self, cells: pa.Array) -> _Batch:
        """Note what the cells say of the column, without keeping them. `settle` and `convert` come next."""
        batch = self._parse(cells)
        self._ambiguous.append(batch.dates[(batch.dates != batch.dates[:, :1]).any(axis=1)])
        self._has_local |= bool(batch.is_local.any())
        for days, dates in zip(self._days, batch.dates.T, strict=True):
            days.update(pc.unique(dates[dates != _MISSING] // _DAY).to_pylist())
        return batch

    @property
    def days(self) -> set[int]:
        """The distinct dates that were observed, in days since 1970. Call `settle` first."""
        return self._days[self._order]

    def convert(self, cells: pa.Array) -> tuple[NDArray[np.datetime64], NDArray[np.datetime64]]:
        """Return cells as times in UTC and in the options' zone, NaT if unreadable. Call `settle` first."""
        times = self._to_utc(self._parse(cells)).view("datetime64[us]")
        if self.zone == UTC:
            return times, times
        import pandas as pd

        return times, pd.DatetimeIndex(times, tz=UTC).tz_convert(self.zone).tz_localize(None).to_numpy()

    def readable_share(self, values: list[str]) -> float:
        """Return the share of these values that are a time in some order of dates."""
        batch = self._parse(pa.array(values, pa.string()))
        is_readable = (batch.dates != _MISSING).any(axis=1)[batch.codes] & (batch.clocks != _MISSING)
        return is_readable.sum() / max(len(values), 1)

    def finish(self) -> tuple[pa.Array, dict[str, str]]:
        """Return every time that was added, null where unreadable, and the choices that were made."""
        choices = self.settle()
        times = np.concatenate(list(map(self._to_utc, self._batches)))
        return pa.array(times, TIME_TYPE, mask=times == _MISSING), choices

    def settle(self) -> dict[str, str]:
        """Settle the order of dates from all that was observed, and return the choices that were made."""
        self._order, choices = self._settle_order()
        if not self._has_local:
            choices["time zone"] = "as each time gives it"
        elif self.options.time_zone:
            choices["time zone"] = f"{self.options.time_zone} for times that name none"
        else:
            choices["time zone"] = "UTC for times that name none (change it with --time-zone)"
        return choices

    def _parse(self, cells: pa.Array) -> _Batch:
        masked, clocks = _split_clocks(cells)
        encoded = masked.dictionary_encode()
        values, codes = pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()
        if pc.match_substring_regex(values, _COMPACT_DATE).true_count:
            cells = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), _COMPACT_DATE, r"\1-\2-\3 \4")
            return self._parse(pc.replace_substring_regex(cells, _COMPACT_CLOCK, r"\1 \2:\3:\4"))
        numbers, is_local = _parse_numbers(values)
        dates, half_days = np.repeat(numbers[:, None], len(DATE_ORDERS), axis=1), np.full(len(values), -1)
        others = np.flatnonzero(numbers == _MISSING)
        for at, value in zip(others.tolist(), values.take(others).to_pylist(), strict=True):
            days, offset, meridiem = self._parse_date(value)
            dates[at] = [_MISSING if day is None else day * _DAY - (offset or 0) * _SECOND for day in days]
            is_local[at] = offset is None and any(day is not None for day in days)
            half_days[at] = "ap".find(meridiem or "-")
        if (half_days >= 0).any():
            clocks = _to_24_hours(clocks, half_days[codes])
        return _Batch(codes, clocks, dates, is_local)

    def _settle_order(self) -> tuple[int, dict[str, str]]:
        """Choose the order that reads every date that any order reads, if it is the only one."""
        dates = np.concatenate(self._ambiguous)
        if not len(dates):
            return 0, {}
        if given := self.options.date_order:
            return DATE_ORDERS.index(given), {"date order": given}
        if any(_rules_out_year_first(dates[:, order], dates[:, -1]) for order in (0, 1)):
            dates = dates[(dates[:, :-1] != _MISSING).any(axis=1), :-1]
        fitting = np.flatnonzero((dates != _MISSING).all(axis=0)).tolist()
        if not fitting or (dates[:, fitting] != dates[:, fitting[:1]]).any():
            orders = " or ".join(DATE_ORDERS[order] for order in fitting or (0, 1))
            raise DateOrderError(f"could be {orders}: say which with --date-order")
        return fitting[0], {"date order": DATE_ORDERS[fitting[0]]}

    def _to_utc(self, batch: _Batch) -> NDArray[np.int64]:
        dates = batch.dates[batch.codes, self._order]
        times = np.where((dates == _MISSING) | (batch.clocks == _MISSING), _MISSING, dates + batch.clocks)
        if self.zone != UTC:
            import pandas as pd

            is_local = batch.is_local[batch.codes]
            local = pd.DatetimeIndex(times[is_local].view("datetime64[us]"))
            times[is_local] = local.tz_localize(self.zone, ambiguous="NaT", nonexistent="NaT").asi8
        return times


def choose_time_column(
    columns: Columns, given: Column | None, taken: list[Column], parser: TimeParser
) -> tuple[Column | None, dict[str, str]]:
    """Check the given time column, or find one by its name. Also return a remark if several could be it.

    Only a column that the user named can cause an error.
    """
    if given and (not given.values or parser.readable_share(given.values)):
        return given, {}
    if given and parser.options.time:
        raise MoodlineError(
            f"The time column of {columns.file_name} ({given}) starts with no time that can be read, such as "
            f"{given.values[0][:40]!r}; choose another with --time, or name its zone with --time-zone."
        )
    found = _find_time_columns(columns.other_than(taken), parser)
    if len(found) > 1:
        return None, {"time column": f"none (choose {' or '.join(map(str, found))} with --time)"}
    return next(iter(found), None), {}


def _find_time_columns(columns: list[Column], parser: TimeParser) -> list[Column]:
    """Return the columns that are named as a post's time and mostly hold times. `created_at` beats `date`."""
    found = [each for each in filter(_is_named_as_time, columns) if parser.readable_share(each.values) > 0.5]
    found = [each for each in found if not _IMPORTED.match(each.name)] or found
    for words in (_CREATION_WORDS, _UNIVERSAL_WORDS):
        found = [each for each in found if each.is_called(words)] or found
    return [each for each in found if each.name == "created_at"] or found


def holds_timestamps(column: Column, parser: TimeParser) -> bool:
    """Return whether a column has times that are finer than dates. Numbers do only if named as times."""
    has_clocks = any(":" in value for value in column.values)
    is_fine = has_clocks or (column.has_numbers and _is_named_as_time(column))
    return is_fine and parser.readable_share(column.values) > 0.5


def _is_named_as_time(column: Column) -> bool:
    words = set(name_words(_IMPORTED.sub("", column.name)))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _FILLER_WORDS


def _rules_out_year_first(other: NDArray[np.int64], year_first: NDArray[np.int64]) -> bool:
    """Return whether dates such as `24/02/15` are implausible with the year first, but not in another order.

    Days that are taken for years reach into the future, or scatter a few days' posts over years.
    """
    other, year_first = other[other != _MISSING], year_first[year_first != _MISSING]
    if not (len(other) and len(year_first)):
        return False
    if other.max() <= time.time() * _SECOND + _DAY < year_first.max():
        return True
    return len(np.unique(other // _DAY)) >= 3 and bool(np.ptp(year_first) > 10 * np.ptp(other))


def _parse_numbers(values: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Read epoch times and spreadsheet dates. Also return which are the latter, since they have no zone."""
    numeric = pc.if_else(pc.match_substring_regex(values, _NUMBER), values, "0")
    numbers = pc.replace_substring(numeric, ",", ".").cast(pa.float64()).to_numpy().clip(max=1e20)
    from_days = ((numbers - _SPREADSHEET_DAYS_BEFORE_1970) * 86_400).round() * _SECOND
    readings = np.array([from_days, *(numbers * unit for unit in _EPOCH_UNITS)])
    fits = (readings >= _MIN_NUMERIC_TIME) & (readings < _MAX_NUMERIC_TIME)
    times = (readings * fits).sum(axis=0).round().astype(np.int64)
    return np.where(fits.any(axis=0), times, _MISSING), fits[0]


def _to_24_hours(clocks: NDArray[np.int64], half_days: NDArray[np.int64]) -> NDArray[np.int64]:
    """Apply AM (0) and PM (1); -1 is neither."""
    is_impossible = (clocks == _MISSING) | (half_days == 0) & (clocks >= 13 * _HOUR)
    converted = np.where(half_days < 0, clocks, clocks % (12 * _HOUR) + half_days * 12 * _HOUR)
    return np.where(is_impossible, _MISSING, converted)


def _split_clocks(cells: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """Return the cells with their clocks masked, and the time of day that each clock gave."""
    _, offsets, content = cells.cast(pa.string()).buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset).copy()
    text, clocks = np.frombuffer(content or b"", np.uint8).copy(), np.zeros(len(cells), np.int64)
    _mask_clocks(bounds, text, clocks)
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(bounds), pa.py_buffer(text)), clocks


@kernel
def _mask_clocks(bounds: NDArray[np.int32], content: NDArray[np.uint8], clocks: NDArray[np.int64]) -> None:
    """Read and mask the first `H:MM`, with any seconds and their fraction, in each cell."""
    for row in range(len(clocks)):
        text, colon = content[bounds[row] : bounds[row + 1]], 0
        while colon < len(text) and text[colon] != _COLON:
            colon += 1
        start = colon - 2 if _digits(text, colon - 2, 2) >= 0 else colon - 1
        hours, minutes = _digits(text, start, colon - start), _digits(text, colon + 1, 2)
        if hours < 0 or minutes < 0:
            continue
        end, seconds, fraction, place = colon + 3, 0, 0, _SECOND
        if _digits(text, end + 1, 2) >= 0 and text[end] == _COLON:
            seconds, end = _digits(text, end + 1, 2), end + 3
            if _digits(text, end + 1, 1) >= 0 and (text[end] == _POINT or text[end] == _COMMA):
                end += 1
                while _digits(text, end, 1) >= 0:
                    place //= 10
                    fraction, end = fraction + place * _digits(text, end, 1), end + 1
        is_possible = hours < 24 and minutes < 60 and seconds <= 60 and _digits(text, end, 1) < 0
        clocks[row] = (
            hours * _HOUR + (minutes * 60 + seconds) * _SECOND + fraction if is_possible else _MISSING
        )
        for at in range(start, end):
            text[at] = _MASK


@kernel
def _digits(text: NDArray[np.uint8], start: int, count: int) -> int:
    """Return the number that these characters spell, or -1 if they are not all digits."""
    number = 0
    for at in range(start, start + count):
        if not (0 <= at < len(text) and _ZERO <= text[at] <= _NINE):
            return -1
        number = 10 * number + text[at] - _ZERO
    return number
