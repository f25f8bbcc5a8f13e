"""Handing in a model from a student's machine."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from ...submissions.errors import UnreadableModel
from ...submissions.formats import contents, weights_beside
from ...submissions.grading.declaration import declaration_path
from ..errors import UnusableInput

SECONDS_TO_CONNECT, SECONDS_TO_ANSWER = 30, 300


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def submit(
    url: str,
    task: str,
    model: str | Path,
    token: str,
    *,
    allow_http: bool = False,
    attach: Sequence[str | Path] = (),
    **declared: str | int | None,
) -> dict[str, Any]:
    """Send a model with its MODEL.toml and ONNX weights, and give the server's grade.

    `attach` names a report or code to go with it.
    `declared` takes the form's fields: columns, encoding, scaling and epochs.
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

    files = upload_fields(Path(model), list(map(Path, attach)))
    server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
    with requests.Session() as session:
        # A proxy would take a token that is in the clear off this machine.
        session.trust_env = address.scheme == "https" or not local
        try:
            reply = session.post(
                f"{server}/api/tasks/{quote(task, safe='')}/submissions",
                declared,
                files=files,
                auth=with_token,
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
    with suppress(ValueError):
        match reply.json():
            case {"id": _, "verdict": _} as grade if reply.status_code in (200, 201):
                return dict(grade)
            case {"detail": str(reason)}:
                raise UnusableInput(reason)
    moved = f", and points to {reply.headers['Location']}" if reply.is_redirect else ""
    raise UnusableInput(f"{server} answered {reply.status_code} {reply.reason} without a grade{moved}")


def upload_fields(model: Path, attached: Sequence[Path]) -> list[tuple[str, tuple[str, bytes]]]:
    """Each file's field of the form, name and bytes."""
    if lacking := [path for path in attached if not path.is_file()]:
        raise UnusableInput(f"{lacking[0]} is no file to attach: check its name, or zip it if it is a folder")
    if len({path.name for path in attached}) < len(attached):
        raise UnusableInput("two attachments have one name: rename one, or zip them")
    try:
        data = contents(model)
    except UnreadableModel as error:
        raise UnusableInput(f"{model}: {error}") from None
    beside = [("declaration", path) for path in [declaration_path(model)] if path]
    beside += [("weights", path) for path in weights_beside(model, data)]
    beside += [("attachment", path) for path in attached]
    return [
        ("model", (model.name, data)),
        *((field, (path.name, path.read_bytes())) for field, path in beside),
    ]
