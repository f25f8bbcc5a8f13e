"""netgolf task ..."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import (
    ENCODING,
    SCALING,
    Charset,
    Columns,
    DecimalMark,
    Delimiter,
    EncodingName,
    Force,
    HeaderLine,
    Json,
    Missing,
    ScalingName,
    SheetName,
    TaskName,
    names,
    table_hints,
)
from .output import Refusal, checking_arguments, say, say_json, table


def list_tasks(as_json: Json = False) -> None:
    """List the built-in tasks."""
    from ..tasks import builtin_names, load_task
    from ..tasks.rules import goal

    tasks = [load_task(name) for name in builtin_names()]
    if as_json:
        return say_json({"tasks": [task.summary() for task in tasks]})
    rows = [[t.name, f"{t.metric.name} {goal(t)}", t.data_status, t.definition.title] for t in tasks]
    say(*table(rows, ("task", "to pass", "data", "title")))


def show(task_name: TaskName, as_json: Json = False) -> None:
    """Show a task's rules, columns, rows and credit."""
    from ..tasks import load_task
    from ..tasks.errors import listed
    from ..tasks.rules import goal

    task = load_task(task_name)
    about, limits = task.definition, task.limits
    facts: dict[str, Any] = task.summary() | {"rows": None, "baseline": None, "missing": None}
    if task.has_data:
        facts["rows"] = {part: len(rows) for part, rows in task.rows.items()}
        facts["baseline"], facts["missing"] = float(task.baseline()), task.missing
    if as_json:
        return say_json(facts)
    classes = ", ".join(
        name if name == str(number) else f"{number} = {name}"
        for number, name in enumerate(task.target.categories)
    )
    rows = [
        ["to pass", f"{task.metric.name} {goal(task)}, on the training rows and on the test rows"],
        ["to win", "the fewest parameters"],
        ["limits", f"hidden layers {limits.hidden_layers}, units a layer {limits.units:,},"],
        ["", f"epochs {limits.epochs:,}, parameters {limits.parameters:,}"],
        ["columns", f"{'all' if limits.all_columns else 'any'} of {listed(task.columns, 30)}"],
        ["target", task.target.name + (f" ({classes})" if classes else "")],
    ]
    if task.has_data:
        rows.append(
            ["rows", ", ".join(f"{count:,} {part}" for part, count in facts["rows"].items() if count)]
        )
        rows.append(
            ["baseline", f"{task.metric.show(facts['baseline'])} on the test rows, {task.metric.guess}"]
        )
        rows += [["missing", _filled(task.missing)]] if task.missing else []
    else:
        rows.append(
            ["data", "downloaded on first use. Without a network:" if about.data.url else "not here yet:"]
        )
        rows.append(["", task.how_to_supply])
    rows += [["credit", about.credit]] if about.credit else []
    say(task.name + (f": {about.title}" if about.title else ""), *textwrap.wrap(about.description, 100))
    say("", *table(rows))


def add_data(
    task_name: TaskName,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Your copy of the table: CSV, TSV, xlsx, Parquet or ARFF.")
    ],
    charset: Charset = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    missing: Missing = None,
    as_json: Json = False,
) -> None:
    """Give a task its table. It is checked, and a copy is kept under NETGOLF_HOME."""
    from ..tasks import load_task

    task = load_task(task_name)
    task.add_data(file, table_hints(charset, delimiter, decimal, sheet, header_line, missing))
    if as_json:
        return say_json({"task": task.name, "rows": len(task.table)})
    say(f"{task.name} has its {len(task.table):,} rows.")


def export_task(
    task_name: TaskName,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write to. It is made if need be.")],
    columns: Columns = None,
    encoding: Annotated[EncodingName, ENCODING] = "ordinal",
    scaling: Annotated[ScalingName, SCALING] = "none",
    with_private: Annotated[bool, Option("--with-private", help="Write private.csv too.")] = False,
    for_students: Annotated[
        bool, Option("--for-students", help="Also write a task file and table without the private rows.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write train.csv and test.csv, with a header and the target last."""
    from ..tasks import copy_task, export, load_task

    if for_students and with_private:
        raise Refusal("students don't get the private rows: give --for-students or --with-private, not both")
    task = load_task(task_name)
    with checking_arguments():
        form = task.form(names(columns), encoding, scaling)
    if for_students and (left := folder / "private.csv").exists():
        raise Refusal(f"{left} would reach the students too: choose another folder")
    written = copy_task(task, folder, replace=force) if for_students else []
    paths = [
        str(path) for path in (*written, *export(task, folder, form, private=with_private, replace=force))
    ]
    if missing := {name: count for name, count in task.missing.items() if name in form.columns}:
        say(f"Missing cells: {_filled(missing)}.", aside=True)
    if as_json:
        return say_json({"task": task.name, "files": paths})
    say(*(f"Wrote {path}" for path in paths))


def _filled(missing: dict[str, int]) -> str:
    from ..tasks.errors import listed

    cells = listed(f"{count:,} in {name}" for name, count in missing.items())
    return f"{cells}; given the training rows' median or commonest category"


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_tasks,
    "show": show,
    "add-data": add_data,
    "export": export_task,
}
