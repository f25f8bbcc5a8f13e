"""Results to standard output; everything else, and each error as one line, to standard error."""

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from .. import IS_KIT, NotInKit

FAILED, WRONG_CALL = 1, 2
EXIT_STATUS = {"pass": 0, "fail": FAILED, "invalid": FAILED, "unverified": 0}
"""For each verdict of the grader's."""


class Refusal(Exception):
    def __init__(self, message: str, status: int = WRONG_CALL) -> None:
        super().__init__(message)
        self.status = status


def say(*lines: str, aside: bool = False) -> None:
    """Print lines that may hold other people's text. An aside goes to standard error."""
    from ..common.text import printable

    typer.echo("\n".join(map(printable, lines)), err=aside)


def table(rows: list[list[str]], headers: tuple[str, ...] = ()) -> list[str]:
    from ..common.text import printable, tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    return tabulate(cells, headers, "simple" if headers else "plain", disable_numparse=True).splitlines()


def say_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, allow_nan=False))


@contextmanager
def checking_arguments() -> Iterator[None]:
    """Inside this block, a ValueError is the caller's mistake."""
    try:
        yield
    except ValueError as error:
        raise Refusal(str(error)) from None


class Group(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if IS_KIT and args[0] not in self.commands and not args[0].startswith("-"):
            ctx.fail(str(NotInKit(repr(f"{ctx.command_path} {args[0]}"))))
        return super().resolve_command(ctx, args)


class Commands(Group):
    """With --json, a command line that can't be parsed gets a JSON error too, beside its usage text."""

    def invoke(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer exports no class that covers its usage errors in every version.
            if as_json and hasattr(error, "format_message"):
                say_json({"error": error.format_message()})
            raise


def _faults() -> tuple[type[Exception], ...]:
    """Imported only once something has gone wrong, so that no command waits for it to begin."""
    from ..leaderboard import UnusableInput
    from ..submissions import GradingFault
    from ..tasks import UnusableTask

    return UnusableInput, UnusableTask, GradingFault


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the errors that a user can cause into a line and an exit status."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            return command(**arguments)
        except Refusal as error:
            message, status = str(error), error.status
        except _faults() as error:
            message, status = str(error), WRONG_CALL
        except NotInKit as error:
            message, status = str(error), WRONG_CALL
        except ModuleNotFoundError as error:
            if not IS_KIT or not error.name:
                raise
            library = error.name.partition(".")[0]
            message = f"that needs {library}, which the students' kit lacks: pip install {library}"
            status = WRONG_CALL
        except FileExistsError as error:
            message, status = f"{error.filename} exists: choose another name, or add --force", WRONG_CALL
        except BrokenPipeError:
            raise
        except OSError as error:
            message, status = (
                f"{error.filename}: {error.strerror}" if error.filename else str(error),
                WRONG_CALL,
            )
        say(f"netgolf: {message}", aside=True)
        if arguments.get("as_json"):
            say_json({"error": message})
        raise typer.Exit(status)

    return run
