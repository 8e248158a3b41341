"""Reads tweets and a labelled sample of them, and returns their shares, changes and themes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from moodline.data import sources
from moodline.data.example import EXAMPLE_WARNING
from moodline.data.keywords import polarity_of
from moodline.data.scoring import Classifier, Scored
from moodline.data.training_rows import UNKNOWN
from moodline.data.unlabelled import UnlabelledSource, read_unlabelled
from moodline.errors import MoodlineError
from moodline.models.model import ADOPTED
from moodline.registry.layout import Version
from moodline.registry.loading import LoadedModel, find_model
from moodline.registry.rows import exported_training_rows, load_training_rows
from moodline.settings.trends import MAX_SAMPLE_SIZE, TrendsSettings
from moodline.shares.changes import STEADY_WITHIN
from moodline.shares.commands import command, free_name
from moodline.shares.corrector import Corrector
from moodline.shares.counting import ShareCounter
from moodline.shares.groups import Grouping
from moodline.shares.headline import headline
from moodline.shares.labelled import read_sample
from moodline.shares.results import Shares, work_out_shares
from moodline.shares.themes import find_themes

_FIRST_SAMPLE = 300


def analyse(settings: TrendsSettings, found: LoadedModel | None = None) -> dict[str, Any]:
    """Return everything that `moodline trends --json` prints, except the report's path."""
    found, scored = found or find_model(settings.name), Scored()
    classify = found.classifier(probabilities=bool(settings.labelled))
    with counting(settings, found, classify, timed=settings.every != "all") as (source, counter):
        for rows in source.without_tables():
            scored.label(rows, counter)
    name, grouping = sources.describe(settings.source), counter.grouping
    if not scored.labelled:
        raise MoodlineError(f"{name} has no tweets with any text.")
    shares = work_out_shares(counter)
    classes = list(shares.totals[0]["shares"])
    notes = [EXAMPLE_WARNING] * found.is_example + shares.notes
    if left_out := scored.rows - scored.labelled:
        notes.append(f"Rows that are blank, only a link or malformed were left out: {left_out:,}.")
    corrector = counter.corrector if shares.corrected else None
    mistaken = corrector.mistaken_classes(len(counter.classes)) if corrector else []
    # Neutral tweets have no themes anyway.
    if names := " or ".join(classes[label] for label in mistaken if polarity_of(classes[label]) != 0):
        notes.append(f"The model is mostly wrong where it says {names}, so those guesses make no themes.")
    choices = source.choices | grouping.choices
    if not grouping.every and settings.every != "all":
        choices.setdefault("time column", "none (name one with --time)")
    return vars(shares) | {
        "source": name,
        "model": found.name,
        "version": found.version,
        "answered_by": str(found),
        "classes": classes,
        "by": grouping.by,
        "every": grouping.every,
        "time_zone": (settings.time_zone or "UTC") if grouping.every else None,
        "rows": scored.labelled,
        "headline": headline(shares, classes, grouping.every),
        "notes": notes,
        "next_step": next_step(settings, shares),
        "choices": choices,
        "themes": _themes(counter, scored.labelled, mistaken),
        "comparisons": len(shares.changes),
        "steady_within": STEADY_WITHIN,
    }


@contextmanager
def counting(
    settings: TrendsSettings, found: LoadedModel, classify: Classifier, timed: bool = False
) -> Iterator[tuple[UnlabelledSource, ShareCounter]]:
    """Open the tweets, with a counter that labels them. Labels need a `classify` with probabilities."""
    corrector = _corrector(settings, found) if settings.labelled else None
    with read_unlabelled(settings.source, settings, settings.by, found.topic_column, timed) as source:
        yield source, ShareCounter(classify, found.model.classes, Grouping(source, settings), corrector)


def next_step(settings: TrendsSettings, shares: Shares) -> str | None:
    """Return the `sample` command that would correct the shares, or settle the nearest open comparison."""
    asked = (change["more_labels"] for change in shares.changes if change["more_labels"])
    size = min(asked, default=None) if shares.corrected else _FIRST_SAMPLE
    if not size or size > MAX_SAMPLE_SIZE:
        return None
    return command(
        "sample", settings, ("-n", size), ("-o", free_name(Path("sample.xlsx"), settings.labelled))
    )


def _corrector(settings: TrendsSettings, found: LoadedModel) -> Corrector:
    if found.version is None:
        training = exported_training_rows(Path(found.name).expanduser())
        if not len(training.keys) and found.model.variant != ADOPTED:
            raise MoodlineError(
                f"{found.name} does not record its training rows, and labels that it trained on would make it"
                " look better than it is: export it again, or name a registered model."
            )
    else:
        training = load_training_rows(Version(found.name, found.version, found.run_id or ""))
    return Corrector(
        read_sample(settings.labelled, settings, found.model.classes),
        training,
        found.model.steps,
    )


def _themes(counter: ShareCounter, rows: int, mistaken: list[int]) -> list[dict[str, Any]]:
    """Find themes by each tweet's known label, or else by its predicted one unless that is `mistaken`."""
    tweets, groups = counter.tweets.rows, counter.grouping.groups
    known, predicted = tweets["known"].to_numpy(), tweets["predicted"].to_numpy()
    predicted = np.where(np.isin(predicted, mistaken), len(counter.classes), predicted)
    periods = pa.array([group.period for group in groups], pa.string()).take(tweets["group"])
    columns = {
        "text": tweets["text"],
        "label": np.where(known == UNKNOWN, predicted, known),
        "period": periods,
    }
    names = {value for group in groups for value in group.values}
    return find_themes(pa.table(columns), counter.classes, rows, names)
