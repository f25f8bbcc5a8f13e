"""What every request passes before any of its body is read: who sent it, how often, and how much of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...lms.roster import Member
from ..course import Course
from ..errors import Refused
from ..tokens import form_key

MAX_FORM_BYTES = 2**12
"""Of a request, apart from its files."""
MAX_SILENT_SECONDS = 60
"""In the middle of an upload."""
LINGER_SECONDS = 5
"""A sender who is cut off in mid-upload may never read the refusal, so it has this long to notice."""
MAX_SENDERS = 50_000
STRANGERS_SHARE = 0.1
"""What a request without any token costs. A whole class may come from one address to sign in."""
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Authenticator:
    """Tells who sent a request, and limits each sender's rate. It is for the event loop's thread."""

    def __init__(self, course: Course) -> None:
        self.course, self.now = course, course.now
        self._spent: dict[object, tuple[float, float]] = {}
        """For each sender, the share of a minute's requests that it had used, and when."""
        # Browsers share cookies among a host's ports, on which other courses may run.
        self.cookie = f"netgolf-{form_key(course.store.pseudonym_key)[:8]}"

    def admit(self, request: Request) -> None:
        """Notes the sender as `request.state.member`, or None. Raises Refused."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        posting, api, store = request.method == "POST", is_for_api(request), self.course.store
        secret = member = None
        if scheme.lower() == "bearer":
            member = store.holder_of_token(secret := token)
        elif not (posting and api) and (secret := request.cookies.get(self.cookie)):
            member = store.holder_of_cookie(secret, self.course.now())
        request.state.member, request.state.secret = member, secret
        # Signing in is charged once its token is known, so no flood locks out those who share an address.
        # A cookie that has ended is no guess at a token, and a whole class may come back with one.
        leaving = member and not scheme and request.scope["path"] == "/sign-out"
        if not (posting and (leaving or request.scope["path"] == "/sign-in")):
            self.charge(request, member, 1 if member or scheme else STRANGERS_SHARE)
        if posting and not api and _is_cross_site(request):
            raise Refused(403, "This form was sent from another site. Use the course's own page.")
        request.state.upload_mib = self.course.settings.upload_mib if member else 0

    def charge(self, request: Request, member: Member | None, requests: float = 1) -> None:
        sender, now = member or (request.client and request.client.host), time.monotonic()
        spent, then = self._spent.pop(sender, (0, now))
        spent, cost = max(spent - (now - then) / 60, 0), requests / self.course.settings.requests_a_minute
        excess = spent + cost - 1
        self._spent[sender] = spent if excess > 1e-9 else spent + cost, now
        if len(self._spent) > MAX_SENDERS:
            del self._spent[next(iter(self._spent))]
        if excess > 1e-9:
            raise Refused(429, "Too many requests: wait a little, and try again.", 60 * excess)


class LimitsMiddleware:
    """Asks the authenticator, holds a body to its limit, and notes its end as `state.received`."""

    def __init__(
        self,
        app: ASGIApp,
        authenticator: Authenticator,
        answer: Callable[[Request, Exception], Awaitable[Response]],
    ) -> None:
        self._app, self._authenticator, self._answer = app, authenticator, answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, arrived = Request(scope), 0
        request.state.member = None
        announced = int(request.headers.get("content-length", 0))
        unread = bool(announced) or "transfer-encoding" in request.headers

        def check(size: int) -> None:
            if size > (mib := request.state.upload_mib) * 2**20 + MAX_FORM_BYTES:
                limit = f"the limit of {mib:g} MiB: send the model alone" if mib else "any form of ours"
                raise Refused(413, f"The upload is larger than {limit}.")

        async def metered_receive() -> Message:
            nonlocal arrived, unread
            if not unread:
                return await receive()
            check(announced)
            try:
                async with asyncio.timeout(MAX_SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise Refused(408, "The upload stalled, and was not handed in: send it again.") from None
            request.state.received, unread = self._authenticator.now(), message.get("more_body", False)
            check(arrived := arrived + len(message.get("body", b"")))
            return message

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | ({"Connection": "close"} if unread else {}))
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while (await receive()).get("more_body"):
                            pass
                message = {"type": "http.response.body"}
            await send(message)

        app = self._app
        try:
            with self._authenticator.course.steady():
                self._authenticator.admit(request)
        except (Refused, OSError) as error:
            app = await self._answer(request, error)
        await app(scope, metered_receive, guarded_send)


def is_for_api(request: Request) -> bool:
    return str(request.scope["path"]).startswith("/api/")


def _is_cross_site(request: Request) -> bool:
    """Browsers send the first header only to TLS and loopback addresses, and the second with every form."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
