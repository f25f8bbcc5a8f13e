"""Who handed in each submission of a Gradescope export, and when."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO

from ..entries import Student
from ..errors import UnusableInput
from .archives import File, UnreadableFile

METADATA = "submission_metadata.yml"
MAX_METADATA_BYTES, MAX_DEPTH = 2**28, 100


def read_metadata(file: File) -> dict[str, tuple[Student, datetime | None]]:
    """By the submissions' folders. Times are on this computer's clock."""
    import yaml  # which the autograder doesn't have

    people: dict[str, dict[str, dict[str, str]]] = {}
    times: dict[str, datetime] = {}
    try:
        if file.size > MAX_METADATA_BYTES:
            raise UnreadableFile(f"it is larger than the limit of {MAX_METADATA_BYTES >> 20} MiB")
        with file.open() as stream:
            for place, text in _scalars(stream):
                match place:
                    case [folder, ":submitters", number, key]:
                        people.setdefault(folder, {}).setdefault(number, {})[key] = text
                    case [folder, ":created_at"] if time := _time(text):
                        times[folder] = time
                    case [folder, *_]:
                        people.setdefault(folder, {})  # it may list nobody
    except (yaml.YAMLError, UnreadableFile) as error:
        cause = " ".join(str(error).split())
        raise UnusableInput(f"{file.path} can't be read ({cause}): export the submissions again") from None
    return {
        folder: (_student(folder, list(own.values())), times.get(folder)) for folder, own in people.items()
    }


def _student(folder: str, people: list[dict[str, str]]) -> Student:
    stand_ins = [f"{folder}-{number + 1}" for number in range(len(people))] if len(people) > 1 else [folder]
    members = tuple(
        Student(one.get(":email") or stand_in, one.get(":name") or stand_in, "Gradescope")
        for one, stand_in in zip(people or [{}], stand_ins, strict=True)
    )
    if len(members) == 1:
        return members[0]
    ids, names = " & ".join(one.id for one in members), " & ".join(one.name for one in members)
    return Student(ids, names, "Gradescope", members)


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).astimezone().replace(tzinfo=None)
    except (ValueError, OverflowError, OSError):
        return None


def _scalars(stream: IO[bytes]) -> Iterator[tuple[list[str], str]]:
    """Each value's text, with the keys and list positions that lead to it.

    The file holds the output of every run of every student, so it is streamed and no object is built.
    """
    import yaml

    place: list[str] = []
    counts: list[int] = []
    mappings: list[bool] = []
    anchored: dict[str | None, str] = {}
    for event in yaml.parse(stream, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            del place[-1], counts[-1], mappings[-1]
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = event.value
            opens = isinstance(event, yaml.CollectionStartEvent)
            text = "" if opens else anchored.get(event.anchor, "")
            if place:
                counts[-1] += 1
                if mappings[-1] and counts[-1] % 2:
                    place[-1] = text
                else:
                    place[-1] = place[-1] if mappings[-1] else str(counts[-1])
                    yield place, text
            if opens:
                if len(place) == MAX_DEPTH:
                    raise UnreadableFile(f"it is nested deeper than the limit of {MAX_DEPTH}")
                place.append("")
                counts.append(0)
                mappings.append(isinstance(event, yaml.MappingStartEvent))
