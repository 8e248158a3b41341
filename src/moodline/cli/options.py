"""Options that commands share. Those that are settings are made from the fields of `Settings`."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_args

import click

from moodline.settings import FILE_SETTINGS, Metric, ReadOptions, Settings

Command = Callable[..., Any]

READING = [field.name for field in fields(ReadOptions)]
_METAVARS = {"text": "COLUMN", "label": "COLUMN", "topic": "COLUMN", "sample": "N|all", "test_share": "SHARE"}
_METAVARS |= {"seed": "N", "dask": "ADDRESS", "encoder": "NAME|FOLDER"} | dict.fromkeys(FILE_SETTINGS, "FILE")

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value on standard output.")


def settings_options(*names: str) -> Callable[[Command], Command]:
    """An option that is not given is None, which leaves the say to `moodline.toml` or the default."""

    def decorate(command: Command) -> Command:
        for field in reversed([field for field in fields(Settings) if field.name in names]):
            flag, text = field.name.replace("_", "-"), field.metadata["description"]
            if field.type in (bool, bool | None):
                flags = f"--{flag}" if field.type is bool else f"--{flag}/--no-{flag}"
                command = click.option(flags, is_flag=True, default=None, help=text)(command)
                continue
            if field.default not in (None, ()):
                text += f" [default: {field.default}]"
            kind = click.Choice(get_args(Metric)) if field.name == "metric" else str
            metavar = "A,B" if field.default == () else _METAVARS.get(field.name)
            command = click.option(f"--{flag}", type=kind, metavar=metavar, help=text)(command)
        return command

    return decorate


def model_option(text: str) -> Callable[[Command], Command]:
    def configured_name() -> str | None:
        from moodline.configuration import configured

        return configured().get("name")

    default = " [default: tweet-sentiment, else the one promoted last]"
    return click.option("--name", default=configured_name, help=text + default)


registered_name = model_option("The registered model.")
name_or_folder = model_option("The registered model, or an exported folder.")
