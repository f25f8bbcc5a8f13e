"""Real servers on loopback. Most tests share one, in which each has a task and students of its own."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
import requests
from netgolf.leaderboard.course.admin.create import add_task, new_course
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.lms.roster import Member
from netgolf.tasks import load_task

# The command itself, with readers that go wrong as a file's name says. "hang" lasts until there is a "go".
# "stalling" is taken for a large model, and hangs likewise once it is its turn.
COMMAND = '''
import subprocess, sys
from netgolf.cli.app import main

READER = """
import ctypes, time
from netgolf.submissions import memory
from netgolf.submissions.sandbox import worker

def parse(path, real=worker.parse_model):
    course = path.parents[2]
    if path.stem.startswith("stalling"):
        memory.reserve(2**30)
    if path.stem.endswith("crash") and not (course / "mended").exists():
        ctypes.string_at(0)
    if path.stem.startswith(("hang", "stalling")):
        (course / path.stem).touch()
        while not (course / "go").exists() and course.exists():
            sum(range(10_000))  # or it would be taken for frozen
            time.sleep(0.01)
    return real(path)

worker.parse_model = parse
worker.serve()
"""

class Reader(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__([sys.executable, "-c", READER] if "-P" in command else command, **options)

subprocess.Popen = Reader
main()
'''
NUMBERS = count()


class Server:
    def __init__(self, folder, faulty_readers=False):
        self.folder, self.log = folder, folder.with_suffix(".log")
        self.program = ["-c", COMMAND] if faulty_readers else ["-m", "netgolf.cli"]

    def start(self, *before):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*before, sys.executable, *self.program, "course", "serve", self.folder, "--port", "0"],
                stdout=log,
                stderr=log,
                cwd=self.folder.parent,
                env=os.environ | {"NETGOLF_HOME": str(self.folder.with_suffix(".home"))},
            )
        while not (found := re.search(r" at (http://\S+)\n", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.01)
        self.url = found[1]
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()


@dataclass
class Student:
    server: Server
    task: str
    member: Member
    token: str

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {self.token}" if self.token else None
            return session.request(method, self.server.url + path.format(task=self.task), **options)

    def send(self, data, name="model.h5", files=(), **fields):
        files = [("model", (name, data)), *files]
        return self.request("POST", "/api/tasks/{task}/submissions", files=files, data=fields)

    def sign_in(self):
        """The student as a browser, with its cookies and the key that its forms carry."""
        browser = replace(self, token=None)
        reply = browser.request("POST", "/sign-in", data={"token": self.token}, allow_redirects=False)
        home = browser.get("/", cookies=(cookies := dict(reply.cookies)))
        return browser, cookies, re.search(r'name="form_key" value="(\w+)"', home.text)[1]

    def history(self):
        return self.get("/api/submissions").json()

    def board(self):
        return self.get("/api/tasks/{task}/leaderboard").json()["entries"]


@dataclass
class Class:
    server: Server
    task: str

    @property
    def folder(self):
        return self.server.folder

    @property
    def task_file(self):
        return self.folder / "tasks" / f"{self.task}.toml"

    @property
    def stranger(self):
        return Student(self.server, self.task, None, None)

    def enrol(self, name, team=""):
        address = f"{name.split()[0].lower()}{next(NUMBERS)}@example.edu"
        with Course(self.folder) as course:
            [(member, token)] = course.store.enrol([Member(address, name, address, team)]).items()
        return Student(self.server, self.task, member, token)

    def set_terms(self, text="", **times):
        """Replace the task's table in course.toml. Each time is in hours from now."""
        now, path = datetime.now(UTC), self.folder / "course.toml"
        lines = [f"{key} = {now + timedelta(hours=hours)}" for key, hours in times.items()]
        heading = f"[tasks.{self.task}]"
        top = path.read_text().partition(heading)[0]
        path.with_suffix(".new").write_text("\n".join([top + heading, *lines, text, ""]))
        path.with_suffix(".new").replace(path)

    def set_limit(self, key, value):
        path = self.folder / "course.toml"
        path.write_text(re.sub(f"(?m)^{key} = .*", f"{key} = {value}", path.read_text()))


@pytest.fixture(scope="session")
def common_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("common") / "course"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETGOLF_HOME", str(folder.with_suffix(".home")))
        new_course(folder, [load_task("iris")], [], title="Neural networks 101", time_zone="Europe/Paris")
    with Server(folder, faulty_readers=True).start() as server:
        yield server


@pytest.fixture
def private_task(sign_task):
    return sign_task('split.private = ["0-39"]')


@pytest.fixture
def live(common_server, private_task):
    """A class on the common server. Its task is `sign_task`, with private rows."""
    before = (settings := common_server.folder / "course.toml").read_text()
    with Course(common_server.folder) as course:
        name = add_task(course, private_task.redefined(name=f"sign{next(NUMBERS)}"))
    yield Class(common_server, name)
    settings.write_text(before)
    assert "Traceback" not in common_server.log.read_text()


@pytest.fixture
def own_class(tmp_path, private_task):
    """Makes a class whose server is the test's to start and to kill, in a new course or a given one."""
    with ExitStack() as stack:

        def make(folder=None, faulty_readers=False):
            if not folder:
                new_course(folder := tmp_path / "course", [private_task], [])
            return Class(
                stack.enter_context(Server(Path(folder).absolute(), faulty_readers)), private_task.name
            )

        yield make


@pytest.fixture
def ann(live):
    return live.enrol("Ann Ardent")


@pytest.fixture
def bob(live):
    return live.enrol("Bob Byrne")
