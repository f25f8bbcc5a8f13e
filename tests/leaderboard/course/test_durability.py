"""Nothing acknowledged is lost, whatever happens to the server or its disk.

NETGOLF_KILLS=100 runs the first test at full length.
"""

import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest
import requests
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.course.course import Course


def stored(folder):
    """Each submission's file by its id, after checking the database itself."""
    with Course(folder) as course, course.store.reading() as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {
            one.id: (one.grade.to_record(), course.model_path(one).read_bytes())
            for one in course.store.submissions()
        }


def test_an_acknowledged_submission_survives_kills_under_load(own_class, model_bytes, wait_for):
    live, kills, chance = own_class(), int(os.environ.get("NETGOLF_KILLS", 3)), random.Random(0)
    live.set_terms("daily_quota = 1000000")
    live.set_limit("requests_a_minute", 1_000_000)
    students, epochs = [live.enrol("Ann") for _ in range(8)], count(1)
    models, acknowledged, cut_off = [model_bytes(units) for units in range(8)], {}, {}

    def keep_sending(number):
        with suppress(requests.RequestException):
            while True:
                reply = students[number].send(models[number], epochs=cut_off.setdefault(number, next(epochs)))
                assert reply.json()["id"] not in acknowledged
                acknowledged[reply.json()["id"]] = reply.json(), models[number]
                del cut_off[number]

    for _ in range(kills):
        live.server.start()
        with ThreadPoolExecutor(8) as pool:
            enough, senders = len(acknowledged) + 8, pool.map(keep_sending, range(8))
            wait_for(lambda enough=enough: len(acknowledged) >= enough)
            time.sleep(chance.uniform(0, 0.2))
            live.server.kill()
            list(senders)
    kept = stored(live.folder)
    for number, (reply, data) in acknowledged.items():
        assert kept[number] == ({key: reply[key] for key in kept[number][0]}, data)
    # Each upload that was cut off was sent again, and became one entry. Only the last ones are still open.
    assert len(acknowledged) <= len(kept) <= len(acknowledged) + len(students)
    assert {data for _, data in kept.values()} <= set(models)
    print(f"{kills} kills, {len(acknowledged):,} acknowledged, none lost")


def fill_up(ann, data):
    replies = []
    while not replies or replies[-1].status_code == 201:
        replies.append(ann.send(data, epochs=len(replies) + 1))
    assert replies[-1].status_code == 507
    assert "disk is full" in replies[-1].json()["detail"]
    assert [one["id"] for one in ann.history()] == [one.json()["id"] for one in replies[:-1]]
    assert ann.get("/tasks/{task}/leaderboard").status_code == 200
    return len(replies)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs to limit another process's files")
def test_a_write_that_fails_gives_a_clear_error_and_no_half_entry(own_class, model_bytes):
    live = own_class()
    ann, process = live.enrol("Ann"), live.server.start().process
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (150_000, usual[1]))
    for size in 200_000, 2_000_000:  # the second fails while it is still arriving
        assert ann.send(bytes(size)).status_code == 507
    assert not list(live.folder.glob("files/*"))
    tried = fill_up(ann, model_bytes())  # until the database can't grow
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
    reply = ann.send(model_bytes(), epochs=tried)
    assert (reply.status_code, reply.json()["quota_left"]) == (201, 20 - tried)
    assert len(stored(live.folder)) == tried > 1


def test_a_disk_that_is_really_full_does_the_same(own_class, model_bytes, tmp_path):
    mount = 'mount -t tmpfs -o size=400k none "$0"'
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "sh", "-c", mount, tmp_path]).returncode
    ):
        pytest.skip("needs to mount a small disk of its own")
    live = own_class()
    ann, original = live.enrol("Ann"), shutil.copytree(live.folder, tmp_path / "original")
    script = f'{mount} && cp -a "{original}/." "$0" && exec "$@"'
    live.server.start("unshare", "-rm", "sh", "-c", script, live.folder)
    tried = fill_up(ann, model_bytes())
    assert (
        len(list(Path(f"/proc/{live.server.process.pid}/root{live.folder}").glob("files/*"))) == tried - 1 > 0
    )


@pytest.mark.parametrize("command", ["serve course", "standings course made", "reissue course ann"])
def test_a_newer_database_is_refused_untouched(netgolf, private_task, command):
    new_course("course", [private_task], [])
    with closing(sqlite3.connect("course/course.db")) as database:
        database.execute("PRAGMA user_version = 99")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path("course").rglob("*")}

    before = contents()
    assert "upgrade netgolf" in netgolf(f"course {command}", status=2).stderr
    assert contents() == before


def test_a_course_is_served_by_one_server_at_a_time(live, netgolf):
    assert "being served already" in netgolf("course serve --port 0", live.folder, status=2).stderr


