"""The settings of a run. The CLI, `moodline.toml` and Prefect's parameter form all fill these."""

from dataclasses import dataclass, field
from typing import Any, Literal

from moodline.errors import MoodlineError

Metric = Literal["accuracy", "macro_f1", "macro_recall"]
DEFAULT_NAME = "tweet-sentiment"
FILE_SETTINGS = ("source", "test", "corrections", "suite", "cases")


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Whatever is left out is found from the file, where that is unambiguous."""

    text: str | None = _option(None, "The column of texts: its name, or its number from 1.")
    label: str | None = _option(None, "The column of labels: its name, or its number from 1.")
    topic: str | None = _option(None, "The column of topics: its name, or its number from 1.")
    labels: str | None = _option(None, "Rename or merge classes, as in 0=negative,4=positive.")
    drop_labels: tuple[str, ...] = _option((), "Classes to leave out, as in irrelevant,spam.")
    encoding: str | None = _option(None, "The file's encoding, as in cp1252.")
    separator: str | None = _option(None, "What stands between the columns.")
    sheet: str | None = _option(None, "The sheet of a workbook: its name, or its number from 1.")


@dataclass(frozen=True, kw_only=True)
class Settings(ReadOptions):
    """Everything that decides what a training run does."""

    source: str | None = _option(None, "A file, folder, glob, URL, or sentiment140 or twitter-samples.")
    name: str | None = _option(None, f"The registered model. Your own files default to {DEFAULT_NAME}.")
    sample: int | Literal["all"] = _option(400_000, "How many distinct rows to use, or all.")
    test_share: float = _option(0.2, "The share of rows held out for testing.")
    test: str | None = _option(None, "A fixed test file, used whole, instead of a share.")
    variants: tuple[str, ...] = _option((), "The variants to train, as in fast,nbsvm; by default all.")
    metric: Metric = _option("macro_f1", "What chooses the winner and decides promotion.")
    tune: bool | None = _option(None, "Search the grid over C. By default, only on small data.")
    steps_on: tuple[str, ...] = _option((), "Preprocessing steps to switch on, as in stem,negation.")
    steps_off: tuple[str, ...] = _option((), "Preprocessing steps to switch off, as in urls,hashtags.")
    encoder: str | None = _option(None, "The Hugging Face encoder to fine-tune: a name or a folder.")
    corrections: str | None = _option(
        None, "A reviewed file of suspect rows, whose labels overrule the source's."
    )
    suite: str | None = _option(None, "Your own Great Expectations suite, a JSON file.")
    cases: str | None = _option(None, "A file of texts and labels that a challenger must get right.")
    seed: int = _option(0, "Seeds the sample and the solvers. It never moves a text across the split.")
    force: bool = _option(False, "Train even though the data and settings have not changed.")
    dask: str | None = _option(None, "The address of a Dask scheduler to spread the work over.")

    def __post_init__(self) -> None:
        if not 0 < self.test_share < 1:
            raise MoodlineError(
                f"The test share must lie between 0 and 1, as 0.2 does, not {self.test_share}."
            )
        if self.sample != "all" and self.sample < 1:
            raise MoodlineError(f"The sample must be a positive number of rows, or all, not {self.sample}.")
        if self.seed < 0:
            raise MoodlineError(f"The seed must be 0 or more, not {self.seed}.")
