"""What a running server holds, and how the API and the pages reach it."""

import threading
from typing import Annotated

from fastapi import Depends, Request

from ....reports import Row
from ....tasks import Task
from ...entries import Student
from ...export.site import public_rows
from ...kit.packing import Download
from ...lms.roster import Member
from ..assignment import Assignment
from ..course import Course
from ..errors import Refused
from ..grading_queue import GradingQueue
from ..live_standings import Boards, View
from ..receipts import Receipt
from ..store import Submission
from ..submit import opened_assignment
from .middleware import Authenticator
from .uploads import UploadQueue


class AppState:
    def __init__(self, course: Course) -> None:
        self.course, self.authenticator, self.queue = course, Authenticator(course), GradingQueue(course)
        self.uploads, self.boards = UploadQueue(course, self.queue), Boards(course)
        self._downloads: dict[str, Download] = {}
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

    def download(self, task: Task) -> Download:
        with self._packing:
            if task.name not in self._downloads or self._downloads[task.name].task is not task:
                self._downloads[task.name] = Download(task)
            return self._downloads[task.name]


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
