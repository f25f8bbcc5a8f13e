"""netgolf inspect, predict and grade"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import (
    ENCODING,
    SCALING,
    Charset,
    Columns,
    Cutoff,
    DecimalMark,
    Delimiter,
    EncodingName,
    Epochs,
    Fill,
    Gaps,
    HeaderLine,
    Json,
    Mean,
    Missing,
    ModelFile,
    ScalingName,
    SheetName,
    Std,
    TaskName,
    names,
    table_hints,
)
from .output import EXIT_STATUS, FAILED, Refusal, checking_arguments, say, say_json, table

ONLY_RANKS = "This model only ranks rows, by its output: its classes and probabilities mean nothing."
FedAs = Annotated[
    str | None, Option("--task", metavar="TASK", help="Feed the model as this task's grader does.")
]


@contextmanager
def using(file: Path) -> Iterator[None]:
    """Starts the reading process, which then loads its libraries while this one loads its own."""
    from ..submissions.errors import UnreadableModel
    from ..submissions.sandbox.pool import start_readers

    start_readers(suffix=file.suffix.lower())
    try:
        yield
    except UnreadableModel as error:
        raise Refusal(f"{file}: {error}", FAILED) from None


def inspect(
    file: ModelFile,
    formula: Annotated[bool, Option("--formula", help="Show it as equations over its columns.")] = False,
    task: FedAs = None,
    as_json: Json = False,
) -> None:
    """Show a model's layers and how its parameters are counted, or its formula."""
    if task and not formula:
        raise Refusal("--task names the columns of a formula: add --formula, or leave it out")
    with using(file):
        from ..common.text import listed
        from ..submissions import read_model
        from ..submissions.summary import layer_rows, summarise, weights_of

        model, equations = read_model(file), {}
        if formula:
            from ..submissions import formula_of
            from ..tasks import load_task

            equations = {"formula": formula_of(file, load_task(task) if task else None)}
    summary = summarise(model)
    if model.card and model.card.only_ranks:
        say(ONLY_RANKS, aside=True)
    if as_json:
        return say_json(summary | {"weights": weights_of(model)} | equations)
    if equations:
        return say(*equations["formula"].splitlines())
    rows = []
    for number, layer in enumerate(layer_rows(model)):
        takes, parameters = ", ".join(map(str, layer.inputs)), f"{layer.parameters:,}"
        rows.append([str(number), layer.name, layer.type, takes, layer.output, parameters, layer.why])
    say(*table(rows, ("", "layer", "type", "takes", "output", "parameters", "")), "")
    say(
        f"Parameters: {model.parameters:,}. Stored weights: {model.stored_parameters:,}. "
        f"Depth: {model.depth}.",
        f"Nonzero parameters: {model.nonzero:,}. Multiplications for a row: {model.macs:,}.",
        *summary["notes"],
    )
    if card := model.card:
        say(f"Made by {card.made_by} for {card.task}, in {card.epochs:,} epochs.")
        say(f"Takes {listed((column.name for column in card.columns), 30)} ({card.encoding}, unscaled).")
    elif model.writer:
        say(f"Written by {model.writer}.")
    if model.labels:
        say(f"Its classes are {listed(model.labels)}.")


def predict(
    file: ModelFile,
    rows: Annotated[
        Path,
        Argument(
            metavar="TABLE",
            help="Rows with the model's columns, in any order. Or images: a file, a folder or an .npz.",
        ),
    ],
    task: FedAs = None,
    charset: Charset = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    missing: Missing = None,
    as_json: Json = False,
) -> None:
    """Print a model's answer for each row or image, as CSV. Given the targets, it prints the score too."""
    with using(file):
        from ..common.text import listed
        from ..submissions import Declaration, predict_table, read_model
        from ..tasks import load_task

        hints = table_hints(charset, delimiter, decimal, sheet, header_line, missing)
        given = load_task(task) if task else None
        model, declared = read_model(file, given.image_shape if given else None), Declaration.beside(file)
        result = predict_table(model, rows, given, declared, hints)
    if result.pipeline and result.pipeline.guessed:
        say(f"Guessed on the training rows: {result.pipeline}.", aside=True)
    if result.unseen:
        words = (f"{listed(map(repr, words))} in {name}" for name, words in result.unseen.items())
        say(f"Categories that the model doesn't know, taken as missing: {'; '.join(words)}.", aside=True)
    for note in result.left_out:
        say(note, aside=True)
    if result.filled:
        say(f"Missing cells, given the training rows' usual value: {result.filled:,}", aside=True)
    if model.card and model.card.only_ranks:
        say(ONLY_RANKS, aside=True)
    if result.unscored:
        say(f"No score: {result.unscored}.", aside=True)
    if as_json:
        return say_json(result.to_json())
    result.write_csv(sys.stdout)
    if result.score:
        sys.stdout.flush()
        say(str(result.score), aside=True)


def grade(
    task_name: TaskName,
    file: ModelFile,
    columns: Columns = None,
    encoding: Annotated[EncodingName | None, ENCODING] = None,
    scaling: Annotated[ScalingName | None, SCALING] = None,
    missing: Gaps = None,
    fill: Fill = None,
    cutoff: Cutoff = None,
    mean: Mean = None,
    std: Std = None,
    epochs: Epochs = None,
    as_json: Json = False,
) -> None:
    """Check a model against each of a task's rules."""
    with using(file):
        from ..submissions import Declaration, grade
        from ..submissions.grading.text import grade_text
        from ..tasks import load_task

        task = load_task(task_name)
        with checking_arguments():
            task.form(names(columns))
            declared = Declaration.from_text(
                columns=columns,
                encoding=encoding,
                scaling=scaling,
                missing=missing,
                fill=fill,
                cutoff=cutoff,
                mean=mean,
                std=std,
                epochs=epochs,
            )
        result = grade(task, file, declared)
    if as_json:
        say_json(result.to_json())
    else:
        say(*grade_text(result, str(file)).splitlines())
    raise Exit(EXIT_STATUS[result.verdict])
