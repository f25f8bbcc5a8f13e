"""Which of two grades is the better, in a task's contest."""

import math

from ..submissions import Grade
from ..tasks.contest import Contest

Merit = tuple[float, ...]
"""Lower is better. The second number of a pass is what is ranked, and the third breaks ties."""


def merit_of(contest: Contest, grade: Grade) -> Merit:
    """A size that an older netgolf didn't measure is the worst of all, until the entry is graded again."""
    measured = grade.size(contest.size)
    size = math.inf if measured is None else measured
    if grade.verdict == "pass":
        error = grade.metric.to_error(float(grade.test or 0))
        return (0, size, error) if contest.rank_by == "size" else (0, error, size)
    if grade.verdict == "fail":
        return 1, grade.breaks_a_limit, grade.worst_error, size
    return 2, -1 if grade.is_pending else 0


def matches(merit: Merit, reference: Merit) -> bool:
    """Whether it does at least as well, leaving aside what only breaks ties."""
    return merit[:-1] <= reference[:-1] if merit[0] == reference[0] else merit < reference
