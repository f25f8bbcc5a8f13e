"""netgolf inspect, predict and grade"""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import ENCODING, SCALING, Columns, EncodingName, Json, ModelFile, ScalingName, TaskName, names
from .output import FAILED, Refusal, checking_arguments, say, say_json, table


@contextmanager
def _using(file: Path) -> Iterator[None]:
    from ..submissions import UnreadableModel

    try:
        yield
    except UnreadableModel as error:
        raise Refusal(f"{file}: {error}", FAILED) from None


def inspect(file: ModelFile, as_json: Json = False) -> None:
    """Show a model's layers, and how its parameters are counted."""
    from ..submissions import read_model
    from ..submissions.summary import summarise
    from ..tasks.errors import listed

    with _using(file):
        model = read_model(file)
    summary = summarise(model)
    if as_json:
        return say_json(summary)
    rows = [[layer["layer"], str(layer["width"]), f"{layer['parameters']:,}"] for layer in summary["layers"]]
    say(*table(rows, ("layer", "width", "parameters")), "", f"Parameters: {model.parameters:,}")
    if card := model.card:
        say(f"Made by {card.made_by} for {card.task}, in {card.epochs:,} epochs.")
        say(f"Takes {listed((column.name for column in card.columns), 30)} ({card.encoding}, unscaled).")


def predict(
    file: ModelFile,
    rows: Annotated[Path, Argument(metavar="TABLE", help="Rows with the model's columns, in any order.")],
    as_json: Json = False,
) -> None:
    """Print a model's answer for each row of a table, as CSV."""
    from ..submissions import predict_table, read_model
    from ..tasks.text import as_cell, printable

    with _using(file):
        result = predict_table(read_model(file), rows)
    if result.filled:
        say(f"Missing cells, given the training rows' usual value: {result.filled:,}", aside=True)
    if as_json:
        return say_json(result.to_json())
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if labels := [as_cell(printable(label)) for label in result.target.categories]:
        writer.writerow(["prediction", "class", "probability"])
        pairs = zip(result.answers.tolist(), result.probabilities.tolist(), strict=True)
        writer.writerows([labels[number], number, f"{probability:.4f}"] for number, probability in pairs)
    else:
        writer.writerows([["prediction"], *([value] for value in result.answers)])


def grade(
    task_name: TaskName,
    file: ModelFile,
    columns: Columns = None,
    encoding: Annotated[EncodingName | None, ENCODING] = None,
    scaling: Annotated[ScalingName | None, SCALING] = None,
    epochs: Annotated[
        int | None, Option(min=1, metavar="N", help="How many epochs it was trained for.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a model against each of a task's rules."""
    from ..submissions import Declaration, grade
    from ..tasks import load_task
    from .grades import say_grade

    task = load_task(task_name)
    with checking_arguments():
        task.form(names(columns))
    result = grade(task, file, Declaration(names(columns), encoding, scaling, epochs))
    if as_json:
        say_json(result.to_json())
    else:
        say_grade(result, str(file))
    raise Exit(0 if result.verdict == "pass" else FAILED)
