from typing import Self


class UnreadableModel(Exception):
    """A model file can't be graded. The message gives the cause in words that its author can act on."""


class GradingFault(Exception):
    """netgolf or the machine failed, and not the file. It is never a verdict, and replaces no grade."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, ImportError):
            return cls(f"this installation can't grade it: {error}")
        if isinstance(error, OSError | MemoryError):
            return cls(f"the machine failed while grading it: {str(error) or 'it is out of memory'}")
        return cls(f"netgolf failed while grading it, which is a fault to report: {error!r}")


class GradingStopped(GradingFault):
    """The program that asked for the grade no longer wants it."""


def shown(text: object) -> str:
    """Text from a file, cut down to fit a one-line message. Protobuf gives bytes where it isn't UTF-8."""
    whole = text[:80].decode(errors="replace") if isinstance(text, bytes) else str(text)
    return "".join(c if c.isprintable() else "?" for c in whole[:80]) + "..." * (len(whole) > 80)


def quoted(text: object) -> str:
    return f"'{shown(text)}'"
