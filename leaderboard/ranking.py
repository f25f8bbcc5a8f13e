"""Putting grades in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..submissions import Grade

VERDICTS = ("pass", "fail", "invalid")


@dataclass(frozen=True)
class Standing:
    rank: int | None
    """None unless the entry passed."""
    grade: Grade

    def to_json(self) -> dict[str, Any]:
        return {"student": self.grade.name, "rank": self.rank, **self.grade.to_json()}


def rank(grades: Iterable[Grade]) -> list[Standing]:
    """Passing grades by fewest parameters, then best test score. After two equal firsts comes the third.

    Failing grades follow unranked, best test score first, and then the invalid ones.
    """
    standings: list[Standing] = []
    for place, grade in enumerate(sorted(grades, key=lambda grade: (_merit(grade), grade.name)), 1):
        tied = bool(standings) and _merit(standings[-1].grade) == _merit(grade)
        standings.append(
            Standing(standings[-1].rank if tied else place if grade.verdict == "pass" else None, grade)
        )
    return standings


def _merit(grade: Grade) -> tuple[float, ...]:
    size, score = grade.parameters or 0, 0 if grade.test is None else grade.metric.error(grade.test)
    return (VERDICTS.index(grade.verdict), *((size, score) if grade.verdict == "pass" else (score, size)))
