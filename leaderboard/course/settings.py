"""course.toml: the tasks of a course, and when and how often they may be handed in."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
    PlainValidator,
    StrictBool,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ...common.validation import Strict, explain, read_toml
from ...submissions.limits import MAX_FILE_BYTES
from ...tasks.definition import Count
from ...tasks.marking_scheme import Amount
from ..errors import UnusableInput

FORMAT = 1
MAX_LATE_DAYS = 3650
TOML_HINT = '. A time needs its seconds, and a student quotes: extensions."ann@x.edu" = 2030-01-31 23:59:00'


def _moment(value: Any, info: ValidationInfo) -> datetime:
    """In UTC, since Python compares two times of one zone by the clock on the wall."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
    if not isinstance(value, date) or not 1970 < value.year < 9000:
        raise ValueError("expected a time such as 2030-01-31 23:59:00")
    if not isinstance(value, datetime):
        value = datetime.combine(value, time.min if info.field_name == "opens" else time.max)
    moment: datetime = value
    if moment.tzinfo is None:
        if not (zone := (info.context or {}).get("zone")):
            raise ValueError('it has no time zone: set one at the top, such as time_zone = "Europe/Paris"')
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"the clocks change then in {zone}: add the offset meant, such as +01:00")
    return moment.astimezone(UTC)


Moment = Annotated[datetime, PlainValidator(_moment)]


class AssignmentSettings(Strict):
    """One task's table in course.toml."""

    opens: Moment | None = None
    deadline: Moment | None = None
    daily_quota: Count = 20
    late_penalty: Amount | None = None
    """In place of the task file's."""
    late_days: Annotated[StrictInt, Field(ge=0, le=MAX_LATE_DAYS)] | None = None
    released: StrictBool = False
    extensions: dict[str, Moment] = Field(default_factory=dict)
    """Deadlines of single students."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.opens and self.deadline and self.deadline <= self.opens:
            raise ValueError("its deadline is not after it opens: correct one of them")
        if self.extensions and not self.deadline:
            raise ValueError("it has extensions but no deadline: give it one")
        return self

    def has_opened(self, now: datetime) -> bool:
        return not self.opens or self.opens <= now

    def deadline_for(self, student: str) -> datetime | None:
        """An extension never leaves a student with less time than the class has."""
        return self.deadline and max(self.deadline, self.extensions.get(student, self.deadline))


class CourseSettings(Strict):
    format: int = FORMAT
    title: str = "Course"
    time_zone: ZoneInfo | None = None
    upload_mib: Annotated[float, Field(gt=0, le=MAX_FILE_BYTES >> 20)] = 16
    storage_mib: Annotated[float, Field(gt=0)] = 500
    """For all that one student hands in."""
    requests_a_minute: Count = 120
    tasks: Annotated[
        dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], AssignmentSettings], Field(min_length=1)
    ]

    @field_validator("time_zone", mode="plain")
    @classmethod
    def _share_zone(cls, name: Any, info: ValidationInfo) -> ZoneInfo:
        """The tasks are checked after it, and read their times in it."""
        zone = zone_named(str(name))
        if info.context is not None:
            info.context["zone"] = zone
        return zone

    @property
    def zone(self) -> tzinfo:
        return self.time_zone or UTC

    def show(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%a %d %b %Y, %H:%M:%S %Z}"

    def day_of(self, moment: datetime) -> tuple[datetime, datetime]:
        """The midnights before and after, on the course's clock."""
        start = datetime.combine(moment.astimezone(self.zone), time.min, self.zone)
        return start.astimezone(UTC), (start + timedelta(days=1)).astimezone(UTC)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no time zone {name!r}: give one such as America/New_York") from None


def read_settings(path: Path) -> CourseSettings:
    try:
        keys = read_toml(path)
        if (version := keys.get("format", FORMAT)) != FORMAT:
            raise ValueError(f"format: write format = {FORMAT}, not {version!r}, or upgrade netgolf")
        return CourseSettings.model_validate(keys, context={})
    except ValidationError as error:
        cause = explain(error, CourseSettings.model_fields, {"tasks": list(AssignmentSettings.model_fields)})
        raise UnusableInput(f"{path}: {cause}") from None
    except ValueError as error:
        raise UnusableInput(f"{path}: {error}{TOML_HINT * ('valid TOML' in str(error))}") from None
