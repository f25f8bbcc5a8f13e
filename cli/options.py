"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

TaskName = Annotated[
    str, Argument(metavar="TASK", help="A built-in task's name, or the path of a task file.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace what is already there.")]
Out = Annotated[Path, Option(metavar="MODEL", help="Where to write the model.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same weights.")]
Jobs = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Threads to use. Default: one a core.")
]
Columns = Annotated[str | None, Option(metavar="a,b", help="The columns that the model takes, in order.")]
# These two repeat the choices in `tasks.forms`, which `--help` shouldn't wait to import. mypy compares them.
EncodingName = Literal["ordinal", "onehot"]
ScalingName = Literal["none", "standard", "minmax"]
ENCODING = Option(help="How categories become numbers.")
SCALING = Option(help="How columns are scaled, by figures from the training rows.")


def names(listed: str | None) -> tuple[str, ...] | None:
    return None if listed is None else tuple(name.strip() for name in listed.split(",") if name.strip())
