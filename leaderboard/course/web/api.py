"""The JSON API. Each route gives a student only what is their own, or what the whole class may see."""

import asyncio
from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from ....submissions.deadline import all_stopped
from ....tasks import UnusableTask
from ....tasks.contest import RankBy, Size
from ...lms.roster import Member
from ...references import references_of
from .. import receipts
from ..assignment import Assignment
from ..errors import Refused
from ..store import Submission
from ..submit import quota_left
from .dependencies import AppState, Server, SignedIn, rows_for
from .uploads import FILE_FIELDS, TEXT_FIELDS, log

LOOKS, SECONDS_BETWEEN_LOOKS = 1000, 0.25
"""For a sender who waits for a queued grade."""


class Problem(BaseModel):
    detail: str


class Measured(BaseModel):
    verdict: Literal["pass", "fail", "invalid", "disqualified", "queued"]
    parameters: int | None
    nonzero: int | None
    macs: int | None
    hidden_layers: list[int] | None
    train: float | None
    test: float | None


class Attached(BaseModel):
    id: int
    file: str
    received: datetime


class InQueue(BaseModel):
    ahead: int = Field(description="How many submissions are graded before it.")
    done: float = Field(description="The share of its rows that have been run.")
    words: str


class Receipt(Measured):
    """A submission, with all the keys of `netgolf grade --json`."""

    model_config = ConfigDict(extra="allow")

    id: int
    task: str
    received: datetime = Field(description="When its last byte arrived.")
    file: str
    team: str | None
    sender: str = Field(description="The name of the student who sent it, or for whom the instructor did.")
    by_instructor: bool
    attachments: list[Attached]
    days_late: int
    disqualified: str | None = Field(description="The instructor's reason.")
    reason: str | None
    best: bool = Field(description="Whether it is the student's entry on the leaderboard.")
    gives_mark: bool = Field(
        description="It is the best, or an earlier one that earns more than a late best. Never with a mark "
        "set by hand."
    )
    standing: list[str] = Field(description="Which entries count, and how they did on the private rows.")
    outdated: bool = Field(description="Whether the task has changed since it was graded.")
    progress: InQueue | None = Field(None, description="While its verdict is queued.")


class Reply(Receipt):
    repeated: bool = Field(description="Whether the same files and declarations were sent before.")
    quota_left: int


class Place(Measured):
    """It has only these keys, since others of a grade may quote what a student typed."""

    name: str = Field(description="A pseudonym.")
    rank: int | None
    own: bool
    private: float | None = Field(None, description="Null until the results are released.")


class ReferenceLine(Measured):
    name: str


class Leaderboard(BaseModel):
    rank_by: RankBy
    size: Size
    final: bool
    outdated: bool = Field(description="Whether some entries were graded before the task changed.")
    entries: list[Place]
    references: list[ReferenceLine] = Field(description="The instructor's models. They take no rank.")


class OpenTask(BaseModel):
    name: str
    title: str
    team: str | None
    teammates: list[str] = Field(description="Their names. The deadline and the quota are the team's.")
    deadline: datetime | None = Field(description="With the student's extension.")
    closes: datetime | None = Field(description="The last moment for a late entry.")
    open: bool
    released: bool = Field(description="Whether the final results are out.")
    outdated: bool = Field(description="Whether some entries were graded before the task changed.")
    daily_quota: int
    quota_left: int
    quota_renews: datetime


def _problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}


FIELDS = {**FILE_FIELDS, **TEXT_FIELDS}
# FastAPI would read a form that it knew of before the sender is checked, so the form is only described to it.
FORM = {"multipart/form-data": {"schema": {"type": "object", "required": ["model"], "properties": FIELDS}}}

api = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses=_problems({401: "No valid token.", 429: "Too many requests, or no quota left."}),
)


@api.post(
    "/tasks/{task}/submissions",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": FORM}},
    responses={
        200: {"model": Reply, "description": "It was sent before, and this is its first grade."},
        202: {"model": Reply, "description": "It is handed in and queued. Ask at Location for its grade."},
    }
    | _problems(
        {
            403: "The task is not open.",
            404: "There is no such task.",
            413: "The upload is too large.",
            422: "The form has a mistake.",
            507: "The server couldn't store it. Nothing was handed in.",
        }
    ),
)
async def hand_in(task: str, request: Request, response: Response, state: Server, member: SignedIn) -> Reply:
    """Grade and store a model. An invalid one is stored too, but uses no quota.

    One that is slow to grade is stored and queued. `Prefer: respond-async` gets the answer at once.
    """

    def reply(submission: Submission, new: bool) -> Reply:
        response.status_code = 202 if submission.is_waiting else 201 if new else 200
        response.headers["Location"] = f"/api/submissions/{submission.id}"
        left = quota_left(state.course, task, state.entrant(member, task), state.course.now())
        return Reply(**_shown(state, state.receipt(submission, member)), repeated=not new, quota_left=left)

    answer = await state.uploads.take(request, task, member, reply, browser=False)
    if answer.verdict == "queued" and "respond-async" not in request.headers.get("prefer", ""):
        for _ in range(LOOKS):
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            submission = await run_in_threadpool(state.own, answer.id, member)
            if not submission.is_waiting or all_stopped.is_set():
                break
        return await run_in_threadpool(reply, submission, not answer.repeated)
    return answer


