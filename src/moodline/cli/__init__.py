"""The `moodline` command. Heavy libraries are imported inside commands, so that `--help` is quick."""

import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from moodline.cli import (
    adopt,
    check,
    evaluate,
    predict,
    registry,
    reproduce,
    sample,
    score,
    serve,
    train,
    trends,
    up,
)
from moodline.config.garbage import collect_rarely
from moodline.errors import MoodlineError
from moodline.output.escaping import printable

# The other commands that write files leave SIGTERM to Prefect, which unwinds a flow itself.
_COMMANDS_WITH_DRAFTS = ("adopt", "check", "evaluate", "export", "sample", "score", "trends")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MemoryError as error:
            raise click.ClickException("The machine ran out of memory: try a smaller --sample.") from error
        except (MoodlineError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise
            raise click.ClickException(printable(error)) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exit that unwinds the stack, so that drafts and temporary copies are removed."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="moodline")
@click.pass_context
def main(ctx: click.Context) -> None:
    """From a file of labelled tweets to a promoted sentiment model.

    Everything is kept in MOODLINE_HOME, by default the current folder.
    """
    # Our own threads fill the cores. A pool of BLAS threads beside them would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    if ctx.invoked_subcommand in _COMMANDS_WITH_DRAFTS:
        ctx.with_resource(_exiting_on_sigterm())


_TRAINING = train.train, adopt.adopt, check.check, reproduce.reproduce
_PREDICTING = predict.predict, score.score, sample.sample, trends.trends, evaluate.evaluate, serve.serve
_REGISTRY = registry.history, registry.rollback, registry.promote, registry.export, registry.prune
for _command in (*_TRAINING, *_PREDICTING, up.up, up.inbox, up.deployments, *_REGISTRY):
    main.add_command(_command)
