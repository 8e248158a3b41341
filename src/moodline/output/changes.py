"""Names a trend report's periods, groups and changes, for the terminal, the page and events alike."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from moodline.output.escaping import printable


def period_name(start: str, every: str | None, year: bool = True) -> str:
    """Return a period's start as people write it: `17 Feb 2015`, `17 Feb, 14:00` or `Feb 2015`."""
    time = datetime.fromisoformat(start)
    if every == "month":
        return f"{time:%b %Y}"
    day = f"{time.day} {time:%b}" + (f" {time.year}" if year else "")
    # Only the offset tells apart the two hours that share a name when clocks go back.
    offset = f" {time:%z}" if year and time.utcoffset() else ""
    return f"{day}, {time:%H:%M}{offset}" if every == "hour" else day


def group_name(values: Iterable[str]) -> str:
    return " / ".join(value or "(blank)" for value in values)


def describe_change(change: Mapping[str, Any], every: str | None) -> str:
    """Return a clause such as `The negative share rose by 8.0 points from Feb 2015 to Mar 2015`."""
    points, rose = f"{100 * abs(change['difference']):.1f} points", change["difference"] > 0
    if change["kind"] == "group":
        what = f"is {points} {'higher' if rose else 'lower'} for {change['to']} than for {change['from']}"
    else:
        week = "the week of " if every == "week" else ""
        start, end = (week + period_name(change[side], every) for side in ("from", "to"))
        group = f"for {group_name(change['by'].values())} " if change["by"] else ""
        what = f"{group}{'rose' if rose else 'fell'} by {points} from {start} to {end}"
    return printable(f"The {change['class']} share {what}")