def _shown(state: AppState, receipt: receipts.Receipt) -> dict[str, Any]:
    progress = state.queue.progress(receipt.submission)
    in_queue = progress and InQueue(ahead=progress.ahead, done=progress.done, words=str(progress))
    return receipt.to_json() | {"progress": in_queue}


@api.get("/submissions")
def own_submissions(state: Server, member: SignedIn, task: str | None = None) -> list[Receipt]:
    """Oldest first."""
    own = state.course.submissions_of(member.id, task)
    return [Receipt(**_shown(state, one)) for one in state.boards.receipts(own, member.id)]


@api.get("/submissions/{number}")
def own_submission(number: int, state: Server, member: SignedIn) -> Receipt:
    return Receipt(**_shown(state, state.receipt(state.own(number, member), member)))


@api.get("/submissions/{number}/file", response_class=FileResponse)
def own_file(number: int, state: Server, member: SignedIn) -> Response:
    path = state.course.model_path(submission := state.own(number, member))
    if not state.course.is_intact(submission):
        raise Refused(
            404, "The server has lost this file. Send it again, which restores it and uses no quota."
        )
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


@api.get("/submissions/{number}/attachments/{attachment}", response_class=FileResponse)
def own_attachment(number: int, attachment: int, state: Server, member: SignedIn) -> Response:
    """Always as a download of no known type, so that no browser shows or runs it."""
    files = state.course.store.attachments(state.own(number, member))
    if not (found := next((one for one in files if one.id == attachment), None)):
        raise Refused(404, "The submission has no such attachment.")
    if not state.course.is_intact(found):
        raise Refused(
            404, "The server has lost this file. Send it again with its model, which uses no quota."
        )
    path = state.course.attachment_path(found)
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


@api.get("/tasks")
def tasks(state: Server, member: SignedIn) -> list[OpenTask]:
    """Those that have opened."""
    found = []
    for name, terms in state.course.settings.tasks.items():
        try:
            if terms.has_opened(state.course.now()):
                found.append(status(state, state.course.assignment(name), member))
        except UnusableTask as mistake:  # one that was added broken mustn't take the others with it
            log.error("%s", mistake)
    return found


def status(state: AppState, assignment: Assignment, member: Member) -> OpenTask:
    now, entrant = state.course.now(), state.entrant(member, assignment.name)
    return OpenTask(
        name=assignment.name,
        title=assignment.task.definition.title or assignment.name,
        team=entrant.team or None,
        teammates=[one.name for one in entrant.members if one.id != member.id],
        deadline=assignment.terms.deadline_for(entrant.id),
        closes=assignment.closes_for(entrant.id),
        open=assignment.is_open_for(entrant.id, now),
        released=assignment.terms.released,
        outdated=state.boards.view(assignment).outdated,
        quota_renews=state.course.settings.day_of(now)[1],
        daily_quota=assignment.terms.daily_quota,
        quota_left=quota_left(state.course, assignment.name, entrant, now),
    )


@api.get("/tasks/{task}/data", response_class=FileResponse)
def data(task: str, request: Request, state: Server, member: SignedIn) -> Response:
    """A zip of the task file, the rows that students get, the kit's wheel and a starter notebook."""
    packed = state.download(state.opened(task).task).zip_for(str(request.base_url).rstrip("/"))
    return FileResponse(packed, filename=f"{task}.zip", media_type="application/zip")


@api.get("/tasks/{task}/leaderboard")
def leaderboard(task: str, state: Server, member: SignedIn) -> Leaderboard:
    """Each student's best entry, best first."""
    assignment = state.opened(task)
    view = state.boards.view(assignment)
    keys = *Measured.model_fields, "private"
    entries = [
        Place(**{key: getattr(row.grade, key) for key in keys}, name=row.name, rank=row.rank, own=row.own)
        for row in rows_for(state.entrant(member, task), task, view)
    ]
    references = [
        ReferenceLine(**{key: getattr(one.grade, key) for key in Measured.model_fields}, name=one.name)
        for one in references_of(assignment.task)
    ]
    contest = assignment.task.contest
    return Leaderboard(
        rank_by=contest.rank_by,
        size=contest.size,
        final=assignment.terms.released,
        outdated=view.outdated,
        entries=entries,
        references=references,
    )
