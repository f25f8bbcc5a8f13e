"""netgolf submit"""

from typing import Annotated

from typer import Argument, Exit, Option

from .options import ENCODING, SCALING, Attach, Columns, EncodingName, Json, ModelFile, ScalingName
from .output import FAILED, say, say_json

OUTDATED = "This grade is out of date: the task has changed, and your instructor has yet to regrade."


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
    epochs: Annotated[
        int | None, Option(min=1, metavar="N", help="How many epochs it was trained for.")
    ] = None,
    attach: Attach = None,
    allow_http: Annotated[
        bool, Option("--allow-http", help="Send the token unencrypted to another machine.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Hand in a model to a course, and print its grade."""
    from ..leaderboard.course.client import submit
    from ..submissions import Grade
    from ..submissions.grading.text import grade_text
    from ..tasks import load_task

    name = load_task(task).name if task.endswith(".toml") else task
    reply = submit(
        url,
        name,
        file,
        token,
        allow_http=allow_http,
        attach=attach or (),
        columns=columns,
        encoding=encoding,
        scaling=scaling,
        epochs=epochs,
    )
    grade = Grade.from_record(reply)
    if as_json:
        say_json(reply)
    else:
        say(
            *grade_text(grade, str(file)).splitlines(),
            "",
            f"{'Already handed in' if reply['repeated'] else 'Handed in'} as submission {reply['id']}. "
            f"Quota left today: {reply['quota_left']}.",
            *([f"It counts for your team, {reply['team']}."] if reply.get("team") else []),
            *(f"Attached: {one['file']}" for one in reply.get("attachments", ())),
            *([f"Days late: {reply['days_late']}."] if reply["days_late"] else []),
            *reply.get("standing", ()),
            *([OUTDATED] if reply.get("outdated") else []),
        )
    raise Exit(0 if grade.verdict == "pass" else FAILED)
