"""Signing in and out in a browser."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from ....reports.rendering import render
from ..accounts import SESSION_LENGTH
from ..errors import Refused
from .dependencies import AppState, Server
from .uploads import check_form_key

OWN_PAGE = re.compile(r"/(api/)?(tasks|submissions)(/\w[\w.-]*)+")
"""Where a sign-in may lead. Any other address could be another site's."""
sign_in_routes = APIRouter(include_in_schema=False)


def sign_in_page(state: AppState, request: Request, problem: str = "") -> str:
    wanted = str(getattr(request.state, "wanted", request.scope["path"]))
    return render(
        "course-sign-in.html", title=state.course.settings.title, problem=problem, next=_own(wanted)
    )


@sign_in_routes.post("/sign-in")
async def sign_in(request: Request, state: Server) -> Response:
    async with request.form(max_files=0) as form:
        token, request.state.wanted = str(form.get("token", "")), str(form.get("next", ""))
    member = state.course.store.holder_of_token(token)
    state.authenticator.charge(request, member)
    if not member:
        raise Refused(401, "That token is wrong, or has been replaced.")
    replaced = request.cookies.get(state.authenticator.cookie, "")
    cookie = await run_in_threadpool(state.course.store.sign_in, member, state.course.now(), replaced)
    response = RedirectResponse(_own(request.state.wanted), 303)
    seconds, secure = int(SESSION_LENGTH.total_seconds()), request.url.scheme == "https"
    response.set_cookie(state.authenticator.cookie, cookie, seconds, secure=secure, httponly=True)
    return response


@sign_in_routes.post("/sign-out")
async def sign_out(request: Request, state: Server) -> Response:
    if member := request.state.member:
        async with request.form(max_files=0) as form:
            check_form_key(request, form)
        if form.get("everywhere"):
            await run_in_threadpool(state.course.store.sign_out_everywhere, member)
        else:
            await run_in_threadpool(state.course.store.sign_out, request.state.secret)
    response = RedirectResponse("/", 303)
    response.delete_cookie(state.authenticator.cookie)
    return response


def _own(address: str) -> str:
    return address if OWN_PAGE.fullmatch(address) else "/"
