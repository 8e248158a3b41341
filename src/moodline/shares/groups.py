"""Sorts rows into groups: one for each period and each combination of values in the `by` columns."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from moodline.data.columns import Columns
from moodline.data.sources import open_reader
from moodline.data.times import DateOrderError, TimeParser
from moodline.data.unlabelled import UnlabelledBatch, UnlabelledSource
from moodline.errors import MoodlineError
from moodline.output.changes import group_name
from moodline.settings.trends import Period, TrendsSettings

_MAX_DEFAULT_PERIODS = 45
_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M"}
_A_MONDAY = np.datetime64("1970-01-05")


class Group(NamedTuple):
    values: tuple[str, ...]
    """Empty for all the tweets of a period."""
    period: str | None
    """Its start in ISO form. None for all periods, and for rows without a time."""

    @property
    def name(self) -> str:
        return group_name(self.values)

    @property
    def sort_key(self) -> tuple[tuple[str, ...], float]:
        return self.values, datetime.fromisoformat(self.period).timestamp() if self.period else -np.inf


class Grouping:
    """Numbers the groups in the order in which they are met. It reads the time column once to begin with."""

    def __init__(self, source: UnlabelledSource, settings: TrendsSettings) -> None:
        self.by = _column_names(source, settings)
        self.choices: dict[str, str] = {}
        self._times = TimeParser(settings)
        self._numbers: dict[tuple, int] = {}
        self.every = None if settings.every == "all" else self._choose_period(source, settings)

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def groups(self) -> list[Group]:
        starts = {start: self._in_iso_form(start) for start in {key[-1] for key in self._numbers}}
        return [Group(key[:-1], starts[key[-1]]) for key in self._numbers]

    def describe(self, group: Group) -> dict[str, Any]:
        return {"by": dict(zip(self.by, group.values, strict=False)), "period": group.period}

    def number(self, rows: UnlabelledBatch) -> NDArray[np.intp]:
        """Return each row's group."""
        columns = [*rows.groups, self._period_starts(rows)]
        codes = np.zeros(len(rows.texts), np.int64)
        for column in columns:
            combined = codes * len(codes) + _encoded(column)
            codes = _encoded(pa.array(combined)).astype(np.int64)
        one_of_each = np.zeros(codes.max(initial=-1) + 1, np.intp)
        one_of_each[codes] = np.arange(len(codes))
        keys = zip(*(column.take(one_of_each).to_pylist() for column in columns), strict=True)
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.intp)[codes]

    def _choose_period(self, source: UnlabelledSource, settings: TrendsSettings) -> Period | None:
        for cells in source.time_cells():
            self._times.observe(cells)
        try:
            choices = self._times.settle()
        except DateOrderError as error:
            raise MoodlineError(f"The dates {error}.") from None
        if not (days := self._times.days):
            if settings.every:
                raise MoodlineError(f"--every {settings.every} needs times: name their column with --time.")
            return None
        self.choices = choices | {"periods": f"in {settings.time_zone or 'UTC (change it with --time-zone)'}"}
        # A few stray dates must not set the period for all the others.
        first, last = np.quantile(list(days), [0.05, 0.95], method="nearest")
        limits: dict[Period, int] = {"hour": 1, "day": _MAX_DEFAULT_PERIODS, "week": 7 * _MAX_DEFAULT_PERIODS}
        return settings.every or next(
            (each for each, limit in limits.items() if last - first < limit), "month"
        )

    def _period_starts(self, rows: UnlabelledBatch) -> pa.Array:
        """Return the start of each row's period, in seconds: an hour's in UTC, any other's locally."""
        if not self.every or rows.times is None:
            return pa.nulls(len(rows.texts), pa.int64())
        utc, local = self._times.convert(rows.times)
        starts = local.astype(f"datetime64[{_UNITS[self.every]}]")
        if self.every == "hour":  # The local clock shows one hour twice when it goes back.
            starts = utc - (local - starts)
        elif self.every == "week":
            starts -= (starts - _A_MONDAY) % np.timedelta64(7, "D")
        return pa.array(starts.astype("datetime64[s]").view(np.int64), mask=np.isnat(starts))

    def _in_iso_form(self, start: int | None) -> str | None:
        if start is None:
            return None
        if self.every == "hour":
            return datetime.fromtimestamp(start, self._times.zone).isoformat()
        local: datetime = np.datetime64(start, "s").item()
        return local.replace(tzinfo=self._times.zone).isoformat()


def _column_names(source: UnlabelledSource, settings: TrendsSettings) -> list[str]:
    """Return the names of the `by` columns, with its heading for one that was given by number."""
    names, file = list(source.by), source.files[0]
    for at, name in enumerate(source.by):
        if name.isdigit():
            column = Columns(open_reader(file, settings), file.name).named(name, "by")
            names[at] = (
                f"column {column.number}" if str(column) in names[:at] + names[at + 1 :] else str(column)
            )
    return names


def _encoded(column: pa.Array) -> NDArray[np.int32]:
    return column.dictionary_encode(null_encoding="encode").indices.to_numpy()
