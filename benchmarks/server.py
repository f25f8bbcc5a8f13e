"""The course server under load, over loopback: a deadline rush, and the leaderboard of a long course.

python benchmarks/server.py [--students N] [--at-once N] [--stored N] [--keep DIR]

Every student has a different network, as .h5, .keras or .onnx, whose input form the grader must work out.
Each opens a connection of their own. This script's senders share the machine's cores with the server.
"""

import argparse
import csv
import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from netgolf.engine import Hidden
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.lms.roster import Member
from netgolf.nas import Recipe, train
from netgolf.submissions import write_model
from netgolf.submissions.formats import USUAL_SUFFIXES
from netgolf.tasks import load_task
from ranking import SHAPES, TASK, varied
from urllib3 import encode_multipart_formdata

Form = tuple[bytes, str]
SAMPLES = 20


def forms(folder: Path, count: int) -> list[Form]:
    task, chance, made = load_task(TASK), np.random.default_rng(0), []
    trained = [train(task, Recipe(task.form(scaling="standard"), Hidden.parse(shape))) for shape in SHAPES]
    for number in range(count):
        path = folder / f"model{USUAL_SUFFIXES[number % 3]}"
        write_model(varied(trained[number % len(trained)], chance), path, replace=True)
        made.append(encode_multipart_formdata({"model": (path.name, path.read_bytes())}))
    return made


@contextmanager
def serving(course: Path) -> Iterator[str]:
    """Gives the host and port. The server is killed afterwards, so that only what is on the disk counts."""
    command = [sys.executable, "-m", "netgolf.cli", "course", "serve", str(course), "--port", "0"]
    started, log = time.perf_counter(), course.with_suffix(".log")
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as server:
        try:
            while "http://" not in log.read_text():
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.01)
            print(f"The server started in {time.perf_counter() - started:.1f} s.")
            yield log.read_text().partition("http://")[2].strip()
        finally:
            server.kill()


def ask(host: str, token: str, path: str, form: Form | None = None) -> tuple[float, bytes]:
    """The seconds until the whole answer is here, and the answer."""
    started, headers = time.perf_counter(), {"Authorization": f"Bearer {token}"}
    with closing(http.client.HTTPConnection(host)) as connection:
        if form:
            connection.request("POST", path, form[0], headers | {"Content-Type": form[1]})
        else:
            connection.request("GET", path, headers=headers)
        answer = (reply := connection.getresponse()).read()
    if reply.status != (201 if form else 200):
        sys.exit(f"{path} answered {reply.status}: {answer[:200]!r}")
    return time.perf_counter() - started, answer


def hand_in(host: str, token: str, form: Form) -> tuple[float, bytes]:
    return ask(host, token, f"/api/tasks/{TASK}/submissions", form)


def rush(course: Path, tokens: list[str], uploads: list[Form], at_once: int) -> None:
    with serving(course) as host, ThreadPoolExecutor(at_once) as pool:
        started = time.perf_counter()
        replies = list(pool.map(hand_in, [host] * len(tokens), tokens, uploads))
        rate = len(replies) / (time.perf_counter() - started)
    grades = [json.loads(answer) for _, answer in replies]
    with Course(course) as opened:
        kept = {one.id for one in opened.store.submissions() if opened.model_path(one).is_file()}
    lost = sum(one["id"] not in kept for one in grades)
    median, high, most = np.percentile([seconds for seconds, _ in replies], [50, 95, 100])
    print(
        f"{len(tokens):,} students, {at_once} at a time: {rate:.0f} graded a second; median {median:.2f} s, "
        f"95th percentile {high:.2f} s, slowest {most:.2f} s; {lost} lost; "
        f"{dict(Counter(one['verdict'] for one in grades))}"
    )


def multiply(course: Path, stored: int) -> None:
    """Deal copies of the rush's rows to other students. The leaderboard reads no file."""
    copied = "task, received, file, bytes, declared, "
    copied += "task_version, verdict, merit, private, fingerprint, grade"
    with Course(course) as opened, opened.store.writing() as database:
        students, chance = [member.id for member in opened.store.members()], np.random.default_rng(0)
        database.executemany(
            f"INSERT INTO submissions (student, digest, {copied}) SELECT ?, ?, {copied} "
            "FROM submissions WHERE id = ?",
            (
                (students[number % len(students)], str(number), int(chance.integers(len(students))) + 1)
                for number in range(len(students), stored)
            ),
        )


def leaderboard(course: Path, tokens: list[str], uploads: list[Form]) -> None:
    def report(case: str, seconds: list[float]) -> None:
        print(f"  {case}: median {1000 * np.median(seconds):.0f} ms, slowest {1000 * max(seconds):.0f} ms")

    spare = iter(uploads)
    with serving(course) as host:
        for path in f"/tasks/{TASK}/leaderboard", f"/api/tasks/{TASK}/leaderboard":
            print(path)
            report("as it stands", [ask(host, token, path)[0] for token in tokens[:SAMPLES]])
            times = []
            for token in tokens[:SAMPLES]:
                hand_in(host, token, next(spare))
                times.append(ask(host, token, path)[0])
            report("just after a submission", times)
        print(path := f"/tasks/{TASK}/leaderboard")
        with Course(course) as opened:
            opened.store.disqualify(1, "a test")
        report("just after a disqualification", [ask(host, tokens[0], path)[0]])
        before = (settings := course / "course.toml").read_text()
        for case, years in ("has moved", range(2991, 2996)), ("has made all late", range(2001, 2006)):
            times = []
            for year in years:
                settings.write_text(f"{before}deadline = {year}-01-01T00:00:00Z\n")
                times.append(ask(host, tokens[1], path)[0])
            report(f"just after the deadline {case}", times)
        settings.write_text(before)
        times = []
        for _ in range(5):
            # The copies have no files to grade, so every row is written again, as a regrade does.
            with Course(course) as opened, opened.store.writing() as database:
                database.execute("UPDATE submissions SET merit = merit, grade = grade || ' '")
            times.append(ask(host, tokens[2], path)[0])
        report("just after a regrade", times)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=500)
    parser.add_argument("--at-once", type=int, default=50)
    parser.add_argument("--stored", type=int, default=20_000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make the course here, and leave it")
    options = parser.parse_args()
    course = options.keep or scratch / "course"
    members = [Member(f"s{number}@example.edu", f"Student {number}") for number in range(options.students)]
    with new_course(course, [load_task(TASK)], members).open() as file:
        tokens = [row["token"] for row in csv.DictReader(file)]
    settings = course / "course.toml"
    settings.write_text(settings.read_text().replace("daily_quota = 20", f"daily_quota = {options.stored}"))
    uploads = forms(scratch, options.students + 2 * SAMPLES)
    rush(course, tokens, uploads[: options.students], options.at_once)
    multiply(course, options.stored)
    print(f"With {options.stored:,} stored submissions:")
    leaderboard(course, tokens, uploads[options.students :])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
