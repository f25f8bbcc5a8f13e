"""How late each attempt was, from whatever the download and the gradebook say."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ...common.text import plain
from ..entries import Student, days_late
from ..errors import UnusableInput
from ..intake.attempts import Attempt
from .gradebooks import Gradebook

MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
MONTHS = {name: number for names in MONTH_NAMES for number, name in enumerate(names.split(), 1)}
CLOCK = re.compile(r"(\d\d?):(\d\d)(?::\d\d)? ?(?:([ap])\.? ?m\b)?")
LATE_BY = re.compile(r"((?:\d+ (?:year|day|hour|min|sec)s? )+)late\b")
"""In the status column of an English worksheet."""
DAYS_IN = {"year": 365, "day": 1}
MOODLE_REMEDY = "give its grading worksheet as --gradebook, with --deadline unless it is in English"


def with_lateness(
    attempts: list[Attempt],
    students: Mapping[Student, Student],
    book: Gradebook | None,
    deadline: datetime | None,
    *,
    needed: bool,
) -> list[Attempt]:
    """Raises UnusableInput if a deadline would do nothing, or if lateness is `needed` and an option lacks."""

    def timed(attempt: Attempt) -> Attempt:
        rows = students[attempt.student].rows if attempt.student.system == "Moodle" else ()
        time = attempt.time
        if book and rows and deadline and (cell := book.handed_in.get(rows[0])):
            time = _moodle_time(cell)
        if time and deadline:
            return replace(attempt, time=time, days_late=days_late(time, deadline))
        if book and rows and rows[0] in book.statuses:
            return replace(attempt, days_late=_days_in(book.statuses[rows[0]]))
        return attempt

    attempts = list(map(timed, attempts))
    systems = {one.student.system for one in attempts if one.student.system}
    if deadline and not any(one.time for one in attempts):
        other = f", or {MOODLE_REMEDY}" if "Moodle" in systems and not book else ""
        raise UnusableInput(f"nothing says when the files were handed in: leave out the deadline{other}")
    if needed and systems and all(one.days_late is None for one in attempts):
        remedy = MOODLE_REMEDY if "Moodle" in systems else "give --deadline"
        raise UnusableInput(
            f"the task has a late penalty, but the download doesn't say who was late: {remedy}, "
            "or set marks.late_penalty = 0"
        )
    return attempts


def _days_in(status: str) -> int:
    """Part of a day counts as one."""
    found = LATE_BY.search(plain(status))
    parts = re.findall(r"(\d+) (year|day|hour|min|sec)", found[1]) if found else []
    whole = sum(int(count) * DAYS_IN.get(unit, 0) for count, unit in parts)
    return whole + any(unit not in DAYS_IN for _, unit in parts)


def _moodle_time(cell: str) -> datetime:
    """Such as "Mittwoch, 1. Mai 2030, 09:00", or in figures with the year first."""
    text = plain(cell)
    if (clock := CLOCK.search(text)) and not re.search("午|오[전후]", text):  # East Asia's am and pm
        date = text.replace(clock[0], " ")
        months = [MONTHS[word] for word in re.findall(r"[^\W\d]+", date) if word in MONTHS]
        figures = [int(figure) for figure in re.findall(r"\d+", date)]
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
        with suppress(ValueError, OverflowError):
            year, month, day = (max(figures), *months, min(figures)) if len(figures) == 2 else figures
            if year >= 2000:
                return datetime(year, month, day, hour, int(clock[2]))
    raise UnusableInput(
        f"the gradebook's time of submission {cell!r} can't be read: set Moodle's language to English, "
        "and download the worksheet again"
    )
