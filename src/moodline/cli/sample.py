"""The `moodline sample` command: draws random tweets to label."""

import os
import shlex
import zlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from moodline.cli.options import READING, as_json, name_or_folder, settings_options
from moodline.errors import MoodlineError
from moodline.settings import split_commas
from moodline.settings.trends import MAX_SAMPLE_SIZE, Period

if TYPE_CHECKING:
    from moodline.shares.sampling import Draw

_USUAL_CLASSES = ("negative", "neutral", "positive")


@click.command()
@click.argument("source", metavar="FILE")
@click.option(
    "-n", "size", required=True, type=click.IntRange(1, MAX_SAMPLE_SIZE), metavar="N", help="How many tweets."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A new .xlsx, .csv, .tsv, .json(l) or .parquet file."
)
@click.option("--by", multiple=True, metavar="COLUMN", help="Spread over this column's values. Repeatable.")
@click.option("--every", type=click.Choice(get_args(Period)), help="Spread over periods of this length.")
@click.option("--labelled", multiple=True, metavar="FILE", help="Leave out these tweets. Repeatable.")
@click.option(
    "--for",
    "tool",
    type=click.Choice(["label-studio", "doccano", "argilla"]),
    help="Write a file that this tool imports.",
)
@click.option("--classes", metavar="A,B", help="The classes to offer. [default: the model's]")
@name_or_folder
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Repeat a draw. [default: from OUT's name]")
@settings_options(*(name for name in READING if name != "topic"))
@as_json
def sample(
    size: int,
    output: str,
    tool: str | None,
    classes: str | None,
    seed: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Draw random tweets to label, for trends, evaluate and train.

    FILE may also be a folder, a glob, a URL, a database, or - for standard input.
    """
    from moodline.cli import terminal
    from moodline.config.file import trends_settings
    from moodline.data.sources import describe
    from moodline.shares.commands import command, free_name, namesakes
    from moodline.shares.labelled import read_taken
    from moodline.shares.sample_files import IMPORT_FORMATS, check_name, sample_table, write_sample
    from moodline.shares.sampling import draw

    if as_json and output == "-":
        raise click.UsageError("--json and `-o -` would both write to standard output: name an output file.")
    check_name(output, tool)
    path, settings = Path(output).expanduser(), trends_settings(given)
    if output != "-" and os.path.lexists(path):
        both = replace(settings, labelled=(*settings.labelled, output))
        options = (
            ("-n", size),
            ("-o", free_name(path, both.labelled)),
            ("--for", tool),
            ("--classes", classes),
        )
        raise MoodlineError(
            f"{output} exists and may hold labels, so it is never written over; "
            f"to draw more tweets, run: {command('sample', both, *options, ('--seed', seed))}"
        )
    of_model = _classes_of_model(settings.name) if classes is None else None
    offered = of_model or _listed_classes(classes, settings.name)
    # A forgotten --labelled must not draw the same tweets again, but a seed must repeat its draw.
    nearby = namesakes(path) if seed is None and output != "-" else []
    taken, earlier = read_taken(settings.labelled, settings, nearby)
    seed = zlib.crc32(os.fsencode(path.name)) if seed is None else seed
    drawn = draw(settings, size, seed, taken)
    table, hidden = sample_table(drawn)
    about = _about(drawn, describe(settings.source), offered)
    write_sample(table, output, offered, about, tool)

    notes = []
    if len(drawn) < size:
        notes.append(f"Only {len(drawn):,} different tweets were left to draw, not {size:,}.")
    if hidden:
        notes.append(f"Not shown, as it could hint at the label or be taken for it: {', '.join(hidden)}.")
    if earlier:
        notes.append(f"Tweets of earlier samples in the same folder were left out: {', '.join(earlier)}.")
    terminal.note("; ".join(f"{what}: {choice}" for what, choice in drawn.choices.items()))
    for note in notes:
        terminal.note(note, "yellow")
    steps = IMPORT_FORMATS[tool].steps(output, offered) if tool else [about[0]]
    filled = ["EXPORTED_FILE"] if tool else [*earlier, output]
    if not of_model:
        training = shlex.join(["moodline", "train", filled[-1]])
        steps.append(f"If no model has these classes yet, train one on the labels: {training}")
    next_step = command("trends", replace(settings, labelled=(*settings.labelled, *filled)))
    if as_json:
        summary = {"output": output, "drawn": len(drawn), "weight": drawn.weight, "rows": drawn.rows}
        summary |= {"by": list(drawn.by), "every": drawn.every, "groups": drawn.groups}
        summary |= {"groups_drawn": drawn.groups_drawn, "classes": list(offered), "seed": seed}
        summary |= {"choices": drawn.choices, "notes": notes, "steps": steps, "next_step": next_step}
        return terminal.print_json(summary)
    if output == "-":
        return terminal.note(about[-1], "")
    for line in (f"Wrote {output}. {about[-1]}", *steps, f"Then run: {next_step}"):
        terminal.line(line)
    return None


def _classes_of_model(name: str | None) -> tuple[str, ...] | None:
    """Return the classes of the named model or the champion, or None if there is neither."""
    from moodline.registry.loading import find_model, model_name, names_a_version, open_store

    if name or names_a_version(None) or open_store().champion(model_name(None)):
        return tuple(find_model(name).model.classes)
    return None


def _listed_classes(listed: str | None, name: str | None) -> tuple[str, ...]:
    """Return the classes that were listed, else the usual three."""
    if listed is None:
        return _USUAL_CLASSES
    if name:
        raise MoodlineError("--classes and --name both give the classes; give only one of them.")
    if len(classes := tuple(dict.fromkeys(split_commas([listed])))) < 2:
        raise MoodlineError("--classes needs at least two, as in --classes negative,positive.")
    return classes


def _about(drawn: "Draw", source: str, classes: tuple[str, ...]) -> list[str]:
    spread = " and ".join([*drawn.by, *filter(None, [drawn.every])])
    return [
        f"Fill in the label column from the top, with one of: {', '.join(classes)}. You may stop at any row.",
        "Do not skip the hard tweets or pick the interesting ones, since the sample would not be random.",
        "Keep the sample_id column, which ties each label to its tweet.",
        f"{len(drawn):,} tweets were drawn at random from {drawn.rows['open']:,} rows of {source}"
        + (f", in proportion by {spread}" if spread else "")
        + f". Each has the weight {drawn.weight:,.1f}.",
    ]
