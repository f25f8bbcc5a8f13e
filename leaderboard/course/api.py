"""The JSON API. Each route gives a student only what is their own, or what the whole class may see."""

from datetime import UTC, datetime
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from ...submissions.feeding import ENCODINGS
from ...submissions.outputs import SCALINGS
from ...tasks import UnusableTask
from .assignment import Assignment, receipt
from .desk import log
from .handing_in import quota_left
from .live import Live, Server, SignedIn, rows_for
from .roster import Member


class Problem(BaseModel):
    detail: str


class Measured(BaseModel):
    verdict: Literal["pass", "fail", "invalid"]
    parameters: int | None
    hidden_layers: list[int] | None
    train: float | None
    test: float | None


class Receipt(Measured):
    """A submission, with all the keys of `netgolf grade --json`."""

    model_config = ConfigDict(extra="allow")

    id: int
    task: str
    received: datetime = Field(description="When its last byte arrived.")
    file: str
    days_late: int
    disqualified: str | None = Field(description="The instructor's reason.")
    reason: str | None


class Reply(Receipt):
    repeated: bool = Field(description="Whether the same files and declarations were sent before.")
    quota_left: int


class Place(Measured):
    """It has only these keys, since others of a grade may quote what a student typed."""

    name: str = Field(description="A pseudonym.")
    rank: int | None
    own: bool
    private: float | None = Field(None, description="Null until the results are released.")


class Leaderboard(BaseModel):
    final: bool
    entries: list[Place]


class OpenTask(BaseModel):
    name: str
    title: str
    deadline: datetime | None = Field(description="With the student's extension.")
    closes: datetime | None = Field(description="The last moment for a late entry.")
    open: bool
    daily_quota: int
    quota_left: int


def _problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}


FILE = {"type": "string", "format": "binary"}
FIELDS = {
    "model": FILE | {"description": "A .keras, .h5 or .onnx file, or a zip of one."},
    "declaration": FILE | {"description": "Its MODEL.toml."},
    "weights": {
        "type": "array",
        "items": FILE,
        "description": "The files in which an ONNX model has weights.",
    },
    "columns": {"type": "string", "description": "Names in the model's order, parted by commas."},
    "encoding": {"enum": ENCODINGS},
    "scaling": {"enum": SCALINGS},
    "epochs": {"type": "integer", "minimum": 1},
}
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
    responses={200: {"model": Reply, "description": "It was sent before, and this is its first grade."}}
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
async def hand_in(task: str, request: Request, response: Response, live: Server, member: SignedIn) -> Reply:
    """Grade and store a model. An invalid one is stored too, but uses no quota."""
    submission, new = await live.desk.take(request, task, member, browser=False)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/api/submissions/{submission.id}"
    terms = live.course.settings.tasks[task]
    left = quota_left(live.course, task, member, datetime.now(UTC))
    return Reply(**receipt(terms, submission), repeated=not new, quota_left=left)


@api.get("/submissions")
def own_submissions(live: Server, member: SignedIn, task: str | None = None) -> list[Receipt]:
    """Oldest first."""
    tasks, own = live.course.settings.tasks, live.course.store.submissions(student=member.id, task=task)
    return [Receipt(**receipt(tasks.get(one.task), one)) for one in own]


@api.get("/submissions/{number}")
def own_submission(number: int, live: Server, member: SignedIn) -> Receipt:
    submission = live.own(number, member)
    return Receipt(**receipt(live.course.settings.tasks.get(submission.task), submission))


@api.get("/submissions/{number}/file", response_class=FileResponse)
def own_file(number: int, live: Server, member: SignedIn) -> Response:
    path = live.course.model_path(live.own(number, member))
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


@api.get("/tasks")
def tasks(live: Server, member: SignedIn) -> list[OpenTask]:
    """Those that have opened."""
    found = []
    for name, terms in live.course.settings.tasks.items():
        try:
            if terms.has_opened(datetime.now(UTC)):
                found.append(status(live, live.course.assignment(name), member))
        except UnusableTask as mistake:  # one that was added broken mustn't take the others with it
            log.error("%s", mistake)
    return found


def status(live: Live, assignment: Assignment, member: Member) -> OpenTask:
    now = datetime.now(UTC)
    return OpenTask(
        name=assignment.name,
        title=assignment.task.definition.title or assignment.name,
        deadline=assignment.terms.deadline_for(member.id),
        closes=assignment.closes_for(member.id),
        open=assignment.is_open_for(member.id, now),
        daily_quota=assignment.terms.daily_quota,
        quota_left=quota_left(live.course, assignment.name, member, now),
    )


@api.get("/tasks/{task}/data", response_class=FileResponse)
def data(task: str, live: Server, member: SignedIn) -> Response:
    """A zip of the task file, its table, train.csv and test.csv. The private rows are not in it."""
    return FileResponse(live.handout(live.opened(task).task), filename=f"{task}.zip")


@api.get("/tasks/{task}/leaderboard")
def leaderboard(task: str, live: Server, member: SignedIn) -> Leaderboard:
    """Each student's best entry, best first."""
    assignment = live.opened(task)
    rows = rows_for(member, task, live.view(assignment))
    entries = [Place(**row.grade, name=row.name, rank=row.rank, own=row.own) for row in rows]
    return Leaderboard(final=assignment.terms.released, entries=entries)
