"""The list of commands."""

from typing import Annotated

import typer

from . import demo, models, ranking, search, tasks, training
from .output import reporting


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"netgolf {version('netgolf')}")
        raise typer.Exit


def _netgolf(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Find, grade and rank the smallest neural network that meets a task.

    Exit status: 0 done or passed, 1 failed or invalid model, 2 wrong call or unusable task.
    """


app = typer.Typer(
    callback=_netgolf,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
task_app = typer.Typer(no_args_is_help=True, help="List, show and export tasks, and give them their data.")
app.add_typer(task_app, name="task")
for name, command in {
    "list": tasks.list_tasks,
    "show": tasks.show,
    "add-data": tasks.add_data,
    "export": tasks.export_task,
}.items():
    task_app.command(name)(reporting(command))
for command in (
    demo.demo,
    training.train,
    search.search,
    training.replay,
    models.inspect,
    models.predict,
    models.grade,
    ranking.rank,
):
    app.command()(reporting(command))


def main() -> None:
    app(prog_name="netgolf")
