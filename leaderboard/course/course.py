"""A course's folder. Its settings and tasks are read again when their files change."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Generic, Self, TypeVar

from ...common.hidden_files import LITTER
from ...common.text import did_you_mean, listed
from ...tasks import Task, UnusableTask, load_task
from ..errors import UnusableInput
from ..references import references_of
from ..task_version import task_version
from .accounts import find_member
from .assignment import Assignment
from .settings import CourseSettings, read_settings
from .store import ROOM_FOR_A_ROW, AttachedFile, Store, Submission
from .teams import Teams

SETTINGS, DATABASE, TOKENS, TASKS, FILES = "course.toml", "course.db", "tokens.csv", "tasks", "files"
Value = TypeVar("Value")
OnMistake = Callable[[Exception], None]
Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


class _Watched(Generic[Value]):
    def __init__(self, load: Callable[[], Value], on_mistake: OnMistake | None) -> None:
        self._load, self._on_mistake = load, on_mistake
        self._lock = threading.Lock()
        self._stamp: object = None
        self._value: Value | None = None

    def get(self, stamp: object) -> Value:
        """Loaded anew if `stamp` differs from the one before."""
        with self._lock:
            if self._value is None or stamp != self._stamp:
                try:
                    self._value = self._load()
                except (UnusableInput, UnusableTask) as mistake:
                    if self._value is None or not self._on_mistake:
                        raise
                    self._on_mistake(mistake)
                self._stamp = stamp
            return self._value


class Course:
    """Raises UnusableInput or UnusableTask for a mistake in its files.

    With `on_mistake`, a bad edit is reported there instead, and what was read before stays in force.
    Deadlines, quotas and sign-ins go by `clock`. `database` stands in for the folder's own.
    """

    def __init__(
        self,
        folder: str | Path,
        on_mistake: OnMistake | None = None,
        clock: Clock = system_clock,
        database: Path | None = None,
    ) -> None:
        self.folder, self.now = Path(folder), clock
        if not (self.folder / DATABASE).is_file():
            raise UnusableInput(f"{folder} is not a course, having no {DATABASE}: see netgolf course new")
        self.store = Store(database or self.folder / DATABASE)
        self._on_mistake, self._seen = on_mistake, threading.local()
        self._settings = _Watched(self._read_settings, on_mistake)
        self._teams = _Watched(self.store.teams, None)
        self._tasks: dict[str, _Watched[tuple[Task, str]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @contextmanager
    def steady(self) -> Iterator[None]:
        """In this block, this thread looks only once for changes to the settings, teams and tasks."""
        outer = getattr(self._seen, "values", None)
        self._seen.values = {} if outer is None else outer
        try:
            yield
        finally:
            self._seen.values = outer

    def _once(self, key: object, look: Callable[[], Value]) -> Value:
        if (seen := getattr(self._seen, "values", None)) is None:
            return look()
        if key not in seen:
            seen[key] = look()
        value: Value = seen[key]
        return value

    @property
    def settings(self) -> CourseSettings:
        """Its extensions go by ids. A team has the latest of its members'."""
        return self._once(SETTINGS, self._current_settings)

    def _current_settings(self) -> CourseSettings:
        text = None
        with suppress(OSError):  # reading it will say what is wrong
            text = (self.folder / SETTINGS).read_bytes()
        return self._settings.get((text, self._roster_stamp))

    @property
    def teams(self) -> Teams:
        return self._teams.get(self._roster_stamp)

    @property
    def _roster_stamp(self) -> object:
        return self._once(DATABASE, lambda: self.store.roster_stamp)

    def submissions_of(self, student: str, task: str | None = None) -> list[Submission]:
        """Those that count for them or their teams, oldest first."""
        teams, tasks = self.teams, [task] if task else self.store.tasks_with_submissions()
        own = (self.store.submissions(entrant=teams.entrant_id(student, name), task=name) for name in tasks)
        return sorted(chain(*own), key=lambda one: one.id)

    def assignment(self, name: str) -> Assignment:
        return self._once((TASKS, name), partial(self._current_assignment, name))

    def _current_assignment(self, name: str) -> Assignment:
        tasks = self.settings.tasks
        if name not in tasks:
            raise UnusableInput(
                f"the course has no task {name!r}{did_you_mean(name, tasks)}: it has {listed(tasks)}"
            )
        stamp: list[object] = [tasks[name].late_penalty]
        with suppress(OSError), os.scandir(self.folder / TASKS) as files:  # all, since one may extend another
            stats = ((one.name, one.stat()) for one in files if not one.name.startswith("."))
            stamp += sorted((file, status.st_size, status.st_mtime_ns) for file, status in stats)
        watched = self._tasks.setdefault(name, _Watched(partial(self._read_task, name), self._on_mistake))
        return Assignment(*watched.get(stamp), tasks[name])

    def assignments(self) -> list[Assignment]:
        return [self.assignment(name) for name in self.settings.tasks]

    def files_of(self, digest: str) -> Path:
        """A folder to itself, since a model may name files beside it."""
        return self.folder / FILES / digest

    def attachment_path(self, attached: AttachedFile) -> Path:
        return self.files_of(attached.digest) / attached.file

    def model_path(self, submission: Submission) -> Path:
        return self.files_of(submission.digest) / submission.file

    def is_intact(self, stored: Submission | AttachedFile) -> bool:
        """Whether its files are there, as large as they came."""
        with suppress(OSError):
            folder = self.files_of(stored.digest)
            files = [path for path in folder.iterdir() if path.name not in LITTER or path.name == stored.file]
            size = sum(path.stat().st_size for path in files)
            return size + ROOM_FOR_A_ROW == stored.size and (folder / stored.file).is_file()
        return False

    def _read_settings(self) -> CourseSettings:
        settings, teams = read_settings(path := self.folder / SETTINGS), self.teams
        tasks, members = {}, list(teams.members.values())
        for name, terms in settings.tasks.items():
            try:
                if not (task_file := self.folder / TASKS / f"{name}.toml").is_file():
                    raise UnusableInput(f"there is no {task_file}: use netgolf course add-task")
                extensions = {}
                for who, end in terms.extensions.items():
                    if (student := find_member(members, who).id) in extensions:
                        raise UnusableInput(f"{student} has two extensions: remove one of them")
                    extensions[student] = end
            except UnusableInput as error:
                raise UnusableInput(f"{path}: tasks.{name}: {error}") from None
            for student, end in list(extensions.items()):
                entrant = teams.entrant_id(student, name)
                extensions[entrant] = max(end, extensions.get(entrant, end))
            tasks[name] = terms.model_copy(update={"extensions": extensions})
        return settings.model_copy(update={"tasks": tasks})

    def _read_task(self, name: str) -> tuple[Task, str]:
        task = load_task(self.folder / TASKS / f"{name}.toml")
        marks = task.definition.marks
        if (penalty := self.settings.tasks[name].late_penalty) is not None:
            marks = marks.model_copy(update={"late_penalty": penalty})
        task = task.redefined(name=name, marks=marks)
        references_of(task)  # so that a bad one is a mistake in the task, like any other
        return task, task_version(task)
