"""`moodline trends`."""

from collections.abc import Sequence
from typing import Any

import click

from moodline.cli.options import READING, as_json, grouping_options, name_or_folder, settings_options
from moodline.output.percentages import whole_percent

_MAX_ROWS_SHOWN, _MAX_CHANGES_SHOWN, _MAX_THEMES_SHOWN = 40, 8, 6


@click.command()
@click.argument("source", metavar="FILE")
@grouping_options
@click.option(
    "-o", "--output", metavar="OUT", help="Also write a table: .csv, .tsv, .xlsx, .parquet or .jsonl."
)
@click.option("--report", metavar="PAGE", help="Where to write the page. [default: under runs/ in the home]")
@click.option("--raw", is_flag=True, help="Write CSV cells exactly, even those that a spreadsheet would run.")
@name_or_folder
@settings_options(*READING)
@as_json
def trends(output: str | None, report: str | None, raw: bool, as_json: bool, **options: Any) -> None:
    """Estimate each class's share by period and group, with intervals, changes and themes.

    The shares are corrected with --labelled, a random sample that `moodline sample` draws. --label,
    --labels and --drop-labels apply to that sample.
    """
    from moodline.api.trends import analyse_and_report
    from moodline.cli import terminal
    from moodline.config.file import trends_settings

    if as_json and output == "-":
        raise click.UsageError("--json and `-o -` would both write to standard output: name an output file.")
    settings = trends_settings(options)
    summary = analyse_and_report(settings, output, report, raw)
    terminal.note(f"Answered by {summary['answered_by']}.")
    terminal.note("; ".join(f"{what}: {choice}" for what, choice in summary["choices"].items()))
    for remark in summary["notes"]:
        terminal.note(remark, "yellow")
    if as_json:
        terminal.print_json(summary)
    elif output == "-":
        terminal.note(f"Report: {summary['report']}")
    else:
        _show(summary)


def show_shares(
    records: Sequence[dict[str, Any]], by: Sequence[str], every: str | None, aside: bool = False
) -> None:
    """Print the first record, which is of all rows, under the largest of the others."""
    from moodline.cli.terminal import note, print_table
    from moodline.output.changes import period_name
    from moodline.report.classes import class_styles

    everything, *groups = records
    largest = sorted(sorted(range(len(groups)), key=lambda at: -groups[at]["rows"])[:_MAX_ROWS_SHOWN])
    names = [
        *by,
        *["week of" if every == "week" else str(every)] * any(group["period"] for group in groups),
    ] or [""]
    classes = list(class_styles(list(everything["shares"])))
    counts = ["rows"] if everything["shares"][classes[0]]["low"] is None else ["rows", "labelled"]

    def place(group: dict[str, Any]) -> list[str]:
        period = period_name(group["period"], every) if group["period"] else "(no time)"
        return [*(value or "(blank)" for value in group["by"].values()), period][: len(names)]

    def figures(group: dict[str, Any]) -> list[str]:
        return [
            *(f"{group[count]:,}" for count in counts),
            *(_share(group["shares"][each]) for each in classes),
        ]

    rows = [[*place(groups[at]), *figures(groups[at])] for at in largest if by or every]
    rows.append(["all rows", *[""] * (len(names) - 1), *figures(everything)])
    print_table([*names, *counts, *classes], rows, range(len(names)), aside=aside)
    if len(groups) > len(largest):
        note(f"These are the largest of {len(groups):,}; --json gives them all.")


def _share(share: dict[str, float]) -> str:
    if share["low"] is None:
        return f"{share['estimate']:.1%}"
    return f"{whole_percent(share['estimate'])} ({100 * share['low']:.0f}-{100 * share['high']:.0f})"


def _show(summary: dict[str, Any]) -> None:
    from moodline.cli.terminal import line
    from moodline.output.changes import describe_change
    from moodline.shares.changes import CHANGED, TOO_FEW_TWEETS

    everything, *totals = summary["totals"]
    line(summary["headline"], "bold")
    line()
    if totals:  # Every group in every period would fill the screen, and the page has them.
        show_shares([everything, *(each for each in totals if each["by"])], summary["by"], None)
        line()
        show_shares([everything, *(each for each in totals if each["period"])], [], summary["every"])
    else:
        show_shares([everything, *summary["groups"]], summary["by"], summary["every"])
    line()
    real = [change for change in summary["changes"] if change["verdict"] == CHANGED]
    for change in real[:_MAX_CHANGES_SHOWN]:
        line(f"{describe_change(change, summary['every'])}.")
    if summary["changes"]:
        undecided = sum(change["verdict"].startswith("cannot") for change in summary["changes"])
        steady = len(summary["changes"]) - len(real) - undecided
        line(f"Comparisons: {len(real):,} changed, {steady:,} steady, {undecided:,} cannot tell.")
        few = sum(change["verdict"] == TOO_FEW_TWEETS for change in summary["changes"])
        if 2 * few > undecided and summary["every"] not in (None, "month"):
            line(f"For {few:,} of them there are too few tweets: try a longer --every.")
    for kind, label in dict.fromkeys((theme["kind"], theme["class"]) for theme in summary["themes"]):
        phrases = [
            each["phrase"] for each in summary["themes"] if (each["kind"], each["class"]) == (kind, label)
        ]
        line(f"{kind.capitalize()} in {label} tweets: {', '.join(phrases[:_MAX_THEMES_SHOWN])}.")
    if summary["next_step"]:
        purpose = "settle the nearest open comparison" if summary["corrected"] else "correct the shares"
        line(f"To {purpose}, label a sample and add it with --labelled: {summary['next_step']}")
    line(f"Report: {summary['report']}")
