"""Slow grades, on a real server. Its readers hold a file called stalling... until there is a "go"."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from netgolf.leaderboard import submit

AT_ONCE = {"Prefer": "respond-async"}


@pytest.fixture
def held(own_class):
    live = own_class(faulty_readers=True)
    live.set_limit("requests_a_minute", 100_000)  # the tests ask far more often than a student does
    live.server.start()
    return live


def queue(student, data, name):
    return student.request(
        "POST", "/api/tasks/{task}/submissions", files={"model": (name, data)}, headers=AT_ONCE
    )


def verdicts(student):
    return [one["verdict"] for one in student.history()]


def test_a_slow_grade_waits_its_turn_holds_up_no_quick_one_and_outlives_a_kill(
    held, model_bytes, wait_for, page
):
    ann, bob = held.enrol("Ann Ardent"), held.enrol("Bob Byrne")
    first = queue(ann, model_bytes(1), "stalling1.h5")
    assert (first.status_code, first.json()["verdict"], first.json()["quota_left"]) == (202, "queued", 19)
    wait_for((held.folder / "stalling1").exists)
    assert queue(ann, model_bytes(1), "stalling1.h5").json()["repeated"]
    queue(ann, model_bytes(2), "stalling2.h5")
    queue(ann, b"no model", "stalling3.h5")
    last = queue(bob, model_bytes(3), "stalling4.h5")
    assert last.json()["progress"]["ahead"] == 1  # not all three of Ann's
    assert [one["progress"]["ahead"] for one in ann.history()] == [0, 2, 3]
    assert ann.send(model_bytes(4)).json()["verdict"] == "pass"
    assert [one["verdict"] for one in ann.board()] == ["pass", "queued"]
    assert "queued" in bob.get("/tasks/{task}/leaderboard").text

    page.set_extra_http_headers({"Authorization": f"Bearer {bob.token}"})
    page.goto(f"{held.server.url}/submissions/{last.json()['id']}")
    assert page.get_by_role("status").inner_text() == "1 submission is ahead of it."
    page.goto("about:blank")

    held.server.kill()
    (held.folder / "go").touch()
    held.server.start()
    wait_for(lambda: "queued" not in verdicts(ann) + verdicts(bob))
    assert (verdicts(ann), verdicts(bob)) == (["pass", "pass", "invalid", "pass"], ["pass"])
    assert [one["parameters"] for one in ann.board()] == [5, 13]
    assert ann.history()[0]["received"] == first.json()["received"]
    assert ann.get("/api/tasks").json()[0]["quota_left"] == 17


def test_any_client_gets_a_queued_grade_in_the_end(held, model_bytes, wait_for):
    ann, bob = held.enrol("Ann Ardent"), held.enrol("Bob Byrne")
    Path("stalling1.h5").write_bytes(model_bytes(1))
    with ThreadPoolExecutor() as pool:
        polling = pool.submit(submit, held.server.url, held.task, "stalling1.h5", ann.token)
        waiting = pool.submit(bob.send, model_bytes(2), "stalling2.h5")
        wait_for(lambda: verdicts(ann) + verdicts(bob) == ["queued"] * 2)
        (held.folder / "go").touch()
    assert (polling.result()["parameters"], polling.result()["quota_left"]) == (5, 19)
    assert (waiting.result().status_code, waiting.result().json()["parameters"]) == (201, 9)


def test_a_fault_of_the_servers_leaves_it_queued_and_marks_grade_what_is_left(
    held, model_bytes, wait_for, netgolf
):
    ann = held.enrol("Ann Ardent")
    queue(ann, model_bytes(1), "stalling_crash.h5")
    wait_for(lambda: "no fault of yours" in ann.history()[0]["progress"]["words"])
    held.server.process.terminate()
    held.server.process.wait()
    [entry] = netgolf(f"course standings {held.folder} {held.task} --json").json["entries"]
    assert (entry["verdict"], entry["mark"]) == ("pass", 100)


def test_a_disqualified_submission_leaves_the_queue_until_that_is_undone(
    held, model_bytes, wait_for, netgolf
):
    ann = held.enrol("Ann Ardent")
    queue(ann, model_bytes(1), "stalling1.h5")
    wait_for((held.folder / "stalling1").exists)
    barred = queue(ann, model_bytes(2), "stalling2.h5").json()["id"]
    queue(ann, model_bytes(3), "stalling3.h5")
    netgolf(f"course disqualify {held.folder} {barred} --reason copied")
    assert [one["progress"] and one["progress"]["ahead"] for one in ann.history()] == [0, None, 1]
    again = ann.send(model_bytes(2), "stalling2.h5")
    assert (again.status_code, again.json()["verdict"]) == (200, "disqualified")
    (held.folder / "go").touch()
    wait_for(lambda: verdicts(ann) == ["pass", "disqualified", "pass"])
    assert not (held.folder / "stalling2").exists()
    netgolf(f"course disqualify {held.folder} {barred} --undo")
    assert ann.send(model_bytes(2), "stalling2.h5").json()["verdict"] == "pass"
