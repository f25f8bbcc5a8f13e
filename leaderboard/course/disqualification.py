"""What is disqualified is a student's network, under whatever name, format or declaration it comes back."""

import filecmp
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ...common.hidden_files import LITTER
from ..copies.clustering import same_network
from ..copies.fingerprints import Fingerprint
from ..entries import Student
from .course import Course
from .store import Submission


def with_disqualifications(course: Course, submissions: Iterable[Submission]) -> Iterator[Submission]:
    """Each that repeats a disqualified network of its own student's or team's gets that one's reason.

    This is never stored, so one `--undo` lifts it from all of them. Another student's entry is never touched:
    they may be the one who was copied.
    """
    if not course.store.has_disqualified():
        yield from submissions
        return
    teams = course.teams

    @cache
    def named(whose: str, task: str) -> list[Submission]:
        return course.store.disqualified(teams.entrants(task).get(whose) or Student(whose, ""), task)

    for one in submissions:
        if one.disqualified is None:
            for other in named(one.entrant, one.task):
                if _is_same(course, one, other):
                    one = replace(
                        one, disqualified=f"{other.disqualified} (same network as submission {other.id})"
                    )
                    break
        yield one


def _is_same(course: Course, one: Submission, other: Submission) -> bool:
    """One whose files are lost bars no other, since that may be why it was disqualified."""
    if not course.is_intact(other):
        return False
    if (
        one.fingerprint
        and other.fingerprint
        and same_network(Fingerprint.from_bytes(one.fingerprint), Fingerprint.from_bytes(other.fingerprint))
    ):
        return True
    mine, theirs = (_weights(course, submission) for submission in (one, other))
    return len(mine) == len(theirs) and all(map(partial(filecmp.cmp, shallow=False), mine, theirs))


def _weights(course: Course, submission: Submission) -> list[Path]:
    """Its model and side files, without the declaration: fed another way, they are still the same network."""
    if not course.is_intact(submission):
        return []
    model = course.model_path(submission)
    others = set(model.parent.iterdir()) - {
        model,
        *(model.with_name(name) for name in (f"{model.name}.toml", *LITTER)),
    }
    return [model, *sorted(others)]
