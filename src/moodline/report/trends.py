"""Writes the trend report: one page with no scripts and nothing to fetch.

The charts are SVG written by the template. Importing matplotlib would take longer than the whole page.
"""

import re
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from moodline.output.changes import period_name
from moodline.output.escaping import printable
from moodline.output.files import atomic_write
from moodline.output.percentages import whole_percent
from moodline.report.classes import class_styles
from moodline.report.templates import new_environment
from moodline.report.trends_charts import MIN_ROWS_IN_LINE, TimeAxis, draw_line, top_of_scale
from moodline.report.trends_findings import (
    changes_by_line,
    gather_groups,
    group_names,
    largest_groups,
    shorten,
    sum_up,
)

MAX_CHARTS = 12
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(f"[{_RIGHT_TO_LEFT}]+(?: [{_RIGHT_TO_LEFT}]+)*")


def write_trends_report(path: Path, summary: dict[str, Any]) -> None:
    """Write the page for `summary`, the result of a trend analysis."""
    groups = gather_groups(summary)
    everything, largest = groups[()], largest_groups(groups)
    starts = sorted(everything.periods, key=datetime.fromisoformat)
    page = _templates.get_template("trends.html").render(
        summary,
        styles=class_styles(summary["classes"]),
        everything=everything,
        groups=groups,
        largest=largest,
        charted=largest[:MAX_CHARTS],
        group_count=len(groups) - 1,
        starts=starts,
        axis=TimeAxis(starts, summary["every"]) if len(starts) > 1 else None,
        rings=changes_by_line(summary["changes"]),
        over_time=sum_up(summary["changes"], "period"),
        between_groups=sum_up(summary["changes"], "group"),
        week="the week of " if summary["every"] == "week" else "",
        period_name=partial(period_name, every=summary["every"]),
    )
    with atomic_write(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _keep_order(sentence: str) -> str:
    """Put a left-to-right mark after each Arabic or Hebrew name, or the figures after it would move."""
    return _RIGHT_TO_LEFT_RUN.sub("\\g<0>\u200e", sentence)


def _without_controls(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = new_environment(finalize=_without_controls)
_templates.globals |= {"draw_line": draw_line, "top_of_scale": top_of_scale, "min_rows": MIN_ROWS_IN_LINE}
_templates.filters |= {
    "percent": whole_percent,
    "points": lambda share: f"{100 * abs(share):.1f}",
    "signed": lambda share: f"{100 * share:+.1f}".replace("-", "−"),
    "tuple": tuple,
    "shorten": shorten,
    "group_names": group_names,
    "keep_order": _keep_order,
}
