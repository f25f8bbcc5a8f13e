"""netgolf task new"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from .options import (
    Charset,
    DecimalMark,
    Delimiter,
    Force,
    HeaderLine,
    Json,
    Missing,
    SheetName,
    all_names,
    table_hints,
)
from .output import Refusal, say, say_json, table

ColumnList = list[str] | None


def new(
    file: Annotated[
        Path,
        Argument(
            metavar="TABLE|IMAGES",
            help="CSV, TSV, xlsx, Parquet or ARFF; or an .npz, or a folder for each class.",
        ),
    ],
    out: Annotated[Path, Option(metavar="TASK.toml", help="Where to write the task file.")],
    target: Annotated[str | None, Option(metavar="COLUMN", help="Of a table: the column to predict.")] = None,
    size: Annotated[
        str | None, Option(metavar="HxW", help="Of a folder's images: the size to bring them to, such as 64.")
    ] = None,
    threshold: Annotated[
        str | None, Option(metavar="X", help="Such as 85% or an RMSE. Default: proposed by cross-validation.")
    ] = None,
    metric: Annotated[
        Literal["accuracy", "balanced_accuracy", "auc", "f1", "log_loss", "rmse", "mae"] | None,
        Option(
            metavar="NAME",
            help="For classes: accuracy (default), balanced_accuracy, auc, f1 or log_loss. "
            "For amounts: rmse (default) or mae.",
        ),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="For f1: the class that is looked for.")
    ] = None,
    categories: Annotated[ColumnList, Option(metavar="a,b", help="Columns that hold categories.")] = None,
    ignore: Annotated[ColumnList, Option(metavar="a,b", help="Columns to leave out.")] = None,
    keep: Annotated[
        ColumnList, Option(metavar="a,b", help="Columns that only look like identifiers.")
    ] = None,
    test: Annotated[float, Option(metavar="SHARE", help="The share of test rows.")] = 0.2,
    private: Annotated[float, Option(metavar="SHARE", help="The share of private rows.")] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Another gives another split.")] = 0,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Such as a patient's id: test on other groups only.")
    ] = None,
    time_order: Annotated[
        str | None, Option(metavar="COLUMN", help="Of dates or numbers: test on later rows only.")
    ] = None,
    part_repeats: Annotated[
        bool, Option("--part-repeats", help="Let identical rows fall on different sides of the split.")
    ] = False,
    hide_test: Annotated[
        bool, Option("--hide-test/--public-test", help="Whether students get the training rows only.")
    ] = True,
    charset: Charset = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    missing: Missing = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a task file for a table or images of your own."""
    from ..common.text import as_argument
    from ..tasks import Choices
    from .task_facts import fact_rows, facts

    asked, ignored, kept = (all_names(lists or ()) for lists in (categories, ignore, keep))
    choices = Choices(
        metric,
        threshold,
        asked,
        ignored,
        kept,
        test,
        private,
        seed,
        part_repeats,
        hide_test,
        group,
        time_order,
        positive,
    )
    hints = table_hints(charset, delimiter, decimal, sheet, header_line, missing)
    if file.is_dir() or file.suffix.lower() == ".npz":
        from ..tasks import new_image_task

        if target or group or time_order or asked or ignored or kept or hints.given() or positive:
            raise Refusal("images have classes and no columns: leave out the options that are for a table")
        made = new_image_task(file, out, choices, size=size, replace=force)
    else:
        from ..tasks import new_task

        if not target or size:
            file.stat()  # it may be a misspelt folder
            raise Refusal(
                "a table needs --target COLUMN and no --size. Give images as an .npz or as a folder"
            )
        made = new_task(file, target, out, choices, hints, replace=force)
    if as_json:
        return say_json(facts(made.task) | {"file": str(out), "proposal": made.proposal, "notes": made.notes})
    say(f"Wrote {out}", "", *table(fact_rows(made.task)), "", *filter(None, [made.proposal]), *made.notes)
    if made.task.image_shape:
        say(f"Next: netgolf task export {as_argument(out)} handout --for-students")
    else:
        say(f"Next: netgolf search {as_argument(out)} --out model.h5")
