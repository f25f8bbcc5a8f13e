"""netgolf submit"""

from typing import Annotated

from typer import Argument, Exit, Option

from .options import (
    ENCODING,
    SCALING,
    Attach,
    Columns,
    Cutoff,
    EncodingName,
    Epochs,
    Fill,
    Gaps,
    Json,
    Mean,
    ModelFile,
    ScalingName,
    Std,
)
from .output import FAILED, say, say_json


def submit(
    url: Annotated[str, Argument(metavar="URL", help="The course's address.")],
    task: Annotated[
        str, Argument(metavar="TASK", help="The task's name, or the task file that the course gave.")
    ],
    file: ModelFile,
    token: Annotated[
        str, Option("--token", metavar="TOKEN", envvar="NETGOLF_TOKEN", help="Yours, from your instructor.")
    ],
    columns: Columns = None,
    encoding: Annotated[EncodingName | None, ENCODING] = None,
    scaling: Annotated[ScalingName | None, SCALING] = None,
    missing: Gaps = None,
    fill: Fill = None,
    cutoff: Cutoff = None,
    mean: Mean = None,
    std: Std = None,
    epochs: Epochs = None,
    attach: Attach = None,
    allow_http: Annotated[
        bool, Option("--allow-http", help="Send the token unencrypted to another machine.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Hand in a model to a course, and print its grade."""
    from ..leaderboard.course.client import send
    from ..submissions.grading.text import grade_text
    from ..tasks import load_task

    name = load_task(task).name if task.endswith(".toml") else task
    reply = send(
        url,
        name,
        file,
        token,
        allow_http=allow_http,
        attach=attach or (),
        verbose=True,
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
    if as_json:
        say_json(reply)
    else:
        say(*grade_text(reply.grade, str(file)).splitlines(), "", *reply.lines)
    raise Exit(0 if reply["verdict"] == "pass" else FAILED)
