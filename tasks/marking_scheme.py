"""The [marks] table of a task file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..common.number_display import show_number
from ..common.validation import Strict

Amount = Annotated[float, Field(ge=0, le=1e6)]


class Marks(Strict):
    """How standings become marks."""

    by: Literal["rank", "ratio"] = "rank"
    best: Annotated[Amount, Field(gt=0)] = 100
    """For the smallest passing network. Marks are out of this."""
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

    def in_words(self) -> str:
        amounts = self.best, self.last_pass, self.best - self.last_pass, self.best_fail, self.late_penalty
        best, last, between, failing, penalty = map(show_number, amounts)
        passing = (
            f"marks fall evenly by rank to {last} for the last that passes"
            if self.by == "rank"
            else f"any other gets {last}, plus {between} times the smallest count divided by its own"
        )
        late = f" Each day late, or part of one, costs {penalty}." if self.late_penalty else ""
        return (
            f"The smallest passing network gets {best}, and {passing}. "
            f"A failing entry gets up to {failing}, by how far its worst score came from the "
            f"baseline towards the threshold, and 0 if it breaks a limit.{late}"
        )
