"""netgolf task ..."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import IS_KIT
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
    rows = [[t.name, f"{t.metric.title} {goal(t)}", t.data_status, t.definition.title] for t in tasks]
    say(*table(rows, ("task", "to pass", "data", "title")))


def show(
    task_name: TaskName,
    html: Annotated[
        Path | None, Option(metavar="FILE", hidden=IS_KIT, help="Also write a page about the task.")
    ] = None,
    force: Annotated[bool, Option("--force", hidden=IS_KIT, help="Replace what is already there.")] = False,
    as_json: Json = False,
) -> None:
    """Show a task's rules, columns, rows and credit."""
    from ..common.markdown import as_lines
    from ..tasks import load_task
    from .task_facts import fact_rows, facts

    task = load_task(task_name)
    if html:
        from ..common.atomic_write import check_free, writing
        from ..reports import task_page

        check_free([html], replace=force)
        with writing(html, replace=force) as draft:
            draft.write_text(task_page(task), encoding="utf-8")
        say(f"Wrote {html}", aside=True)
    if as_json:
        return say_json(facts(task))
    about = task.definition
    say(task.name + (f": {about.title}" if about.title else ""), *as_lines(about.description, 100))
    say("", *table(fact_rows(task)))


def add_data(
    task_name: TaskName,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="Your copy of the table (CSV, TSV, xlsx, Parquet or ARFF), or the images' file or folder.",
        ),
    ],
    charset: Charset = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    missing: Missing = None,
    as_json: Json = False,
) -> None:
    """Give a task its table or images. It is checked, and a copy is kept under NETGOLF_HOME."""
    from ..tasks import load_task

    task = load_task(task_name)
    task.add_data(file, table_hints(charset, delimiter, decimal, sheet, header_line, missing))
    if as_json:
        return say_json({"task": task.name, "rows": len(task.table)})
    say(f"{task.name} has its {len(task.table):,} {'images' if task.image_shape else 'rows'}.")


def export_task(
    task_name: TaskName,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write to. It is made if need be.")],
    columns: Columns = None,
    encoding: Annotated[EncodingName, ENCODING] = "ordinal",
    scaling: Annotated[ScalingName, SCALING] = "none",
    with_private: Annotated[bool, Option("--with-private", help="Write private.csv too.")] = False,
    for_students: Annotated[
        bool,
        Option("--for-students", help="Add a task file, the kit and a notebook. Leave out what is hidden."),
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write train.csv and test.csv, with a header and the target last. Images go in .npz files."""
    from ..tasks import export, load_task
    from .task_facts import filled

    if for_students and with_private:
        raise Refusal("students don't get the private rows: give --for-students or --with-private, not both")
    task = load_task(task_name)
    with checking_arguments():
        form = task.form(names(columns), encoding, scaling)
    if for_students:
        from ..leaderboard.kit.packing import write_kit

        paths = list(map(str, write_kit(task, folder, form, replace=force)))
    else:
        paths = list(map(str, export(task, folder, form, private=with_private, replace=force)))
    if task.definition.split.hide_test and task.has_test_rows and not for_students:
        say(f"{Path(paths[1]).name} is hidden from students. For their copy, add --for-students.", aside=True)
    if missing := {name: count for name, count in task.missing.items() if name in form.columns}:
        say(f"Missing cells: {filled(missing)}.", aside=True)
    if as_json:
        return say_json({"task": task.name, "files": paths})
    say(*(f"Wrote {path}" for path in paths))
