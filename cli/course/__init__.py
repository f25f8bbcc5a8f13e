"""netgolf course ..."""

from collections.abc import Callable

from .handed_in import disqualify, hand_in, regrade, submissions
from .results import all_marks, marks, override, publish, standings
from .running import add_task, backup, check, new, serve
from .students import add_student, reissue, team

COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__.replace("_", "-"): command
    for command in (
        *(new, serve, check, add_task, add_student, reissue, team, hand_in, submissions),
        *(disqualify, override, regrade, standings, marks, all_marks, publish, backup),
    )
}
