"""The instructor's commands, while the server runs."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from netgolf.leaderboard import standings_of
from netgolf.leaderboard.course.assignment import entry_of
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.course.disqualification import with_disqualifications
from netgolf.leaderboard.course.live_standings import Board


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


def test_a_disqualified_network_stays_so_in_any_format_but_only_for_its_student(
    live, ann, bob, netgolf, model_bytes
):
    first = ann.send(model_bytes()).json()["id"]
    before = ann.send(model_bytes(), epochs=8).json()["id"]
    netgolf(f"course disqualify {live.folder} {first} --reason copied")
    again = ann.send(model_bytes(suffix=".onnx"), "m.onnx", epochs=9).json()
    assert (again["verdict"], again["best"]) == ("disqualified", False)
    assert again["disqualified"] == f"copied (same network as submission {first})"
    assert ann.send(model_bytes(), columns="x1,x0", scaling="none").json()["verdict"] == "disqualified"
    assert bob.send(model_bytes()).json()["verdict"] == "pass"
    assert [(row["rank"], row["verdict"]) for row in ann.board()] == [(1, "pass"), (None, "disqualified")]
    [entry] = re.findall(
        r'href="([^"]*/entries/[^"]*)">[^<]*</a> \(you', ann.get("/tasks/{task}/leaderboard").text
    )
    for page in bob.get(entry), ann.get(f"/submissions/{first}"), ann.get(f"/submissions/{before}"):
        assert re.search(r'<h1>.*"badge disqualified"', page.text)
        assert "could not be graded" not in page.text
    assert "copied" not in bob.get(entry).text
    assert (standings(netgolf, live)[1]["mark"], standings(netgolf, live)[1]["verdict"]) == (
        None,
        "disqualified",
    )
    assert ann.send(model_bytes(2)).json()["best"]
    assert (
        "stays disqualified" in netgolf(f"course disqualify {live.folder} {before} --undo", status=2).stderr
    )
    netgolf(f"course disqualify {live.folder} {first} --undo")
    assert [one["verdict"] for one in ann.history()] == ["pass", "pass", "pass", "fail", "pass"]


def test_a_changed_task_gives_no_marks_until_it_is_regraded(live, ann, bob, netgolf, model_bytes):
    ann.send(model_bytes(), epochs=300), bob.send(model_bytes(2))
    live.task_file.write_text(live.task_file.read_text() + "\n[marks]\nlast_pass = 70\n")
    assert [entry["mark"] for entry in standings(netgolf, live)] == [100, 70]
    live.task_file.write_text(live.task_file.read_text() + "\n[limits]\nepochs = 200\n")
    [entry, *_] = re.findall(r'href="([^"]*/entries/[^"]*)"', ann.get("/tasks/{task}/leaderboard").text)
    pages = ["/", entry, f"/submissions/{ann.history()[0]['id']}"]
    pages += ["/tasks/{task}", "/tasks/{task}/submissions", "/tasks/{task}/leaderboard"]

    def said_outdated():
        [listed] = [one for one in ann.get("/api/tasks").json() if one["name"] == live.task]
        replies = listed, ann.history()[0], ann.get("/api/tasks/{task}/leaderboard").json()
        return {
            *(one["outdated"] for one in replies),
            *("out of date" in ann.get(page).text for page in pages),
        }

    assert said_outdated() == {True}
    for command in f"standings {live.folder} {live.task}", f"publish {live.folder} --out site":
        assert "course regrade" in netgolf(f"course {command}", status=2).stderr
    result = netgolf("course regrade --json", live.folder, live.task).json
    assert (result["regraded"], result["changed"]) == (2, 1)
    assert [(row["own"], row["verdict"]) for row in ann.board()] == [(False, "pass"), (True, "fail")]
    assert said_outdated() == {False}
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
    assert '<a href="../index.html">Course</a>' in Path("site", live.task, "index.html").read_text()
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
                entry_of(assignment.terms, one, by_id[one.student].student)
                for one in with_disqualifications(course, course.store.submissions(task=live.task))
            ]
            both = board.view(assignment).standings, standings_of(assignment.task, every)
            kept, afresh = ([(one.entry.attempt, one.rank, one.mark) for one in way] for way in both)
            assert kept == afresh
            for one in both[1]:
                choice = board.choice(assignment, one.student)
                assert bool(choice) == one.grade.counts
                assert not choice or choice.marked.attempt == one.marked.attempt


def test_every_view_agrees_on_what_is_ranked_what_is_marked_and_the_private_rows(
    live, ann, netgolf, model_bytes
):
    Path("early.h5").write_bytes(model_bytes(2, (5, -50)))
    early = ann.send(Path("early.h5").read_bytes(), "early.h5", scaling="none").json()["id"]
    live.set_terms("late_penalty = 30", deadline=0)
    late = ann.send(model_bytes(), "late.h5", scaling="none").json()
    assert (late["best"], late["gives_mark"]) == (True, False)
    assert f"Your mark comes from submission {early}" in late["standing"][0]
    assert "Days late: 1.\n" in ann.get(f"/submissions/{late['id']}").text
    live.set_terms("late_penalty = 30\nreleased = true", deadline=0)
    live.folder.joinpath("course.toml").write_text(
        re.sub(
            r"deadline = .*",
            f"deadline = {ann.history()[0]['received']}",
            (live.folder / "course.toml").read_text(),
        )
    )
    first, second = ann.history()
    assert [(one["verdict"], one["best"], one["gives_mark"]) for one in (first, second)] == [
        *[("fail", False, False), ("pass", True, True)]
    ]
    assert first == ann.get(f"/api/submissions/{early}").json()
    failed = f"On the private rows, submission {early} failed: it scored {first['private']:.2%}"
    command = f"submit {live.server.url} {live.task} early.h5 --scaling none --token {ann.token}"
    pages = "/tasks/{task}/submissions", f"/submissions/{early}", f"/submissions/{late['id']}"
    for text in netgolf(command, status=1).stdout, *(ann.get(page).text for page in pages):
        assert failed in text
        assert f"Your best entry, submission {late['id']}, is ranked and gives your mark" in text
    assert "The results are out" in ann.get("/").text
    assert re.search(rf"\n{early} .* fail ", netgolf("course submissions", live.folder).stdout)
    [standing] = standings(netgolf, live)
    assert (standing["rank"], standing["earlier"]["private"]) == (1, first["private"])
    assert (standing["mark"], standing["earlier"]["gives_mark"]) == (70, False)
    netgolf("course marks --out marks", live.folder, live.task)
    [feedback] = Path("marks/feedback").glob(f"*{ann.member.id.partition('@')[0]}-*")
    assert failed.replace(f"submission {early}", "early.h5") in feedback.read_text()


def test_a_removed_task_can_be_added_again(netgolf):
    Path("roster.csv").write_text("name,email\nAnn,ann@example.edu\n")
    netgolf("course new golf --task heart-disease --task iris --roster roster.csv")
    settings, task_file = Path("golf/course.toml"), Path("golf/tasks/iris.toml")
    assert "already has" in netgolf("course add-task golf iris", status=2).stderr
    settings.write_text(settings.read_text().partition("[tasks.iris]")[0])
    task_file.write_text("# mine\n" + task_file.read_text())
    netgolf("course add-task golf iris")
    assert Path("golf/edited/1/tasks/iris.toml").read_text().startswith("# mine")
    task_file.unlink()
    netgolf("course add-task golf iris")
    assert "iris" in netgolf("course check golf").stdout


def test_publishing_again_leaves_no_name_and_nothing_of_the_instructors(live, ann, netgolf, model_bytes):
    ann.send(model_bytes())
    netgolf("course publish --names --out www/site", live.folder)
    page = Path("www/site", live.task, "index.html")
    page.write_text(page.read_text().replace("<main>", "<main>Well done!"))
    Path("www/site/CNAME").write_text("golf.example.edu")
    moved = netgolf("course publish --force --out www/site", live.folder).stderr.split()[-1].rstrip(".")
    files = [path for path in Path("www").rglob("*") if path.is_file()]
    assert not any("ardent" in f"{path}{path.read_text()}".lower() for path in files)
    assert [path.name for path in files if path.suffix not in (".html", ".css")] == ["CNAME"]
    [kept] = [path for path in Path(moved).rglob("*") if path.is_file()]
    assert kept.is_relative_to(live.folder)
    assert "Well done!" in kept.read_text()
    for command in f"marks {live.folder} {live.task}", f"backup {live.folder}":
        assert "would be published" in netgolf(f"course {command} --out www/site/mine", status=2).stderr
    assert (
        "private files"
        in netgolf("course publish --out", live.folder / "edited", live.folder, status=2).stderr
    )
    assert "of its own" in netgolf("course publish --force --out .", live.folder, status=2).stderr