def test_a_backup_taken_under_load_serves_by_itself_elsewhere(live, ann, own_class, model_bytes, netgolf):
    live.set_terms("daily_quota = 1000")
    data = model_bytes()
    first = ann.send(data).json()["id"]
    # The task now leans on a file outside the course, which the other machine won't have.
    Path("elsewhere").mkdir()
    for path in live.folder.glob(f"tasks/{live.task}[.-]*"):
        shutil.move(path, "elsewhere")
    live.task_file.write_text(f"extends = '{Path('elsewhere', live.task_file.name).absolute()}'")
    with ThreadPoolExecutor(2) as pool:
        load = pool.map(lambda epochs: ann.send(data, epochs=epochs).status_code, range(1, 41))
        result = netgolf("course backup --json --out copy", live.folder).json
        assert set(load) == {201}
    shutil.rmtree("elsewhere")
    assert len(stored("copy")) == result["submissions"]
    assert not Path("copy/tokens.csv").exists()
    ann.server = own_class(shutil.move("copy", "restored")).server.start()
    assert ann.get(f"/api/submissions/{first}/file").content == data
    assert ann.send(model_bytes(2)).json()["verdict"] == "pass"
    assert netgolf(f"course standings --json --final restored {live.task}").json["entries"][0]["private"] == 1
    ann.server.process.terminate()
    ann.server.process.wait()
    assert not Path("restored/course.db-wal").exists()


def test_a_lost_file_stops_neither_a_backup_nor_a_regrade_and_can_be_sent_again(
    own_class, model_bytes, netgolf
):
    live = own_class()
    ann = live.enrol("Ann")
    live.server.start()
    ann.send(model_bytes(), "first.h5"), ann.send(model_bytes(2))
    shutil.rmtree(next(live.folder.glob("files/*/first.h5")).parent)
    live.task_file.write_text(live.task_file.read_text() + "\n[limits]\nepochs = 200\n")
    backup, regrade = (
        netgolf("course backup course --out copy --json"),
        netgolf("course regrade course made --json"),
    )
    assert (backup.json["submissions"], regrade.json["regraded"]) == (1, 1)
    for result in backup, regrade:
        assert result.json["skipped"] == [1]
        assert re.search(f"Submission 1 to made by {ann.member.id} .*first.h5 is lost", result.stderr)
    assert [(one["verdict"], one["outdated"]) for one in ann.history()] == [("pass", True), ("pass", False)]
    assert "(1)" in netgolf("course standings course made", status=2).stderr
    assert ann.get("/api/submissions/1/file").status_code == 404
    assert ann.send(model_bytes(), "renamed.h5").json()["id"] == 1
    assert netgolf("course regrade course made --json").json["skipped"] == []
    netgolf("course regrade copy made"), netgolf("course disqualify copy 1 --reason lost")
    assert netgolf("course standings copy made --json").json["entries"][0]["parameters"] == 9


def test_sigterm_stops_a_grade_that_outlasts_the_grace_and_stores_nothing(own_class, model_bytes, wait_for):
    live = own_class()
    impatient = "from netgolf.leaderboard.course.web import server; server.SECONDS_TO_FINISH = 0.1"
    live.server.program = ["-c", impatient + type(live.server)(live.folder, faulty_readers=True).program[1]]
    ann = live.enrol("Ann")
    live.server.start()
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(ann.send, model_bytes(), "hang.h5")
        wait_for((live.folder / "hang").exists)
        live.server.process.terminate()
        assert live.server.process.wait() == -signal.SIGTERM
    assert (reply.result().status_code, "no fault of yours" in reply.result().text) == (503, True)
    assert stored(live.folder) == {}
    assert not list(live.folder.glob("files/*"))


@pytest.mark.parametrize("damage", ["side file lost", "model emptied"])
def test_damaged_files_replace_no_grade_and_setting_them_aside_bars_no_other(
    own_class, model_bytes, netgolf, damage
):
    live = own_class()
    ann = live.enrol("Ann")
    live.server.start()
    (
        ann.send(model_bytes(), "first.h5", files=[("declaration", ("m.toml", "epochs = 5"))]),
        ann.send(model_bytes()),
    )
    [model] = live.folder.glob("files/*/first.h5")
    model.write_bytes(b"") if damage == "model emptied" else model.with_suffix(".h5.toml").unlink()
    live.task_file.write_text(live.task_file.read_text() + "\n[limits]\nepochs = 200\n")
    for command in "backup course --out copy", "regrade course made":
        assert netgolf(f"course {command} --json").json["skipped"] == [1]
    assert "first.h5 is lost or damaged" in netgolf("course standings course made", status=2).stderr
    assert ann.history()[0]["verdict"] == "pass"
    netgolf("course disqualify course 1 --reason lost")
    assert netgolf("course standings course made --json").json["entries"][0]["mark"] == 100
