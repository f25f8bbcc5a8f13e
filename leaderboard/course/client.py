"""Handing in a model from a student's machine."""

import ipaddress
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from ...common.progress import progress_bar
from ...common.text import printable
from ...submissions.api import merged
from ...submissions.errors import UnreadableModel
from ...submissions.formats import contents, weights_beside
from ...submissions.grading.declaration import Declaration, declaration_path
from ...submissions.grading.html import grade_html
from ...submissions.grading.record import Grade
from ...submissions.grading.text import grade_text
from ...tasks import Task
from ...tasks.toml_writer import task_text
from ..errors import UnusableInput

SECONDS_TO_CONNECT, SECONDS_TO_ANSWER = 30, 300
FIRST_PAUSE, LONGEST_PAUSE = 0.3, 3
"""Seconds between questions about a queued grade."""
OUTDATED = "This grade is out of date: the task has changed, and your instructor has yet to regrade."


class Receipt(dict[str, Any]):
    """The server's JSON for a submission. Printed or in a notebook, it shows the grade and the standing."""

    @property
    def grade(self) -> Grade:
        return Grade.from_record(self)

    @property
    def lines(self) -> list[str]:
        """What follows the grade."""
        return [
            f"{'Already handed in' if self['repeated'] else 'Handed in'} as submission {self['id']}. "
            f"Quota left today: {self['quota_left']}.",
            *([f"It counts for your team, {self['team']}."] if self.get("team") else []),
            *(f"Attached: {one['file']}" for one in self.get("attachments", ())),
            *([f"Days late: {self['days_late']}."] if self["days_late"] else []),
            *self.get("standing", ()),
            *([OUTDATED] if self.get("outdated") else []),
        ]

    def __repr__(self) -> str:
        return "\n".join([grade_text(self.grade), "", *map(printable, self.lines)])

    def _repr_html_(self) -> str:
        return grade_html(self.grade, self.lines)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def submit(
    url: str,
    task: Task | str,
    model: Any,
    token: str,
    *,
    allow_http: bool = False,
    attach: Sequence[str | Path] = (),
    scaler: Any = None,
    **declarations: Any,
) -> Receipt:
    """Hand in a model, with `model`, `scaler` and `declarations` as `grade` takes them.

    A live model is first checked against its file, which takes the task itself and not only its name.
    Raises UnreadableModel if that fails, and UnusableInput if the course takes no submission.
    """
    name, known = (task, None) if isinstance(task, str) else (task.name, task)
    declared = merged(known, None, declarations)
    if isinstance(model, str | PathLike) and scaler is None:
        return send(url, name, model, token, allow_http=allow_http, attach=attach, declared=declared)
    if not known:
        raise TypeError("a live model is checked on its task's rows: give the task, as load_task returns it")
    from ...submissions.live.export import export

    exported = export(model, known, declared, scaler)
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"model{exported.suffix}")).write_bytes(exported.data)
        return send(url, name, path, token, allow_http=allow_http, attach=attach)


