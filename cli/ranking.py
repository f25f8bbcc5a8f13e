"""netgolf rank"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from .options import Json, TaskName
from .output import Refusal, say, say_json


def rank(
    task_name: TaskName,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A folder of model files, one for each entry.")],
    as_json: Json = False,
) -> None:
    """Grade every model in a folder, and rank those that pass by fewest parameters."""
    from ..submissions.reading import start_reader

    start_reader()
    from ..leaderboard import grade_folder, rank, standings_table
    from ..submissions import SUFFIXES
    from ..tasks import load_task
    from ..tasks.errors import listed

    task = load_task(task_name)
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder: give the folder that holds the model files")
    grades, passed_over = grade_folder(task, folder)
    if passed_over:
        say(f"Passed over, as they are not model files: {listed(map(str, passed_over))}", aside=True)
    if not grades:
        raise Refusal(f"{folder} holds no model file ({', '.join(SUFFIXES)})")
    standings = rank(grades)
    if as_json:
        return say_json({"task": task.name, "entries": [standing.to_json() for standing in standings]})
    say(*standings_table(task, standings).splitlines())
