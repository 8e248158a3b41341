"""Runs the expectations. A critical failure stops the run, and leaves Data Docs that show why."""

from pathlib import Path

from moodline import expectations
from moodline.data.dataset import Dataset
from moodline.data.parts import Split
from moodline.expectations import Verdict
from moodline.tasks.stage import say, stage, warn

DATA_DOCS = "data-docs"


@stage("validate rows")
def validate_rows(dataset: Dataset, suite: str | None, folder: Path) -> Verdict:
    verdict = expectations.validate_rows(dataset, suite)
    if not verdict.passed:
        expectations.write_data_docs([verdict], folder / DATA_DOCS)
    _announce(verdict)
    return verdict


@stage("validate split")
def validate_split(split: Split, of_rows: Verdict, folder: Path) -> Verdict:
    """The verdict on both the rows and the split."""
    of_split = expectations.validate_split(split)
    verdict = of_rows + of_split
    expectations.write_data_docs([verdict], folder / DATA_DOCS)
    _announce(of_split)
    say(
        f"The data met {sum(check.passed for check in verdict.checks)} of {len(verdict.checks)} expectations."
    )
    return verdict


def _announce(verdict: Verdict) -> None:
    verdict.raise_if_critical()
    for warning in verdict.warnings:
        warn(warning)
