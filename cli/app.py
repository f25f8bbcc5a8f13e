"""The list of commands."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from .. import __version__
from . import course, demo, gradescope, models, ranking, search, submit, tasks, training
from .interrupts import unwinding_on_sigterm
from .output import Commands, reporting


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"netgolf {__version__}")
        raise typer.Exit


def _netgolf(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Find, grade and rank the smallest neural network that meets a task.

    Exit status: 0 done or passed, 1 failed or invalid model, 2 wrong call, unusable task, or a fault
    of netgolf's or the machine's.
    """


app = typer.Typer(
    cls=Commands,
    callback=_netgolf,
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group, about, commands in (
    ("task", "List, show and export tasks, and give them their data.", tasks.COMMANDS),
    ("course", "Run a live course, in which students hand in models and see their grades.", course.COMMANDS),
):
    app.add_typer(group_app := typer.Typer(no_args_is_help=True, help=about), name=group)
    for name, command in commands.items():
        group_app.command(name)(reporting(command))
COMMANDS: tuple[Callable[..., None], ...] = (
    demo.demo,
    training.train,
    search.search,
    training.replay,
    models.inspect,
    models.predict,
    models.grade,
    ranking.rank,
    gradescope.gradescope,
    submit.submit,
)
for command in COMMANDS:
    app.command()(reporting(command))


def main() -> None:
    # Windows would write files and pipes in a local code page, which lacks most of the world's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    gc.set_threshold(20_000)  # by default, imports alone set off hundreds of collections that free nothing
    with unwinding_on_sigterm():
        app(prog_name="netgolf")
