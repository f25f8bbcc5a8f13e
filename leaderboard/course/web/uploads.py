"""Taking uploads, and sharing the graders among them so that no student holds up another."""

import asyncio
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from typing import TypeVar, get_args

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

from ....common.text import printable
from ....submissions import Declaration
from ....submissions.formats import USUAL_SUFFIXES
from ....submissions.grading.declaration import Layout
from ....submissions.sandbox.turns import taking_turns
from ....tasks.preprocessing import ENCODINGS, SCALINGS
from ...intake.unpacking import file_name
from ...lms.roster import Member
from ..course import Course
from ..errors import Refused
from ..grading_queue import GradingQueue
from ..store import Submission
from ..submit import Upload, hand_in
from ..tokens import form_key

GRADING_SLOTS = min((os.cpu_count() or 1) + 1, 6)
"""Files graded at once. One more than there are cores, since each spends a while waiting for the disk."""
PATIENCE_SECONDS = 0.5
"""After this long a file gives up its slot, and goes on beside the others."""
MAX_GRADERS = 16
MAX_WAITING = 32
"""Of one student's uploads."""
MAX_FILES = 32
FILE = {"type": "string", "format": "binary"}
FILE_FIELDS = {
    "model": FILE | {"description": f"A model file ({', '.join(USUAL_SUFFIXES)}), or a zip of one."},
    "declaration": FILE | {"description": "Its MODEL.toml."},
    "weights": {
        "type": "array",
        "items": FILE,
        "description": "The files in which an ONNX model has weights.",
    },
    "attachment": {"type": "array", "items": FILE, "description": "A report or code, which is only stored."},
}
TEXT_FIELDS = {
    "columns": {"type": "string", "description": "Names in the model's order, parted by commas."},
    "encoding": {"enum": ENCODINGS},
    "scaling": {"enum": SCALINGS},
    "missing": {"type": "string", "description": "Columns whose zeros are missing cells: a, b. Or a=-1."},
    "fill": {"type": "string", "description": "A rule such as median, a number, or a=mean, b=80."},
    "cutoff": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    "mean": {"type": "string", "description": "For images: the model takes (pixel / 255 - mean) / std."},
    "std": {"type": "string", "description": "For images: one number, or one for each channel, as for mean."},
    "layout": {"enum": get_args(Layout)},
    "epochs": {"type": "integer", "minimum": 1},
}
"""The form, with each field's JSON schema."""
FORM_KEY = "form_key"
Answer = TypeVar("Answer")
log = logging.getLogger("netgolf")


class UploadQueue:
    def __init__(self, course: Course, slow: GradingQueue) -> None:
        self._course, self._slow = course, slow
        self._graders, self._slots = ThreadPoolExecutor(MAX_GRADERS), asyncio.Semaphore(GRADING_SLOTS)
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: Counter[str] = Counter()

    async def take(
        self,
        request: Request,
        task: str,
        member: Member,
        reply: Callable[[Submission, bool], Answer],
        *,
        browser: bool,
    ) -> Answer:
        """`reply` is given the submission once it is on the disk, and whether it is new."""
        if self._waiting[member.id] >= MAX_WAITING:
            raise Refused(429, f"{MAX_WAITING} of your uploads are under way: wait for their grades.", 1)
        self._waiting[member.id] += 1
        try:
            async with request.form(max_files=MAX_FILES, max_fields=MAX_FILES) as form:
                if browser:
                    check_form_key(request, form)
                upload = _upload(request, form)
                # One at a time, so no student or team passes the quota by hurrying, or takes two graders.
                async with self._turns[self._course.teams.entrant_id(member.id, task)]:
                    async with self._slots:
                        job = self._graders.submit(self._hand_in, task, member, upload, reply)
                        await asyncio.wait([work := asyncio.wrap_future(job)], timeout=PATIENCE_SECONDS)
                    return await work
        finally:
            self._waiting[member.id] -= 1

    def _hand_in(
        self, task: str, member: Member, upload: Upload, reply: Callable[[Submission, bool], Answer]
    ) -> Answer:
        with taking_turns(), self._course.steady():
            submission, new = hand_in(self._course, task, member, upload)
            if new:
                verdict = submission.grade.verdict
                log.info("submission %d to %s by %s: %s", submission.id, task, printable(member.id), verdict)
            if submission.is_waiting:
                self._slow.add(submission)
            return reply(submission, new)

    def close(self) -> None:
        self._graders.shutdown()


def check_form_key(request: Request, form: FormData) -> None:
    if not compare_digest(str(form.get(FORM_KEY)).encode(), form_key(request.state.secret).encode()):
        raise Refused(403, "This form is out of date or from another site: load the page again.")


def _upload(request: Request, form: FormData) -> Upload:
    texts: dict[str, str] = {}
    sent: dict[str, list[UploadFile]] = {field: [] for field in FILE_FIELDS}
    for field, value in form.multi_items():
        if field == FORM_KEY or not (
            value.strip() if isinstance(value, str) else value.filename or value.size
        ):
            continue  # a browser sends the fields that were left empty, too
        if field in TEXT_FIELDS and isinstance(value, str) and field not in texts:
            texts[field] = value.strip()
        elif field in FILE_FIELDS and isinstance(value, UploadFile):
            sent[field].append(value)
        else:
            raise Refused(
                422,
                f"The field {field[:100]!r} is unknown, repeated or of the wrong kind. "
                f"Send files as {', '.join(FILE_FIELDS)}, and text as {', '.join(TEXT_FIELDS)}.",
            )
    if len(sent["model"]) != 1 or len(sent["declaration"]) > 1:
        raise Refused(422, "Send one file in the multipart field model, with at most one declaration.")
    model, *weights = (_name(one, "model") for one in (*sent["model"], *sent["weights"]))
    attachments = {_name(one, "attachment"): one.file for one in sent["attachment"]}
    names = [model, *weights, *(f"{model}.toml" for _ in sent["declaration"])]
    if len({name.casefold() for name in names}) < len(names) or len(attachments) < len(sent["attachment"]):
        raise Refused(422, "Two of the files have one name: send each once.")
    streams = (one.file for one in (*sent["model"], *sent["weights"], *sent["declaration"]))
    files = dict(zip(names, streams, strict=True))
    return Upload(model, files, _declared(texts), request.state.received, attachments)


def _name(file: UploadFile, default: str) -> str:
    return file_name((file.filename or default).replace("\\", "/"))


def _declared(texts: dict[str, str]) -> Declaration:
    try:
        return Declaration.from_text(**texts)
    except ValueError as error:
        raise Refused(422, f"The form has a mistake in {error}.") from None