def send(
    url: str,
    task: str,
    model: str | PathLike[str],
    token: str,
    *,
    allow_http: bool = False,
    attach: Sequence[str | Path] = (),
    declared: Declaration | None = None,
    verbose: bool | None = None,
    **fields: str | float | None,
) -> Receipt:
    """Send a model with its MODEL.toml and ONNX weights, and give the server's grade.

    `attach` names a report or code to go with it.
    `declared` goes over its MODEL.toml, and `fields` are those of the form, as text.
    `verbose` shows a bar while a slow grade is queued, which by default only a notebook does.
    """
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise UnusableInput("give the course's address first, such as https://golf.example.edu")
    local = is_loopback(address.hostname)
    if address.scheme == "http" and not (local or allow_http):
        raise UnusableInput(
            f"http:// would show your token to anyone between here and {address.hostname}: "
            "use https://, or add --allow-http if you trust the network"
        )
    if not re.fullmatch(r"\w+", token := token.strip(), re.ASCII):
        raise UnusableInput("a token has only letters and digits: copy it again, without quotes")

    def with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    files = upload_fields(Path(model), list(map(Path, attach)), declared)
    server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
    with requests.Session() as session:
        # A proxy would take a token that is in the clear off this machine.
        session.trust_env = address.scheme == "https" or not local
        session.auth = with_token
        try:
            reply = session.post(
                f"{server}/api/tasks/{quote(task, safe='')}/submissions",
                fields,
                files=files,
                headers={"Prefer": "respond-async"},
                allow_redirects=False,
                timeout=(SECONDS_TO_CONNECT, SECONDS_TO_ANSWER),
            )
        except requests.RequestException as error:
            raise UnusableInput(
                f"{server} has no certificate that can be trusted: check the address"
                if "CERTIFICATE_VERIFY_FAILED" in str(error)
                else f"{server} didn't answer: check the address and the course's limit on an upload's size, "
                "and try again. Sending twice uses no more quota"
            ) from None
        return _once_graded(session, server, _receipt(server, reply), verbose)


def _once_graded(session: requests.Session, server: str, receipt: Receipt, verbose: bool | None) -> Receipt:
    """A slow grade is queued. The server may be restarted meanwhile, and keeps its queue."""
    if receipt["verdict"] != "queued":
        return receipt
    heard, pause = time.monotonic(), FIRST_PAUSE
    with progress_bar(verbose) as show:
        while receipt["verdict"] == "queued":
            show(
                receipt["progress"]["done"],
                f"Handed in as submission {receipt['id']}. {receipt['progress']['words']}",
            )
            time.sleep(pause := min(1.3 * pause, LONGEST_PAUSE))
            try:
                reply = session.get(
                    f"{server}/api/submissions/{receipt['id']:d}",
                    allow_redirects=False,
                    timeout=SECONDS_TO_CONNECT,
                )
                receipt.update(_receipt(server, reply))
                heard = time.monotonic()
            except (requests.RequestException, UnusableInput):
                if time.monotonic() - heard > SECONDS_TO_ANSWER:
                    raise UnusableInput(
                        f"it is handed in as submission {receipt['id']}, but the server stopped answering "
                        f"before it was graded: look later at {server}/submissions/{receipt['id']}"
                    ) from None
    receipt["quota_left"] += receipt["verdict"] == "invalid"
    return receipt


def _receipt(server: str, reply: requests.Response) -> Receipt:
    with suppress(ValueError):
        match reply.json():
            case {"id": int(), "verdict": _} as grade if reply.status_code in (200, 201, 202):
                return Receipt(grade)
            case {"detail": str(reason)}:
                raise UnusableInput(reason)
    moved = f", and points to {reply.headers['Location']}" if reply.is_redirect else ""
    raise UnusableInput(f"{server} answered {reply.status_code} {reply.reason} without a grade{moved}")


def upload_fields(
    model: Path, attached: Sequence[Path], declared: Declaration | None = None
) -> list[tuple[str, tuple[str, bytes]]]:
    """Each file's field of the form, name and bytes."""
    if lacking := [path for path in attached if not path.is_file()]:
        raise UnusableInput(f"{lacking[0]} is no file to attach: check its name, or zip it if it is a folder")
    if len({path.name for path in attached}) < len(attached):
        raise UnusableInput("two attachments have one name: rename one, or zip them")
    try:
        data = contents(model)
        said = declared.over(Declaration.beside(model)).said() if declared and declared.said() else None
    except UnreadableModel as error:
        raise UnusableInput(f"{model}: {error}") from None
    beside = [("declaration", path) for path in [declaration_path(model)] if path and not said]
    beside += [("weights", path) for path in weights_beside(model, data)]
    beside += [("attachment", path) for path in attached]
    return [
        ("model", (model.name, data)),
        *([("declaration", ("MODEL.toml", task_text(said).encode()))] if said else []),
        *((field, (path.name, path.read_bytes())) for field, path in beside),
    ]
