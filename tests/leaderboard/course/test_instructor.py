"""The instructor's commands, while the server runs."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from netgolf.leaderboard import standings_of
from netgolf.leaderboard.course.board import Board
from netgolf.leaderboard.course.folder import Course


def standings(netgolf, live, *more):
    entries = netgolf("course standings --json", live.folder, live.task, *more).json["entries"]
    return [entry for entry in entries if entry["file"]]


def test_a_student_is_added_and_a_token_replaced_at_once(live, ann, netgolf, model_bytes):
    added = netgolf("course add-student --name Zoë --email zoe@example.edu", live.folder)
    [row] = csv.DictReader(added.stdout.splitlines())
    zoe = replace(ann, token=row["token"])
    assert zoe.send(model_bytes()).status_code == 201
    cookies = live.stranger.request(
        "POST", "/sign-in", data={"token": zoe.token}, allow_redirects=False
    ).cookies
    assert live.stranger.get("/api/submissions", cookies=cookies).status_code == 200
    [new] = netgolf("course reissue --json", live.folder, "ZOË").json["students"]
    assert zoe.get("/api/submissions").status_code == 401
    assert live.stranger.get("/api/submissions", cookies=cookies).status_code == 401
    assert len(replace(zoe, token=new["token"]).history()) == 1
    assert (
        "already"
        in netgolf("course add-student --name Z --email Zoe@example.edu", live.folder, status=2).stderr
    )
    Path("roster.csv").write_text("name,email\nZoë,zoe@example.edu\nYan,yan@example.edu\n")
    later = netgolf("course add-student --json --roster roster.csv", live.folder).json["students"]
    assert [one["name"] for one in later] == ["Yan"]


def test_a_disqualified_entry_gives_way_to_the_next_best(live, ann, bob, netgolf, model_bytes):
    ann.send(model_bytes()), ann.send(model_bytes(3)), bob.send(model_bytes(2))
    assert [row["parameters"] for row in bob.board()] == [3, 9]
    listed = netgolf("course submissions --json", live.folder, "--student", ann.member.id).json["submissions"]
    assert Path(listed[0]["path"]).read_bytes() == model_bytes()
    number = listed[0]["id"]
    netgolf(f"course disqualify {live.folder} {number}", status=2)
    netgolf(f"course disqualify {live.folder} {number} --reason", "trained on <b>test</b> rows")
    assert [row["parameters"] for row in bob.board()] == [9, 13]
    assert "trained on &lt;b&gt;test" in ann.get(f"/submissions/{number}").text
    assert ann.send(model_bytes()).json()["disqualified"] == "trained on <b>test</b> rows"
    assert f"submission {number} disqualified" in standings(netgolf, live)[1]["flags"][-1]
    assert "disqualified" in netgolf("course submissions", live.folder, "--task", live.task).stdout
    netgolf(f"course disqualify {live.folder} {number} --undo")
    assert [row["parameters"] for row in bob.board()] == [3, 9]


def test_a_disqualified_network_that_comes_back_is_flagged(live, ann, netgolf, model_bytes):
    first = ann.send(model_bytes()).json()["id"]
    netgolf(f"course disqualify {live.folder} {first} --reason copied")
    ann.send(model_bytes(2))
    assert standings(netgolf, live)[0]["flags"] == [f"submission {first} disqualified: copied"]
    again = ann.send(model_bytes(), epochs=9).json()["id"]
    flag = f"submission {again} counts, and is the same network as {first}"
    assert flag in standings(netgolf, live)[0]["flags"]


def test_a_changed_task_gives_no_marks_until_it_is_regraded(live, ann, bob, netgolf, model_bytes):
    ann.send(model_bytes(), epochs=300), bob.send(model_bytes(2))
    live.task_file.write_text(live.task_file.read_text() + "\n[marks]\nlast_pass = 70\n")
    assert [entry["mark"] for entry in standings(netgolf, live)] == [100, 70]
    live.task_file.write_text(live.task_file.read_text() + "\n[limits]\nepochs = 200\n")
    assert "yet to be graded again" in ann.get("/tasks/{task}/leaderboard").text
    for command in f"standings {live.folder} {live.task}", f"publish {live.folder} --out site":
        assert "course regrade" in netgolf(f"course {command}", status=2).stderr
    result = netgolf("course regrade --json", live.folder, live.task).json
    assert (result["regraded"], result["changed"]) == (2, 1)
    assert [(row["own"], row["verdict"]) for row in ann.board()] == [(False, "pass"), (True, "fail")]
    assert "yet to be graded again" not in ann.get("/tasks/{task}/leaderboard").text
    assert [entry["student"][:3] for entry in standings(netgolf, live)] == ["Bob", "Ann"]


def test_a_bad_edit_is_reported_and_leaves_the_course_running(live, ann, netgolf, model_bytes):
    live.set_terms("daily_quota = 7")
    assert ann.send(model_bytes()).json()["quota_left"] == 6
    live.set_terms('extensions."nobody@example.edu" = 2999-01-01', deadline=-1)
    live.task_file.write_text("threshold = ")
    assert ann.send(model_bytes(2)).json()["quota_left"] == 5
    assert "no student 'nobody@example.edu'" in live.server.log.read_text()
    assert "not valid TOML" in live.server.log.read_text()
    assert "no student 'nobody@example.edu'" in netgolf("course check", live.folder, status=2).stderr
    live.task_file.with_stem("broken").write_text("threshold = ")
    live.set_terms("[tasks.broken]")
    assert [task["name"] for task in ann.get("/api/tasks").json()] == ["iris", live.task]
    assert ann.get("/tasks/broken").status_code == 503


def test_marks_take_the_late_penalty_until_an_extension_lifts_it(live, ann, bob, netgolf, model_bytes):
    live.set_terms("late_penalty = 15", deadline=-1)
    live.enrol(ann.member.name)  # a namesake, whom the gradebook lacks
    ann.send(model_bytes()), bob.send(model_bytes(2))
    assert [(entry["mark"], entry["days_late"]) for entry in standings(netgolf, live)] == [(85, 1), (45, 1)]
    live.set_terms(f'late_penalty = 15\nextensions."{ann.member.id}" = 2999-01-01', deadline=-1)
    Path("export.csv").write_text(
        "Student,ID,SIS Login ID,Golf (7)\nPoints Possible,,,20\n"
        f'"Ardent, Ann",11,{ann.member.id},\n"Byrne, Robert",12,{bob.member.id},\n'
    )
    netgolf("course marks --gradebook export.csv --column Golf --out marks", live.folder, live.task)
    filled = Path("marks/gradebook-filled.csv").read_text().splitlines()
    assert [line.rpartition(",")[2] for line in filled[2:]] == ["20", "9"]
    assert f"{ann.member.id},{ann.board()[0]['name']}" in Path("marks/pseudonyms.csv").read_text()
    assert (
        "is not for the public" in netgolf("course publish --force --out marks", live.folder, status=2).stderr
    )


def test_the_published_site_has_no_name_no_key_and_no_early_private_score(live, ann, netgolf, model_bytes):
    ann.send(model_bytes(weights=(5, -50)), "ardent.h5", scaling="none")
    [final] = standings(netgolf, live, "--final")
    assert "private" not in standings(netgolf, live)[0]
    netgolf("course publish --out site", live.folder)

    def everything():
        return "".join(path.read_text() for path in Path("site").rglob("*") if path.is_file())

    with Course(live.folder) as course:
        secrets = f"Ardent|ardent|{ann.member.id}|{course.store.pseudonym_key}|{final['private']:.2%}"
    assert not re.search(secrets, everything())
    assert f'href="{live.task}/index.html"' in Path("site/index.html").read_text()
    assert ann.board()[0]["name"] in Path("site", live.task, "index.html").read_text()
    live.set_terms("released = true")
    netgolf("course publish --out site", live.folder, status=2)
    netgolf("course publish --force --out site", live.folder)
    assert set(re.findall(secrets, everything())) == {f"{final['private']:.2%}"}
    live.set_terms(opens=1)
    netgolf("course publish --force --out site", live.folder)
    assert live.task not in everything()


def test_the_live_board_agrees_with_ranking_every_entry_afresh(live, model_bytes):
    chance, students = np.random.default_rng(0), [live.enrol("Ann") for _ in range(4)]
    models = [model_bytes(units, (5, spoil)) for units in range(3) for spoil in (0, 1000, 9000)] + [b"junk"]
    live.set_terms("late_penalty = 25")
    with Course(live.folder) as course:
        board = Board(course)
        for step in range(40):
            if step == 15:
                live.set_terms("late_penalty = 25", deadline=0)
            if step == 30:
                live.set_terms(
                    f'late_penalty = 5\nextensions."{students[0].member.id}" = 2999-01-01', deadline=-1
                )
            reply = students[chance.integers(4)].send(models[chance.integers(10)], scaling="none").json()
            if step % 7 == 6:
                course.store.disqualify(reply["id"], "copied")
            assignment, by_id = course.assignment(live.task), {one.member.id: one.member for one in students}
            every = [
                assignment.entry(one, by_id[one.student].student)
                for one in course.store.submissions(task=live.task)
            ]
            both = board.view(assignment).standings, standings_of(assignment.task, every)
            kept, afresh = ([(one.entry.attempt, one.rank, one.mark) for one in way] for way in both)
            assert kept == afresh
