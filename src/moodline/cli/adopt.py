"""`moodline adopt`."""

from dataclasses import asdict

import click

from moodline.cli.options import as_json
from moodline.settings import DEFAULT_NAME

DEFAULT_CLASSIFIER = "cardiffnlp/twitter-roberta-base-sentiment-latest"


@click.command(epilog=f"MODEL is by default {DEFAULT_CLASSIFIER}.")
@click.argument("source", metavar="[MODEL]", default=DEFAULT_CLASSIFIER)
@click.option("--name", help=f"The registered model. [default: that of moodline.toml, else {DEFAULT_NAME}]")
@click.option("--labels", help="Name or rename its classes, as in 0=negative,1=neutral,2=positive.")
@as_json
def adopt(source: str, name: str | None, labels: str | None, as_json: bool) -> None:
    """Register a ready classifier, with no labels of your own.

    MODEL is a sequence classifier's name on the Hugging Face Hub, or its folder.
    """
    from moodline.cli import terminal
    from moodline.config.file import load_settings, read_config
    from moodline.pipeline.adopt import adopt

    # With no source, `load_settings` would leave out the file's name, as it does for the example.
    settings = load_settings({"name": name or read_config().get("name")})
    terminal.note(f"Converting {source}. One from the Hub is downloaded the first time.")
    with terminal.progress():
        adoption = adopt(source, labels, settings)
    version, classes, decision = adoption.version, adoption.model.classes, adoption.decision
    if as_json:
        facts = {"model": version.name, "source": source, "classes": classes, "unmeasured": True}
        terminal.print_json(facts | {"decision": asdict(decision) | {"version": version.number}})
    else:
        terminal.line(f"Adopted {source} as {version}, with the classes {', '.join(classes)}.")
        terminal.line(decision.reason + (" It is now the champion." if decision.promoted else ""), "bold")
    if decision.promoted:
        terminal.warn_of_unmeasured()
