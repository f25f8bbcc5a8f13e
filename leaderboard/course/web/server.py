"""The course server: one process, which needs nothing but the course's folder."""

import asyncio
import errno
import gc
import shutil
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import filelock
import python_multipart  # noqa: F401 (Starlette would miss it only at the first upload)
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from threadpoolctl import threadpool_limits

from ....submissions.errors import GradingFault
from ....submissions.sandbox.pool import readying_readers, stop_grading
from ....tasks import UnusableTask
from ...errors import UnusableInput
from ...grading import check_can_grade
from ..admin.maintenance import refresh_fingerprints
from ..course import Clock, Course, system_clock
from ..errors import Refused
from .api import api
from .dependencies import AppState
from .middleware import LimitsMiddleware, is_for_api
from .pages import pages, problem_page
from .sign_in import sign_in_page, sign_in_routes
from .uploads import GRADING_SLOTS, log

SCRATCH, LOCK = ".scratch", ".serving"
SECONDS_TO_FINISH = 25
"""For the uploads under way when the server is told to stop."""
SECONDS_TO_ANSWER = 2
"""After that, to tell those whose grades were stopped."""
ENDED = "You were no longer signed in, so nothing was handed in. Sign in, and send it again."


def serve(
    folder: str | Path,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[str], None] = lambda address: None,
    clock: Clock = system_clock,
) -> None:
    """Run until interrupted. It takes over the process's temporary folder. Port 0 is any that is free."""
    with Course(folder, _report_mistake, clock) as course:
        course.store.check_writable()
        try:
            lock = filelock.FileLock(course.folder / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise UnusableInput(f"{folder} is being served already: stop that server first") from None
        with lock, _listening(host, port) as listener:
            # Uploads are spooled here, where what a killed server left is found again and cleared.
            shutil.rmtree(scratch := course.folder.absolute() / SCRATCH, ignore_errors=True)
            scratch.mkdir(0o700, exist_ok=True)
            tempfile.tempdir = str(scratch)
            with readying_readers(GRADING_SLOTS):
                state = AppState(course)
                assignments = course.assignments()
            for assignment in assignments:
                check_can_grade(assignment.task)
                for notice in refresh_fingerprints(course, assignment):
                    log.warning("%s", notice)
                state.boards.view(assignment)
            address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            config = uvicorn.Config(
                _app(state, lambda: on_ready(address)),
                log_config=None,
                log_level="warning",
                access_log=False,  # an address may hold anything, even a token that a student pasted there
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=SECONDS_TO_FINISH + SECONDS_TO_ANSWER,
            )
            with threadpool_limits(1):  # the graders already keep every core busy
                try:
                    _Server(config).run([listener])
                finally:  # a second Ctrl-C skips the orderly end
                    stop_grading()


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(SECONDS_TO_FINISH, stop_grading)
        await super().shutdown(sockets)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise UnusableInput(
            f"can't listen on {host}, port {port} ({cause}): give another --port or --host"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _app(state: AppState, on_ready: Callable[[], None]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # or a request now and then would wait for a pass over all that is loaded
        state.queue.start()
        on_ready()
        yield
        stop_grading()
        state.uploads.close()
        state.queue.close()
        state.course.store.close()  # here, since uvicorn ends the process with the signal that stopped it

    # FastAPI's own pages about the API load their scripts from another site.
    app = FastAPI(title="netgolf course", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.netgolf = state
    app.include_router(api)
    app.include_router(pages)
    app.include_router(sign_in_routes)
    app.add_middleware(LimitsMiddleware, authenticator=state.authenticator, answer=_answer)
    for kind in (
        *(Refused, HTTPException, RequestValidationError, ClientDisconnect),
        *(OSError, GradingFault, UnusableInput, UnusableTask),
    ):
        app.add_exception_handler(kind, _answer)
    return app


async def _answer(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error, handing_in=request.scope["path"].endswith("/submissions"))
    message, status = str(refusal), refusal.status
    headers = refusal.headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {})
    followed_a_link = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if is_for_api(request) and not followed_a_link:
        return JSONResponse({"detail": message}, status, headers)
    # Someone else at a stranger's address may be the flood, and a right token gets through it.
    if status == 401 or (status == 429 and not request.state.member):
        problem = message if request.scope["path"] == "/sign-in" else ENDED * (request.method == "POST")
        return HTMLResponse(sign_in_page(request.app.state.netgolf, request, problem), status, headers)
    return HTMLResponse(problem_page(request, message), status, headers)


def _as_refusal(error: Exception, handing_in: bool) -> Refused:
    match error:
        case Refused():
            return error
        case HTTPException():
            return Refused(error.status_code, error.detail)
        case RequestValidationError():
            return Refused(404, "Not Found")
        case ClientDisconnect():
            return Refused(400, "The upload was cut off.")
    log.error("a request failed: %s", error)
    lost = ", so nothing was handed in and no quota was used" if handing_in else ""
    if isinstance(error, GradingFault):
        return Refused(
            503,
            f"The server failed to grade this, which is no fault of yours{lost}. "
            "Send it again, and tell your instructor if that fails too.",
        )
    if not isinstance(error, OSError):
        return Refused(503, "The course's files have a mistake: tell your instructor.")
    cause = "disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "disk is full or failing"
    return Refused(507, f"The server's {cause}{lost}. Tell your instructor, and try again.")


def _report_mistake(mistake: Exception) -> None:
    log.error("%s. Until that is corrected, the change is ignored.", mistake)
