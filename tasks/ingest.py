"""Reads the source, setting bad lines aside."""

from pathlib import Path

from moodline.data.dataset import Dataset
from moodline.data.labelled import read_labelled
from moodline.data.writing import write_table
from moodline.settings import ReadOptions
from moodline.tasks.stage import say, stage


@stage("ingest")
def ingest(source: str | None, options: ReadOptions, quarantine: Path) -> Dataset:
    dataset = read_labelled(source, options)
    counts = dataset.counts
    say(f"Read {counts['read']:,} rows from {dataset.source}, and kept {counts['kept']:,}.")
    say("; ".join(f"{what}: {choice}" for what, choice in dataset.choices.items()))
    if counts["quarantined"]:
        write_table(dataset.quarantine.drop_columns("bad"), quarantine)
        say(f"Set {counts['quarantined']:,} aside, in {quarantine}")
    return dataset
