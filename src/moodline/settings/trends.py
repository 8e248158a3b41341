"""The settings of a trend report."""

from dataclasses import dataclass
from typing import Literal, get_args

from moodline.errors import MoodlineError
from moodline.settings import ReadOptions, as_location, option

Period = Literal["hour", "day", "week", "month", "all"]
MAX_SAMPLE_SIZE = 100_000


@dataclass(frozen=True, kw_only=True)
class _Tweets:
    source: str = option("scored", "The tweets: a file, folder, glob, URL or database.")
    labelled: tuple[str, ...] = option((), "Files or folders with labels for a random sample of them.")
    by: tuple[str, ...] = option((), "Columns whose values make the groups, such as airline.")
    every: Period | None = option(None, "The period; all makes one. By default it suits the span of time.")
    name: str | None = option(None, "NAME or NAME@VERSION; else tweet-sentiment, or the last one promoted.")


@dataclass(frozen=True, kw_only=True)
class TrendsSettings(ReadOptions, _Tweets):
    """Each field is the option of `moodline trends` with that name. DataFrames may stand for files."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "source", as_location(self.source))
        labelled = self.labelled if isinstance(self.labelled, list | tuple) else [self.labelled]
        object.__setattr__(self, "labelled", tuple(as_location(each, "labelled") for each in labelled))
        by = [self.by] if isinstance(self.by, str) else self.by
        object.__setattr__(self, "by", tuple(dict.fromkeys(map(str, by))))
        if self.every not in (None, *get_args(Period)):
            raise MoodlineError(
                f"There is no period {self.every!r}: choose from {', '.join(get_args(Period))}."
            )
