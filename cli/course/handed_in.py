"""Listing, adding, disqualifying and regrading submissions."""

from typing import Annotated

from typer import Argument, Exit, Option

from ..options import (
    ENCODING,
    SCALING,
    Attach,
    Columns,
    Cutoff,
    EncodingName,
    Epochs,
    Fill,
    Gaps,
    Json,
    Mean,
    ModelFile,
    ScalingName,
    Std,
)
from ..output import FAILED, Refusal, checking_arguments, say, say_json, table
from .arguments import WHO, Folder, SetTask, opened, say_skipped


def hand_in(
    folder: Folder,
    task: SetTask,
    student: Annotated[str, Argument(metavar="STUDENT", help=WHO)],
    file: ModelFile,
    received: Annotated[
        str, Option(metavar="'YYYY-MM-DD HH:MM'", help="When it counts as received, on the course's clock.")
    ],
    columns: Columns = None,
    encoding: Annotated[EncodingName | None, ENCODING] = None,
    scaling: Annotated[ScalingName | None, SCALING] = None,
    missing: Gaps = None,
    fill: Fill = None,
    cutoff: Cutoff = None,
    mean: Mean = None,
    std: Std = None,
    epochs: Epochs = None,
    attach: Attach = None,
    as_json: Json = False,
) -> None:
    """Hand in a model for a student, even to a closed task. It uses no quota."""
    from ...leaderboard.course.admin.by_hand import hand_in_for
    from ...leaderboard.course.live_standings import Boards
    from ...submissions import Declaration
    from ...submissions.grading.text import grade_text

    with checking_arguments():
        declared = Declaration.from_text(
            columns=columns or None,
            encoding=encoding,
            scaling=scaling,
            missing=missing,
            fill=fill,
            cutoff=cutoff,
            mean=mean,
            std=std,
            epochs=epochs,
        )
    with opened(folder) as course:
        one, new = hand_in_for(course, task, student, file, received, declared, attach or ())
        [receipt], time = Boards(course).receipts([one], one.student), course.settings.show(one.received)
    if as_json:
        say_json(receipt.to_json() | {"student": one.student, "repeated": not new})
    else:
        say(
            *grade_text(receipt.entry.grade, str(file)).splitlines(),
            "",
            f"{'Handed in' if new else 'Already handed in'} for {receipt.team or receipt.sender} "
            f"as submission {one.id}, received on {time}. Days late: {receipt.entry.days_late}.",
        )
    raise Exit(0 if receipt.entry.grade.verdict == "pass" else FAILED)


def submissions(
    folder: Folder,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only this task's.")] = None,
    student: Annotated[str | None, Option("--student", metavar="STUDENT", help=WHO)] = None,
    as_json: Json = False,
) -> None:
    """List what was handed in, with each submission's id and file."""
    from ...leaderboard.course.live_standings import Boards

    with opened(folder) as course:
        settings, whose = course.settings, student and course.store.member(student).id
        task = task and course.assignment(task).name
        stored = course.submissions_of(whose, task) if whose else course.store.submissions(task=task)
        receipts = Boards(course).receipts(stored, whose or "")
        found = [(one, str(course.model_path(one.submission))) for one in receipts]
    if as_json:
        shown = []
        for receipt, path in found:
            record = receipt.to_json()
            for keys, attached in zip(record["attachments"], receipt.attachments, strict=True):
                keys["path"] = str(course.attachment_path(attached))
            shown.append(record | {"student": receipt.submission.student, "path": path})
        return say_json({"submissions": shown})
    rows = []
    for receipt, path in found:
        one, grade, late = receipt.submission, receipt.entry.grade, receipt.entry.days_late or ""
        verdict = grade.verdict + " (out of date)" * receipt.outdated
        size = "" if grade.parameters is None else f"{grade.parameters:,}"
        who = one.student + f" ({receipt.team})" * bool(receipt.team) + ", by you" * one.by_instructor
        rows.append([str(one.id), one.task, who, settings.show(one.received), str(late), verdict, size, path])
        for attached in receipt.attachments:
            time, place = settings.show(attached.received), str(course.attachment_path(attached))
            rows.append(["", "", "", time, "", "attachment", "", place])
    say(*table(rows, ("id", "task", "student", "received", "days late", "verdict", "parameters", "file")))


def disqualify(
    folder: Folder,
    number: Annotated[int, Argument(metavar="ID", help="From netgolf course submissions.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Its author will see this.", show_default=False)] = "",
    undo: Annotated[bool, Option("--undo", help="Let it count again.")] = False,
) -> None:
    """Stop a student's network from counting, however often it is sent. Their next best takes its place."""
    from ...leaderboard.course.disqualification import with_disqualifications

    if bool(reason.strip()) == undo:
        raise Refusal("give either --reason TEXT or --undo")
    with opened(folder) as course:
        course.store.disqualify(number, reason.strip() or None)
        [one] = with_disqualifications(course, course.store.submissions(id=number))
    if undo and one.disqualified is not None:
        raise Refusal(f"submission {number} stays disqualified: {one.disqualified}. Undo that one")
    say(
        f"Submission {number} to {one.task} by {one.student} {'counts again' if undo else 'is disqualified'}."
    )


def regrade(folder: Folder, task: SetTask, as_json: Json = False) -> None:
    """Grade a task's submissions again, after a change to its file."""
    from ...leaderboard.course.admin.maintenance import regrade

    with opened(folder) as course:
        report = regrade(course, task, verbose=True)
    skipped = say_skipped(report, "keeps its old grade")
    if as_json:
        return say_json(
            {"task": task, "regraded": report.done, "changed": report.changed, "skipped": skipped}
        )
    say(f"Submissions graded again: {report.done:,}. Verdicts changed: {report.changed:,}.")
