"""Questions to ask of a stored grade's checks. No answer quotes anything that a student typed."""

from collections.abc import Mapping
from typing import Any

from .record import Record


def broken(grade: Record) -> list[Mapping[str, Any]]:
    return [check for check in grade["checks"] if check["status"] == "fail"]


def breaks_a_limit(grade: Record) -> bool:
    """Whether it fails on anything but a score."""
    return any(not check["rule"].endswith(grade["metric"]) for check in broken(grade))


def shortfall(grade: Record) -> str:
    """Why it fails, in brief."""
    return "; ".join(f"{check['title']} must be {check['wanted']}" for check in broken(grade))


def private_check(grade: Record) -> Mapping[str, Any] | None:
    return next((check for check in grade["checks"] if check["rule"].startswith("private_")), None)
