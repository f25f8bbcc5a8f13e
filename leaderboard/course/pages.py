"""The pages that a student sees in a browser."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ...reports import Row, entry_page, leaderboard_page, task_page
from ...reports.look import render
from ...submissions.feeding import ENCODINGS
from ...submissions.outputs import SCALINGS
from ...tasks import Task
from . import api
from .assignment import lateness
from .desk import check_form_key
from .handing_in import Refused
from .live import Live, Server, SignedIn, rows_for
from .tokens import form_key, session_of

HOME = {"Course": "/"}
pages = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def _nav(task: str) -> dict[str, str]:
    base = f"/tasks/{quote(task)}"
    return HOME | {"Task": base, "Hand in": f"{base}/submissions", "Leaderboard": f"{base}/leaderboard"}


def _personal(request: Request, live: Live) -> dict[str, Any]:
    return {
        "settings": live.course.settings,
        "now": datetime.now(UTC),
        "form_key": form_key(request.state.session),
    }


def sign_in_page(live: Live, problem: str = "") -> str:
    return render("course-sign-in.html", title=live.course.settings.title, problem=problem)


def problem_page(message: str) -> str:
    return render("course-problem.html", message=message, nav=HOME)


@pages.get("/")
def home(request: Request, live: Server) -> str:
    if not (member := request.state.member):
        return sign_in_page(live)
    values = _personal(request, live)
    return render(
        "course-home.html", member=member, tasks=api.tasks(live, member), nav=HOME, here="Course", **values
    )


@pages.post("/sign-in")
async def sign_in(request: Request, live: Server) -> Response:
    async with request.form(max_files=0) as form:
        session = session_of(str(form.get("token", "")))
    member = live.course.store.holder(session)
    live.gate.charge(request, member)
    if not member:
        raise Refused(401, "That token is wrong, or has been replaced.")
    response = RedirectResponse("/", 303)
    response.set_cookie(live.gate.cookie, session, secure=request.url.scheme == "https", httponly=True)
    return response


@pages.post("/sign-out")
async def sign_out(request: Request, live: Server, member: SignedIn) -> Response:
    async with request.form(max_files=0) as form:
        check_form_key(request, form)
    response = RedirectResponse("/", 303)
    response.delete_cookie(live.gate.cookie)
    return response


@pages.get("/tasks/{task}")
def about(task: str, live: Server, member: SignedIn) -> str:
    return _task_page(live.opened(task).task)


@lru_cache(32)
def _task_page(task: Task) -> str:
    return task_page(task, public=True, template="course-task.html", nav=_nav(task.name), here="Task")


@pages.get("/tasks/{task}/submissions")
def history(task: str, request: Request, live: Server, member: SignedIn) -> str:
    assignment = live.opened(task)
    view, own = live.view(assignment), live.course.store.submissions(student=member.id, task=task)
    return render(
        "course-hand-in.html",
        task=assignment.task,
        status=api.status(live, assignment, member),
        history=[(one, lateness(assignment.terms, member.id, one.received)) for one in own][::-1],
        standing=view.standing_of(member.id),
        scalings=SCALINGS,
        encodings=ENCODINGS,
        pseudonym=view.names[member.id],
        nav=_nav(task),
        here="Hand in",
        **_personal(request, live),
    )


@pages.post("/tasks/{task}/submissions")
async def hand_in(task: str, request: Request, live: Server, member: SignedIn) -> Response:
    submission, new = await live.desk.take(request, task, member, browser=True)
    return RedirectResponse(f"/submissions/{submission.id}{'' if new else '?repeated=1'}", 303)


@pages.get("/submissions/{number}")
def grade(number: int, request: Request, live: Server, member: SignedIn) -> str:
    submission = live.own(number, member)
    assignment = live.opened(submission.task)
    standing = live.view(assignment).standing_of(member.id)
    counts = standing if standing and standing.entry.attempt == number else None
    shown = counts.grade if counts and submission.disqualified is None else submission.grade
    return entry_page(
        assignment.task,
        Row(submission.file, "", counts.rank if counts else None, shown),
        template="course-grade.html",
        submission=submission,
        days_late=lateness(assignment.terms, member.id, submission.received),
        counts=bool(counts),
        repeated="repeated" in request.query_params,
        status=api.status(live, assignment, member),
        settings=live.course.settings,
        nav=_nav(submission.task),
    )


@pages.get("/tasks/{task}/leaderboard")
def leaderboard(task: str, live: Server, member: SignedIn) -> str:
    assignment = live.opened(task)
    view = live.view(assignment)
    return leaderboard_page(
        assignment.task,
        rows_for(member, task, view),
        final=assignment.terms.released,
        template="course-leaderboard.html",
        outdated=view.outdated,
        nav=_nav(task),
        here="Leaderboard",
    )


@pages.get("/tasks/{task}/entries/{slug}")
def entry(task: str, slug: str, live: Server, member: SignedIn) -> str:
    assignment = live.opened(task)
    for row in rows_for(member, task, live.view(assignment)):
        if row.link.rpartition("/")[2] == slug:
            return entry_page(assignment.task, row, nav=_nav(task))
    raise Refused(404, "There is no such entry on the leaderboard.")
