"""Regrading and backing up, both safe while the server runs."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...tasks import copy_task
from ..archives import UnusableInput
from ..grading import reader_pool
from .creating import drafting
from .folder import DATABASE, FILES, SETTINGS, TASKS, Course
from .handing_in import graded_again


def regrade(
    course: Course, name: str, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> tuple[int, int]:
    """Grade a task's stored files again. Gives how many there are, and how many verdicts changed.

    The new grades replace the old all at once, so nobody sees a ranking that is half done.
    """
    assignment, submissions = course.assignment(name), list(course.store.submissions(task=name))
    grades, changed = [], 0
    with reader_pool() as pool:
        work = pool.map(partial(graded_again, course, assignment.task), submissions)
        for submission, graded in zip(submissions, work, strict=True):
            grades.append((submission.id, graded))
            changed += graded.entry.grade["verdict"] != submission.grade["verdict"]
            on_progress(len(grades), len(submissions))
    course.store.replace_grades(grades, assignment.task, assignment.version)
    return len(grades), changed


def back_up(course: Course, folder: str | Path) -> int:
    """Write a course folder that needs nothing else, without tokens.csv. Gives its number of submissions."""
    folder = Path(folder)
    if any(folder.resolve().is_relative_to((course.folder / own).resolve()) for own in (TASKS, FILES)):
        raise UnusableInput(f"{folder} is among what would be copied: choose another folder")
    assignments, count = course.assignments(), 0
    with drafting(folder) as draft:
        shutil.copyfile(course.folder / SETTINGS, draft / SETTINGS)
        shutil.copytree(course.folder / TASKS, draft / TASKS, dirs_exist_ok=True)
        for assignment in assignments:  # which may since have been made to extend a file elsewhere
            copy_task(assignment.task, draft / TASKS, private=True, replace=True)
        course.store.copy_to(draft / DATABASE)
        with Course(draft) as copy:
            # A row is stored only after its files, and those never change.
            for submission in copy.store.submissions():
                shutil.copytree(course.files_of(submission.digest), copy.files_of(submission.digest))
                count += 1
    return count
