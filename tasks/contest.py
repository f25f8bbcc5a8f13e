"""What wins a task."""

from dataclasses import dataclass
from typing import Literal

RankBy = Literal["size", "score"]
Size = Literal["parameters", "nonzero", "macs"]
UNITS: dict[Size, str] = {
    "parameters": "parameters",
    "nonzero": "nonzero parameters",
    "macs": "multiplications",
}


@dataclass(frozen=True, slots=True)
class Contest:
    rank_by: RankBy = "size"
    size: Size = "parameters"

    @property
    def unit(self) -> str:
        """What a size is a count of."""
        return UNITS[self.size]

    def counted(self, size: int) -> str:
        return f"{size:,} {self.unit[:-1] if size == 1 else self.unit}"

    @property
    def aims(self) -> tuple[str, str]:
        """What wins, and what breaks a tie."""
        size, score = f"the fewest {self.unit}", "the best test score"
        return (size, score) if self.rank_by == "size" else (score, size)

    def in_words(self) -> str:
        return ", and then ".join(self.aims)
