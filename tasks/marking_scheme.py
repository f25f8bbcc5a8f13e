"""The [marks] and [[references]] of a task file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ..common.number_display import show_number
from ..common.validation import Strict
from .contest import Contest

Amount = Annotated[float, Field(ge=0, le=1e6)]


class Reference(Strict):
    """A model of the instructor's, against which entries are shown and perhaps marked."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    file: Path | None = None
    """None in the students' copy of a task."""
    mark: Amount | None = None
    """With `Marks.by` "references": the mark for doing at least as well."""


class Marks(Strict):
    """How standings become marks."""

    by: Literal["rank", "ratio", "references"] = "rank"
    best: Annotated[Amount, Field(gt=0)] = 100
    """For the winner. Marks are out of this."""
    last_pass: Amount = 60
    best_fail: Amount = 50
    """What a failing entry's mark approaches as its score approaches the threshold."""
    late_penalty: Amount = 0
    """Marks taken off for each day, or part of one."""
    private_margin: Amount = 2
    """The standard errors by which the score on the private rows may miss the threshold."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if not self.best >= self.last_pass >= self.best_fail:
            raise ValueError(
                f"best ({show_number(self.best)}), last_pass ({show_number(self.last_pass)}) "
                f"and best_fail ({show_number(self.best_fail)}) "
                "must each be no more than the one before: set all three"
            )
        return self

    def check(self, references: Sequence[Reference]) -> None:
        """Raises ValueError unless the references can be told apart, and suit this scheme."""
        if twice := [name for name, count in Counter(one.name for one in references).items() if count > 1]:
            raise ValueError(f"references: two have the name {twice[0]!r}: rename one")
        if self.by != "references":
            return
        if all(one.mark is None for one in references):
            raise ValueError('marks.by: "references" needs a [[references]] table that has a mark')
        for one in references:
            if one.mark is not None and not self.last_pass <= one.mark <= self.best:
                raise ValueError(
                    f"references: the mark of {one.name!r} must lie from marks.last_pass "
                    f"({show_number(self.last_pass)}), which any pass gets, to marks.best "
                    f"({show_number(self.best)}): change it, or them"
                )

    def in_words(self, contest: Contest, references: Sequence[Reference]) -> str:
        failing, penalty = show_number(self.best_fail), show_number(self.late_penalty)
        late = f" Each day late, or part of one, costs {penalty}." if self.late_penalty else ""
        return (
            f"{self._passing_in_words(contest, references)} "
            f"A failing entry gets up to {failing}, by how far its worst score came from the "
            f"baseline towards the threshold, and 0 if it breaks a limit.{late}"
        )

    def _passing_in_words(self, contest: Contest, references: Sequence[Reference]) -> str:
        best, last, between = map(show_number, (self.best, self.last_pass, self.best - self.last_pass))
        by_size = contest.rank_by == "size"
        if self.by == "references":
            marked = sorted((one.mark, one.name) for one in references if one.mark is not None)
            steps = ", ".join(f"{show_number(mark)} for {name}" for mark, name in marked)
            match = f"at most as many {contest.unit}" if by_size else "at least as good a test score"
            return (
                f"A pass gets {last}, or the mark of the best reference that it matches by having {match}: "
                f"{steps}."
            )
        if self.by == "rank":
            others = f"marks fall evenly by rank to {last} for the last that passes"
        elif by_size:
            others = f"any other gets {last}, plus {between} times the smallest count divided by its own"
        else:
            others = f"marks fall evenly with the test score to {last} at the threshold"
        winner = "smallest passing network" if by_size else "passing network with the best test score"
        return f"The {winner} gets {best}, and {others}."
