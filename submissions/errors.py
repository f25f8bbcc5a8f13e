from typing import Self


class UnreadableModel(Exception):
    """A model file can't be graded. The message gives the cause in words that its author can act on."""


class GradingFault(Exception):
    """netgolf or the machine failed, and not the file. It is never a verdict, and replaces no grade."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, OSError | MemoryError):
            return cls(f"the machine failed while grading it: {str(error) or 'it is out of memory'}")
        return cls(f"netgolf failed while grading it, which is a fault to report: {error!r}")


class GradingStopped(GradingFault):
    """The program that asked for the grade no longer wants it."""
