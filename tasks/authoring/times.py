"""Putting a column's cells in the order of time: dates as people write them, or plain numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import UnreadableTable
from ..tables.number_formats import readings

_CLOCK = re.compile(
    r"(?:^|[ t,]+)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_MONTH = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_PERIOD = re.compile(r"(?P<year>\d{4})[ /-]?[qwhm](?P<part>\d\d?)|[qwh](?P<first>\d\d?)[ /-]?(?P<last>\d{4})")
_FORMATS = (
    *("%Y %m %d", "%Y %b %d", "%Y %m", "%Y %b", "%m %Y", "%b %Y"),
    *(f"{day} {year}" for day in ("%d %m", "%m %d", "%d %b", "%b %d") for year in ("%Y", "%y")),
)
_WITH_DASHES = "%y %m %d", "%b %y"
LONGEST_WITHOUT_CENTURY = 80
"""In years. Dates of a longer span have been put in two centuries by mistake."""
_REMEDY = "write dates like 2024-01-31 or 2024-01-31 17:30, or give a column of numbers"


def time_ranks(cells: Sequence[str], places: Sequence[str]) -> np.ndarray:
    """From 0 for the earliest, and equal for equal times. Cells are `plain`; `places` are for messages."""
    ways = [*_as_dates(cells), _as_periods(cells)]
    if not any(np.isfinite(way).all() for way in ways):
        numbers = list(map(readings, cells))
        ways += [np.array([one.get(mark, np.nan) for one in numbers]) for mark in ".,"]
        ways = [way for way in ways if np.isfinite(way).all()][:1] or ways
    ranks = [np.unique(way, return_inverse=True)[1] for way in ways if np.isfinite(way).all()]
    if not ranks:
        odd = np.isfinite(max(ways, key=lambda way: np.isfinite(way).sum())).argmin()
        raise UnreadableTable(f"{places[odd]} is no date or number like the others there: {_REMEDY}")
    for other in ranks[1:]:
        if (differs := other != ranks[0]).any():
            raise UnreadableTable(
                f"in {places[differs.argmax()]} it is unclear which is the day, the month and the year, "
                f"and the order depends on it: {_REMEDY}"
            )
    return ranks[0]


def _as_dates(cells: Sequence[str]) -> list[np.ndarray]:
    """Seconds since 1970 in each format, with NaN where a cell doesn't fit it."""
    clocks = list(map(_CLOCK.search, cells))
    days = [cell[: clock.start()] if clock else cell for cell, clock in zip(cells, clocks, strict=True)]
    seconds = np.array([_seconds(clock) if clock else 0.0 for clock in clocks])
    if not any(days):
        return [seconds]
    written, which = np.unique(days, return_inverse=True)
    fields = [" ".join(re.findall(r"\d+|[a-z]+", _tidied(day))) for day in written]
    ways = []
    for form in (*_FORMATS, *(_WITH_DASHES if "-" in days[0] else ())):
        dates = pd.to_datetime(fields, format=form, errors="coerce")
        if "%y" not in form or not dates.year.max() - dates.year.min() > LONGEST_WITHOUT_CENTURY:
            stamps = np.where(dates.isna(), np.nan, dates.as_unit("s").to_numpy().astype(np.int64))
            ways.append(stamps[which] + seconds)
    return ways


def _tidied(day: str) -> str:
    day = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", day))
    # A number such as 1999.5 or 2.2041 is no month of a year, though 02.2041 is.
    return "" if re.fullmatch(r"-?(\d{3,}|\d)[.,]\d+", day) else _MONTH.sub(r"\1", day)


def _seconds(clock: re.Match[str]) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    ahead = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return 60 * (60 * hours + int(minute) - ahead) + float(second)


def _as_periods(cells: Sequence[str]) -> np.ndarray:
    """Quarters, weeks, halves or months of a year, such as 2024-Q1, Q1 2024 or 2024M03."""
    return np.array(
        [
            100 * int(one["year"] or one["last"]) + int(one["part"] or one["first"]) if one else np.nan
            for one in map(_PERIOD.fullmatch, cells)
        ]
    )
