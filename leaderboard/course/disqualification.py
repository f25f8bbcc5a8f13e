"""What is disqualified is a student's network, under whatever name, format or declaration it comes back."""

import filecmp
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..copies.clustering import same_network
from ..copies.fingerprints import Fingerprint
from .course import Course
from .store import Submission


def with_disqualifications(course: Course, submissions: Iterable[Submission]) -> Iterator[Submission]:
    """Each that repeats a disqualified network of its own student's gets that one's reason.

    This is never stored, so one `--undo` lifts it from all of them. Another student's entry is never touched:
    they may be the one who was copied.
    """
    named = cache(course.store.disqualified)
    for one in submissions:
        if one.disqualified is None:
            for other in named(one.student, one.task):
                if _is_same(course, one, other):
                    one = replace(
                        one, disqualified=f"{other.disqualified} (same network as submission {other.id})"
                    )
                    break
        yield one


def _is_same(course: Course, one: Submission, other: Submission) -> bool:
    if one.fingerprint and other.fingerprint:
        return same_network(
            Fingerprint.from_bytes(one.fingerprint), Fingerprint.from_bytes(other.fingerprint)
        )
    with suppress(OSError):
        return filecmp.cmp(course.model_path(one), course.model_path(other), shallow=False)
    return False
