"""The list of commands."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from .. import IS_KIT, __version__
from . import models, submit, tasks
from .interrupts import unwinding_on_sigterm
from .output import Commands, Group, reporting

Command = Callable[..., None]
KIT_HELP = """The students' kit: grade a neural network, inspect it and hand it in.

Exit status: 0 done or passed, 1 failed or invalid model, 2 wrong call, unusable task, or a fault of netgolf's
or the machine's.
"""


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"netgolf {__version__}{'+kit' * IS_KIT}")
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
    help=KIT_HELP if IS_KIT else _netgolf.__doc__,
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
COMMANDS: tuple[Command, ...] = models.inspect, models.predict, models.grade
GROUPS: dict[str, tuple[str, dict[str, Command]]] = {"task": ("Show a task.", {"show": tasks.show})}
if not IS_KIT:
    from . import course, demo, export, gradescope, new_tasks, par, ranking, search, training

    COMMANDS = demo.demo, training.train, search.search, training.replay, *COMMANDS
    COMMANDS += export.export, ranking.rank, gradescope.gradescope
    GROUPS = {
        "task": (
            "List, show and export tasks, and give them their data.",
            {
                "list": tasks.list_tasks,
                "new": new_tasks.new,
                "show": tasks.show,
                "par": par.par,
                "add-data": tasks.add_data,
                "export": tasks.export_task,
            },
        ),
        "course": (
            "Run a live course, in which students hand in models and see their grades.",
            course.COMMANDS,
        ),
    }
for group, (about, commands) in GROUPS.items():
    app.add_typer(group_app := typer.Typer(cls=Group, no_args_is_help=True, help=about), name=group)
    for name, command in commands.items():
        group_app.command(name)(reporting(command))
for command in *COMMANDS, submit.submit:
    app.command()(reporting(command))


def main() -> None:
    # Windows would write files and pipes in a local code page, which lacks most of the world's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    gc.set_threshold(20_000)  # by default, imports alone set off hundreds of collections that free nothing
    atexit.register(gc.freeze)  # nor does the last one, as Python ends
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every installed package for them
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # or NumPy's idle threads spin for 0.1 s at a time
    with unwinding_on_sigterm():
        app(prog_name="netgolf")
