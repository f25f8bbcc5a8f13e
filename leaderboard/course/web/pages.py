"""The pages that a student sees in a browser."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ....reports import Row, entry_page, leaderboard_page, task_page
from ....reports.rendering import render
from ....submissions.formats import USUAL_SUFFIXES
from ....submissions.grading.declaration import FILLS
from ....tasks.preprocessing import ENCODINGS, SCALINGS
from ...export.site import reference_rows
from ..assignment import Assignment
from ..errors import Refused
from ..store import Submission
from ..tokens import form_key
from . import api
from .dependencies import AppState, Server, SignedIn, rows_for
from .sign_in import sign_in_page

SECONDS_BETWEEN_RELOADS = 3
HOME = {"Course": "/"}
pages = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def _nav(task: str) -> dict[str, str]:
    base = f"/tasks/{quote(task)}"
    return HOME | {"Task": base, "Hand in": f"{base}/submissions", "Leaderboard": f"{base}/leaderboard"}


def _common(request: Request, state: AppState, assignment: Assignment | None = None) -> dict[str, Any]:
    """What every page of a signed-in student has, and every page of a task."""
    values = {
        "settings": state.course.settings,
        "now": state.course.now(),
        "form_key": form_key(request.state.secret),
        "nav": _nav(assignment.name) if assignment else HOME,
    }
    return values | ({"status": api.status(state, assignment, request.state.member)} if assignment else {})


def problem_page(request: Request, message: str) -> str:
    task = request.path_params.get("task")
    return render(
        "course-problem.html",
        message=message,
        nav=HOME,
        form_key=request.state.member and form_key(request.state.secret),
        form=task and request.method == "POST" and _nav(task)["Hand in"],
    )


@pages.get("/")
def home(request: Request, state: Server) -> str:
    if not (member := request.state.member):
        return sign_in_page(state, request)
    tasks = api.tasks(state, member)
    return render("course-home.html", member=member, tasks=tasks, here="Course", **_common(request, state))


@pages.get("/tasks/{task}")
def about(task: str, request: Request, state: Server, member: SignedIn) -> str:
    assignment = state.opened(task)
    values = _common(request, state, assignment)
    public = not assignment.task.image_shape  # its samples are among the images that any student can download
    return task_page(
        assignment.task, public=public, show_marking=True, template="course-task.html", here="Task", **values
    )


@pages.get("/tasks/{task}/submissions")
def history(task: str, request: Request, state: Server, member: SignedIn) -> str:
    assignment = state.opened(task)
    entrant, own = state.entrant(member, task), state.course.submissions_of(member.id, task)
    view = state.boards.view(assignment)
    return render(
        "course-hand-in.html",
        task=assignment.task,
        history=[*state.boards.receipts(own, member.id)][::-1],
        standing=view.standing_of(entrant.id),
        suffixes=USUAL_SUFFIXES,
        scalings=SCALINGS,
        encodings=ENCODINGS,
        fills=FILLS,
        pseudonym=view.aliases[entrant.id].name,
        here="Hand in",
        **_common(request, state, assignment),
    )


@pages.post("/tasks/{task}/submissions")
async def hand_in(task: str, request: Request, state: Server, member: SignedIn) -> Response:
    def reply(submission: Submission, new: bool) -> Response:
        return RedirectResponse(f"/submissions/{submission.id}{'' if new else '?repeated=1'}", 303)

    return await state.uploads.take(request, task, member, reply, browser=True)


@pages.get("/submissions/{number}")
def grade(number: int, request: Request, response: Response, state: Server, member: SignedIn) -> str:
    receipt = state.receipt(state.own(number, member), member)
    assignment = state.opened(receipt.submission.task)
    if receipt.entry.grade.verdict == "queued" and (progress := state.queue.progress(receipt.submission)):
        response.headers["Refresh"] = str(SECONDS_BETWEEN_RELOADS)
        values = _common(request, state, assignment)
        return render("course-queued.html", submission=receipt.submission, progress=progress, **values)
    standing = (
        state.boards.view(assignment).standing_of(receipt.submission.entrant) if receipt.is_best else None
    )
    return entry_page(
        assignment.task,
        Row(receipt.submission.file, "", standing.rank if standing else None, receipt.entry.grade),
        template="course-grade.html",
        receipt=receipt,
        repeated="repeated" in request.query_params,
        **_common(request, state, assignment),
    )


@pages.get("/tasks/{task}/leaderboard")
def leaderboard(task: str, request: Request, state: Server, member: SignedIn) -> str:
    assignment = state.opened(task)
    view = state.boards.view(assignment)
    return leaderboard_page(
        assignment.task,
        rows_for(state.entrant(member, task), task, view),
        reference_rows(assignment.task, view.standings),
        final=assignment.terms.released,
        template="course-leaderboard.html",
        here="Leaderboard",
        **_common(request, state, assignment),
    )


@pages.get("/tasks/{task}/entries/{slug}")
def entry(task: str, slug: str, request: Request, state: Server, member: SignedIn) -> str:
    assignment = state.opened(task)
    for row in rows_for(state.entrant(member, task), task, state.boards.view(assignment)):
        if row.link.rpartition("/")[2] == slug:
            values = _common(request, state, assignment)
            return entry_page(assignment.task, row, template="course-entry.html", **values)
    raise Refused(404, "There is no such entry on the leaderboard.")
