"""What a running server holds, and how the API and the pages reach it."""

import shutil
import tempfile
import threading
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from ....reports import Row
from ....tasks import Task, copy_task
from ...entries import Student
from ...export.site import public_rows
from ...lms.roster import Member
from ..assignment import Assignment
from ..course import Course
from ..errors import Refused
from ..live_standings import Boards, View
from ..receipts import Receipt
from ..store import Submission
from ..submit import opened_assignment
from .middleware import Authenticator
from .uploads import UploadQueue


class AppState:
    def __init__(self, course: Course) -> None:
        self.course, self.authenticator, self.uploads = course, Authenticator(course), UploadQueue(course)
        self.boards = Boards(course)
        self._handouts: dict[str, tuple[Task, Path]] = {}
        self._packing = threading.Lock()

    def opened(self, name: str) -> Assignment:
        return opened_assignment(self.course, name, self.course.now())

    def entrant(self, member: Member, task: str) -> Student:
        return self.course.teams.entrant(member.id, task)

    def receipt(self, submission: Submission, member: Member) -> Receipt:
        return next(self.boards.receipts([submission], member.id))

    def own(self, number: int, member: Member) -> Submission:
        """Another student's or team's is answered as one that doesn't exist."""
        submission = self.course.store.submission(number)
        if not submission or submission.entrant != self.course.teams.entrant_id(member.id, submission.task):
            raise Refused(404, "You have no such submission.")
        return submission

    def handout(self, task: Task) -> Path:
        """A zip of the students' copy of a task."""
        with self._packing:
            if task.name not in self._handouts or self._handouts[task.name][0] is not task:
                with tempfile.TemporaryDirectory() as folder:
                    copy_task(task, folder)
                    # Under a new name, since the one before may still be on its way to someone.
                    packed = shutil.make_archive(str(Path(tempfile.mkdtemp(), "data")), "zip", folder)
                self._handouts[task.name] = task, Path(packed)
            return self._handouts[task.name][1]


def rows_for(entrant: Student, task: str, view: View) -> list[Row]:
    return public_rows(view.standings, view.aliases, lambda slug: f"/tasks/{task}/entries/{slug}", entrant.id)


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.netgolf
    return state


async def _member(request: Request) -> Member:
    member: Member | None = request.state.member
    if not member:
        raise Refused(
            401, "The token is missing, wrong or replaced. Use the latest that your instructor gave you."
        )
    return member


Server = Annotated[AppState, Depends(_state)]
SignedIn = Annotated[Member, Depends(_member)]
