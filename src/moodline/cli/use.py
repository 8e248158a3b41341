"""The commands that use a model."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodline.cli.options import READING, as_json, name_or_folder, settings_options
from moodline.settings import ReadOptions

if TYPE_CHECKING:
    from moodline.data.scoring import Scored
    from moodline.models.explain import Explanation

min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Below this, answer unsure.",
)
_GROUPS_SHOWN = 40
_NOTABLE_WEIGHT = 0.1


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@name_or_folder
@min_confidence
@click.option("--topic", help="What the texts are about, for a model trained with --topic.")
@click.option("--explain", "with_reasons", is_flag=True, help="Show which words pushed which way.")
@as_json
def predict(
    texts: tuple[str, ...],
    name: str | None,
    min_confidence: float,
    topic: str | None,
    with_reasons: bool,
    as_json: bool,
) -> None:
    """Label texts with the champion."""
    from moodline.cli import terminal
    from moodline.loading import find_model
    from moodline.models.explain import explain
    from moodline.models.routing import topic_key

    found = find_model(name)
    has_own = topic_key(topic) in found.model.topics
    route = (
        "" if topic is None else f", with {'its model for that topic' if has_own else 'its general model'}"
    )
    terminal.note(f"Answered by {found}{route}.")
    labels, confidences = found.model.classify(texts, topic, min_confidence=min_confidence)
    answers = []
    for text, label, confidence in zip(texts, labels, confidences.tolist(), strict=True):
        answers.append({"text": text, "label": label, "confidence": confidence})
        if not as_json:
            terminal.line(f"{label:<{max(map(len, labels))}}  {confidence:.2f}  {text}")
        if with_reasons:
            explanation = explain(found.model, text, topic)
            answers[-1]["explanation"] = asdict(explanation)
            if not as_json:
                _show_explanation(explanation)
    if as_json:
        terminal.print_json(answers)


@click.command()
@click.argument("source", metavar="FILE")
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file, or -."
)
@click.option(
    "--by", metavar="COLUMN", help="Also give each label's share by this column, as a table and a plot."
)
@click.option("--raw", is_flag=True, help="Write CSV cells exactly, even those that a spreadsheet would run.")
@name_or_folder
@min_confidence
@settings_options("text", "topic", "encoding", "separator", "sheet", "dask")
@as_json
def score(
    source: str,
    output: str,
    by: str | None,
    raw: bool,
    name: str | None,
    min_confidence: float,
    dask: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Label a file: its own columns, then predicted_label and confidence. FILE - is standard input."""
    from moodline.cli import terminal
    from moodline.data.scoring import score_file
    from moodline.loading import find_model
    from moodline.servers.cluster import classifier

    if as_json and output == "-":
        raise click.UsageError("--json and `-o -` would both write to standard output: name an output file.")
    found = find_model(name)
    terminal.note(f"Answered by {found}.")
    with classifier(found, min_confidence, dask) as classify:
        scored = score_file(source, output, classify, ReadOptions(**options), raw, by, found.topic_column)
    terminal.note("; ".join(f"{what}: {choice}" for what, choice in scored.choices.items()))
    terminal.note(
        f"Labelled {scored.labelled:,} of {scored.rows:,} rows"
        + ("." if output == "-" else f", in {output}"),
        "",
    )
    if scored.empty:
        terminal.note(f"Rows with no text, kept without a label: {scored.empty:,}.", "yellow")
    if scored.malformed:
        lines = ", ".join(map(str, scored.malformed_lines))
        terminal.note(f"Malformed lines, kept without a label: {scored.malformed:,} (at {lines}).", "yellow")
    plot = _plot_shares(scored, output) if scored.by and output != "-" else None
    if as_json:
        rows = {kind: getattr(scored, kind) for kind in ("labelled", "empty", "malformed")}
        facts = {"model": found.name, "version": found.version, "rows": {"read": scored.rows, **rows}}
        terminal.print_json(
            facts | {"labels": scored.label_counts, "by": scored.by, "output": output, "plot": plot}
        )
    else:
        _show_shares(scored, by, aside=output == "-")
        if plot:
            terminal.line(f"Plot: {plot}")


@click.command()
@click.argument("source", metavar="FILE")
@name_or_folder
@settings_options(*READING)
@as_json
def evaluate(source: str, name: str | None, as_json: bool, **options: Any) -> None:
    """Measure the champion on labelled tweets, leaving out those that it trained on."""
    from moodline.cli import terminal
    from moodline.configuration import load_settings
    from moodline.report.audit import audit

    facts = audit(name, source, load_settings(options))
    terminal.note(f"Answered by {facts['answered_by']}.")
    terminal.note("; ".join(f"{what}: {choice}" for what, choice in facts["choices"].items()))
    for remark in facts["notes"]:
        terminal.note(remark)
    if as_json:
        return terminal.print_json(facts)
    names = ("accuracy", "macro_f1", "macro_recall", "auc")
    row = [f"{facts['rows']['test']:,}", *(terminal.with_interval(facts, name) for name in names)]
    terminal.print_table(["rows", "accuracy", "macro F1", "macro recall", "AUC"], [row], words=())
    terminal.line()
    per_class = (
        [
            label,
            f"{own['support']:,}",
            *(terminal.points(own[name]) for name in ("precision", "recall", "f1")),
        ]
        for label, own in facts["classes"].items()
    )
    terminal.print_table(["class", "rows", "precision", "recall", "F1"], per_class)
    return terminal.line(f"Report: {facts['report']}")


def _show_explanation(explanation: "Explanation") -> None:
    from rich.text import Text

    from moodline.cli.terminal import out, printable

    shown = Text("  ")
    for word, weight in [
        *explanation.words,
        ("(any text)" if explanation.exact else "(the rest)", explanation.bias),
    ]:
        colour = "default" if abs(weight) < _NOTABLE_WEIGHT else "green" if weight > 0 else "red"
        shown.append(printable(word), f"bold {colour}").append(f" {weight:+.2f}  ", colour)
    sides = printable(f"= {explanation.score:+.2f} for {explanation.label} against {explanation.against}")
    out.print(shown.append(sides, "dim"))


def _show_shares(scored: "Scored", by: str | None, aside: bool) -> None:
    from moodline.cli.terminal import note, print_table

    labels = sorted(scored.label_counts)
    largest = sorted(scored.by, key=lambda group: -scored.by[group].total())[:_GROUPS_SHOWN]
    groups = [(group or "(blank)", scored.by[group]) for group in sorted(largest)] + [
        ("all rows", scored.label_counts)
    ]
    if labels:
        rows = (
            [group, f"{counts.total():,}", *(f"{counts[label] / counts.total():.1%}" for label in labels)]
            for group, counts in groups
        )
        print_table([by or "", "rows", *labels], rows, aside=aside)
    if len(scored.by) > len(largest):
        note(f"These are the largest of {len(scored.by):,} groups; --json gives them all.")


def _plot_shares(scored: "Scored", output: str) -> str:
    from moodline.report.plots import shares_plot

    path = Path(output).expanduser()
    path = path.with_name(f"{path.name}.shares.svg")
    path.write_text(shares_plot(scored.by), encoding="utf-8")
    return str(path)
