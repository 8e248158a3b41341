"""Puts a trend report's answer into a sentence or two."""

from collections.abc import Sequence

from moodline.data.keywords import polarity_of
from moodline.output.changes import describe_change
from moodline.output.percentages import whole_percent
from moodline.shares.changes import CHANGED, STEADY, STEADY_WITHIN
from moodline.shares.results import Record, Shares


def headline(shares: Shares, classes: Sequence[str], every: str | None) -> str:
    """Give the share of the class that matters most, and the clearest change in it."""
    overall = shares.totals[0]
    # People mostly ask how negative the tweets are.
    negative = [label for label in classes if polarity_of(label) == -1]
    label = max(negative or classes, key=lambda label: overall["shares"][label]["estimate"])
    tweets = f"the {overall['rows']:,} tweets"
    share = {key: whole_percent(value or 0) for key, value in overall["shares"][label].items()}
    others = (each for each in negative if each != label)
    also = "".join(
        f", and another {whole_percent(overall['shares'][each]['estimate'])} {each}" for each in others
    )
    if not shares.corrected:
        return f"The model calls {share['estimate']} of {tweets} {label}{also}. That count is uncorrected."
    interval = f"95% interval {share['low']} to {share['high']}"
    level = f"{share['estimate']} of {tweets} are {label} ({interval}){also}."
    return f"{level} {_verdict(shares.changes, label, every)}".strip()


def _verdict(changes: Sequence[Record], label: str, every: str | None) -> str:
    over_time = [change for change in changes if change["kind"] == "period"]
    if not (compared := over_time or changes):
        return ""
    if real := [change for change in compared if change["verdict"] == CHANGED]:
        clearest = max(
            real, key=lambda c: (c["class"] == label, not c["by"], min(abs(c["low"]), abs(c["high"])))
        )
        return f"{describe_change(clearest, every)}."
    between = f"from one {every} to the next" if over_time else "between the groups"
    if all(change["verdict"] == STEADY for change in compared):
        return f"No share differs by more than {100 * STEADY_WITHIN:.0f} points {between}."
    return f"No difference {between} is large enough to be sure of."
