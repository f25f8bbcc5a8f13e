"""Arguments that several commands take."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from .. import IS_KIT
from .output import Refusal

if TYPE_CHECKING:
    from ..tasks import TableHints

TaskName = Annotated[
    str,
    Argument(
        metavar="TASK",
        help="Your hand-out's task file."
        if IS_KIT
        else "A built-in task's name, or the path of a task file.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Attach = Annotated[
    list[Path] | None,
    Option("--attach", metavar="FILE", help="A report or code to keep with the entry. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace what is already there.")]
Out = Annotated[Path, Option(metavar="MODEL", help="Where to write the model.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same weights.")]
Seconds = Annotated[
    float | None, Option("--time", metavar="SECONDS", help="How long to take in all. Default: 60.")
]
Jobs = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Threads to use. Default: one a core.")
]
Mean = Annotated[
    str | None, Option(metavar="X[,X,X]", help="For images: the model takes (pixel / 255 - mean) / std.")
]
Std = Annotated[str | None, Option(metavar="X[,X,X]", help="For images: goes with --mean.")]
Columns = Annotated[str | None, Option(metavar="a,b", help="The columns that the model takes, in order.")]
Gaps = Annotated[str | None, Option(metavar="a,b", help="The columns whose zeros were taken as missing.")]
Fill = Annotated[
    str | None, Option(metavar="RULE", help="What missing cells were filled with: median, mean, a number ...")
]
Cutoff = Annotated[
    float | None, Option(metavar="P", help="The probability above which it answers with its second class.")
]
Epochs = Annotated[
    int | None, Option(min=1, max=10**15, metavar="N", help="How many epochs it was trained for.")
]
# These repeat the choices in `tasks.preprocessing`, which `--help` shouldn't import. mypy compares them.
EncodingName = Literal["ordinal", "onehot"]
ScalingName = Literal["none", "standard", "minmax"]
ENCODING = Option(help="How categories become numbers.")
SCALING = Option(help="How columns are scaled, by figures from the training rows.")


def _hint(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


# Each command that reads a table takes these six, and hands them to `table_hints`.
Charset = Annotated[str | None, _hint("NAME", "The table's encoding, such as cp1252. Default: UTF-8.")]
Delimiter = Annotated[str | None, _hint("CHARACTER", "What parts its cells, such as ';' or tab.")]
DecimalMark = Annotated[str | None, _hint("point|comma", "Its decimal mark.")]
SheetName = Annotated[str | None, _hint("NAME", "Which sheet of a workbook it is on.")]
HeaderLine = Annotated[int | None, _hint("N", "Its header's line, counted from 1, or 0 for no header.")]
Missing = Annotated[list[str] | None, _hint("WORD", "Another way that it marks a missing cell. Repeatable.")]


def table_hints(
    charset: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
    missing: list[str] | None = None,
) -> "TableHints":
    from pydantic import ValidationError

    from ..common.validation import explain
    from ..tasks import TableHints

    given = {"charset": charset, "delimiter": delimiter, "decimal": decimal, "sheet": sheet}
    try:
        return TableHints.model_validate(given | {"header_line": header_line, "missing": missing or ()})
    except ValidationError as error:
        raise Refusal(f"--{explain(error).replace('header_line', 'header-line')}") from None


def check_budget(seconds: float | None, trials: int | None) -> None:
    if seconds is not None and trials is not None:
        raise Refusal("give --time or --trials, not both")
    if seconds is not None and not 0 < seconds < math.inf:
        raise Refusal(f"--time must be above 0, not {seconds}")


def names(listed: str | None) -> tuple[str, ...] | None:
    return None if listed is None else all_names([listed])


def all_names(lists: Iterable[str]) -> tuple[str, ...]:
    from ..common.text import names_in

    return tuple(name for one in lists for name in names_in(one))
