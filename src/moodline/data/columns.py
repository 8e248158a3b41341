"""Chooses the text and label columns, and raises an error where the choice is ambiguous."""

import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from moodline.data import keywords
from moodline.data.formats.base import Reader
from moodline.data.keywords import canonical, is_named, is_number, is_sentiment, name_key, name_words
from moodline.data.votes import parse_nested, votes_in
from moodline.errors import MoodlineError
from moodline.output.escaping import first_few

_NOT_PROSE = re.compile(
    r"https?://\S+|[\W\d_]*|\[.*\]|\{.*\}|<a .*</a>|(?=.{,35}$).*\d:\d\d.*\d{4}.*", re.DOTALL
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    """Empty in a file without a header."""
    sample: list[str]
    offset: int = 0

    def __str__(self) -> str:
        return self.name.strip() or f"column {self.number}"

    @property
    def number(self) -> int:
        """Its number as the user sees it, from 1."""
        return self.position + self.offset + 1

    @cached_property
    def values(self) -> list[str]:
        return [value for value in map(str.strip, self.sample) if value not in ("", "[]")]

    @cached_property
    def labels(self) -> Counter[str]:
        return Counter(canonical(min(votes_in(value[:100]) or [value[:100]])) for value in self.values)

    @cached_property
    def mean_words(self) -> float:
        """The mean number of words in a cell. Dates, numbers, links and lists have none."""
        prose = (value[:500] for value in self.values if not _NOT_PROSE.fullmatch(value[:500]))
        total = sum(len(value.split()) + len(_UNSPACED_SCRIPT.findall(value)) / 2 for value in prose)
        return total / max(len(self.sample), 1)

    @property
    def is_sparse(self) -> bool:
        return len(self.values) < 0.2 * len(self.sample)

    @property
    def has_few_values(self) -> bool:
        """Whether a few short values make up at least 90% of the column."""
        common = sum(count for label, count in self.labels.most_common(30) if len(label) <= 40)
        repeats = len(self.labels) <= 0.7 * len(self.values)
        return bool(self.values) and repeats and common >= 0.9 * len(self.values)

    @property
    def has_sentiments(self) -> bool:
        return 2 * sum(n for label, n in self.labels.items() if is_sentiment(label)) > len(self.values)

    @property
    def is_nested(self) -> bool:
        return 2 * sum(parse_nested(value) is not None for value in self.values) > len(self.values)

    @property
    def has_numbers(self) -> bool:
        return 2 * sum(map(is_number, self.values)) > len(self.values)

    @property
    def could_be_text(self) -> bool:
        """Whether the values look like texts. One or two recurring words are a topic or a label."""
        if self.mean_words >= 3:
            return True
        is_other = self.has_few_values or self.is_called(keywords.METADATA_WORDS | keywords.LABEL_WORDS)
        return self.mean_words > 0 and not is_other and not self.has_sentiments

    @property
    def is_metadata(self) -> bool:
        return self.is_called(keywords.METADATA_WORDS) or self.is_like(keywords.POST_FIELD_WORDS)

    def is_called(self, words: Set[str]) -> bool:
        return not words.isdisjoint(name_words(self.name))

    def is_like(self, words: frozenset[str]) -> bool:
        return self.is_called(words) or is_named(self.name, words)

    def is_excerpt_of(self, other: "Column") -> bool:
        pairs = zip(self.sample, other.sample, strict=True)
        inside = [
            part.strip(" .…") in whole for part, whole in pairs if part.strip() and len(part) < len(whole)
        ]
        return bool(inside) and other.mean_words > self.mean_words and fmean(inside) > 0.9


class Columns:
    def __init__(self, reader: Reader, file_name: str) -> None:
        names = reader.names if reader.has_header else [""] * len(reader.names)
        self._all = [Column(n, name, reader.sample[n], reader.column_offset) for n, name in enumerate(names)]
        self._reader = reader
        self.file_name = file_name

    def named(self, name: str, option: str) -> Column:
        """Find a column by its exact name, its number from 1, or its name in another case or spacing."""
        for matches in (
            [column for column in self._all if self._reader.names[column.position] == name],
            [column for column in self._all if str(column.number) == name.strip()],
            [column for column in self._all if name_key(column.name) == name_key(name) != ""],
            self._nested_fields(name),
        ):
            if matches:
                column = self._exactly_one(matches, option)
                return self._use_as_text(column) if option == "text" else column
        raise MoodlineError(
            f"{self.file_name} has no column {name!r}; set --{option} to one of {_describe(self._all)}."
        )

    def hinted(self, name: str | None, role: str) -> Column | None:
        """Find the column that had this role in another file; return None if it is absent or unsuitable."""
        try:
            column = self.named(name, role) if name else None
        except MoodlineError:
            return None
        if column is None or not str(name).strip().isdigit():
            return column
        # A column's number may differ between files, so its content must fit too.
        fits = column.could_be_text if role == "text" else column.has_few_values or column.has_sentiments
        return column if fits else None

    def text(self, name: str | None, taken: list[Column]) -> Column:
        if name:
            return self.named(name, "text")
        return self._use_as_text(self._find_text(self._candidates("text", taken)))

    def _find_text(self, free: list[Column]) -> Column:
        if len(self._reader.candidates.get("text", self._all)) == 1:
            return self._exactly_one(free, "text")
        whole = [column for column in free if not column.is_called(keywords.EXCERPT_WORDS)]
        prose = [column for column in whole if column.could_be_text]
        most = max((column.mean_words for column in prose), default=0)
        named = [column for column in whole if is_named(column.name, keywords.TEXT_WORDS)]
        # A column called `tweet` may hold only ids, with the texts under another name.
        named = [column for column in named if most < 3 or column.mean_words >= min(most / 3, 1.5)]
        if not named:
            prose = [column for column in prose if not column.has_few_values] or prose
            return self._exactly_one([column for column in prose if column.mean_words > most / 2], "text")
        # `text` outranks `clean_text` and `user.status.text`, unless it is an excerpt of another column.
        plain = [column for column in named if name_key(column.name) in keywords.TEXT_WORDS] or named
        longer = [other for other in prose if other not in plain and plain[0].is_excerpt_of(other)]
        return self._exactly_one(plain + longer, "text")

    def label(self, taken: list[Column]) -> Column:
        if self._reader.candidates.get("label") == []:
            raise MoodlineError(
                f"{self.file_name} has no finished annotations; submit some and export it again, "
                "or name another column with --label."
            )
        are_posts = self._reader.candidates.keys() == {"text"}
        # Deep in a platform's records, `label` is the platform's own.
        free = [c for c in self._candidates("label", taken) if not (are_posts and c.name.count(".") > 1)]
        free = [column for column in free if not column.is_like(keywords.NON_LABEL_WORDS)]
        free = [column for column in free if not (column.is_sparse and column.is_called({"gold"}))]
        sentiment = [column for column in free if column.has_sentiments and not column.is_sparse]
        # A labelling tool's export may mix imported labels with the answers, and names do not say which.
        if "label" in self._reader.candidates and len(held := [c for c in free if c.has_sentiments]) > 1:
            return self._exactly_one(held, "label")
        for words in (keywords.LABEL_WORDS, keywords.POSSIBLE_LABEL_WORDS):
            if named := [column for column in free if column.is_like(words)]:
                named = [column for column in named if column.values] or named
                named = [column for column in named if column.has_few_values or column in sentiment] or named
                # `target` may be what a tweet is about, with the sentiment under another name.
                rivals = [] if any(column in sentiment for column in named) else sentiment
                return self._exactly_one(named + rivals, "label")
        if any(column.name == keywords.PREDICTED_LABEL for column in self._all):
            return self._exactly_one(sentiment, "label")
        if are_posts and not sentiment:
            raise MoodlineError(
                f"{self.file_name} holds posts without labels; label them with `moodline score`, "
                "or name the field of labels with --label."
            )
        free = [column for column in free if not column.is_metadata]
        few = [column for column in free if column.has_few_values and not column.is_sparse]
        numbered = [column for column in few if column.has_numbers and max(map(len, column.labels)) < 9]
        if "label" in self._reader.candidates:  # Any question of a labelling tool may be the one.
            return self._exactly_one(sentiment or few or free, "label")
        return self._exactly_one(
            sentiment or numbered or few or (free if len(self._all) == 2 else []), "label"
        )

    def other_than(self, taken: list[Column]) -> list[Column]:
        return [column for column in self._all if column not in taken]

    def _candidates(self, role: str, taken: list[Column]) -> list[Column]:
        names = self._reader.candidates.get(role)
        return [column for column in self.other_than(taken) if names is None or column.name in names]

    def _nested_fields(self, name: str) -> list[Column]:
        """Find a known export's field without its path: `lang` for `data.lang`, or a question by its name."""
        if not self._reader.candidates:
            return []
        questions = self._reader.candidates.get("label", [])
        found = [c for c in self._all if c.name in questions and name in c.name.split(".")]
        found = found or [column for column in self._all if column.name.endswith(f".{name}")]
        depth = min((column.name.count(".") for column in found), default=0)
        return [column for column in found if column.name.count(".") == depth]

    def _use_as_text(self, column: Column) -> Column:
        if column.is_nested:
            raise MoodlineError(
                f"The text column of {self.file_name} ({column}) holds JSON lists or objects, not texts; "
                "give a record for each tweet, or choose another column with --text."
            )
        self._reader.text_column = column.position
        return column

    def _exactly_one(self, candidates: list[Column], option: str) -> Column:
        if len(candidates) == 1:
            return candidates[0]
        if not any(column.sample for column in self._all):
            raise MoodlineError(f"{self.file_name} has no rows that fit its header; give a file with tweets.")
        if candidates:
            raise MoodlineError(
                f"Several columns of {self.file_name} could be the {option}: {_describe(candidates)}; "
                f"choose one with --{option}."
            )
        if len(self._all) == 1:
            raise MoodlineError(
                f"{self.file_name} has only one column, so no labels; "
                "add a column of labels, or give the column separator with --separator."
            )
        raise MoodlineError(
            f"No column of {self.file_name} looks like the {option}; "
            f"choose one of {_describe(self._all)} with --{option}."
        )


def _describe(columns: list[Column]) -> str:
    def show(column: Column) -> str:
        if column.name.strip():
            return f"{column.name.strip()[:60]!r} ({column.number})"
        return f"{column.number} (as in {next(iter(column.values), '')[:30]!r})"

    return first_few(list(map(show, columns)), 30)
