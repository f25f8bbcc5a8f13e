"""Teams on the server, and changes of team while it runs."""

import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from netgolf.leaderboard.course.course import Course


@pytest.fixture
def red(live):
    """A team's name, which no other test on the common server has."""
    return f"Red <{live.task}>"


@pytest.fixture
def ann(live, red):
    return live.enrol("Ann Ardent", red)


@pytest.fixture
def bob(live, red):
    return live.enrol("Bob Byrne", red)


@pytest.fixture
def cat(live):
    return live.enrol("Cat Cole")


@pytest.fixture
def move(netgolf, live):
    return lambda student, *how, **options: netgolf(
        "course team", live.folder, student.member.id, *how, **options
    )


@pytest.fixture
def entries(netgolf, live):
    def handed_in():
        every = netgolf("course standings --json", live.folder, live.task).json["entries"]
        return [one for one in every if one["file"]]

    return handed_in


def status(student):
    return next(one for one in student.get("/api/tasks").json() if one["name"] == student.task)


def test_a_team_has_one_place_and_history_and_each_member_its_mark(
    live, red, ann, bob, cat, netgolf, model_bytes, entries
):
    first = ann.send(model_bytes(3, (5, 0.37))).json()
    assert bob.send(model_bytes(3, (5, 0.37))).json()["repeated"]
    bob.send(model_bytes(3, (5, 0.37), ".onnx"), "m.onnx"), cat.send(model_bytes(4))
    assert ann.history() == bob.history()
    assert [(one["team"], one["sender"]) for one in ann.history()] == [
        (red, "Ann Ardent"),
        (red, "Bob Byrne"),
    ]
    assert ann.board() == bob.board()
    assert [(row["rank"], row["own"]) for row in bob.board()] == [(1, True), (2, False)]
    assert (status(bob)["quota_left"], status(bob)["teammates"]) == (18, ["Ann Ardent"])
    path = f"/api/submissions/{first['id']}/file"
    assert [one.get(path).status_code for one in (bob, cat)] == [200, 404]
    assert "Red &lt;sign" in bob.get("/tasks/{task}/submissions").text
    assert "Red" not in cat.get("/tasks/{task}/leaderboard").text + str(cat.board())
    assert [(one["team"], one["mark"], one["flags"]) for one in entries()] == [(red, 100, []), (None, 60, [])]
    rows = [f'"{one.member.name}",{number},{one.member.id},' for number, one in enumerate([ann, bob, cat], 1)]
    Path("book.csv").write_text("\n".join(["Student,ID,SIS Login ID,Section", *rows]))
    netgolf("course marks --out out --gradebook book.csv", live.folder, live.task)
    filled = list(csv.reader(Path("out/gradebook-filled.csv").read_text().splitlines()))
    assert [row[-1] for row in filled[-3:]] == ["100", "100", "60"]
    [feedback] = Path("out/feedback").glob(f"bob-byrne-{bob.member.id.partition('@')[0]}-*")
    assert f"you are: {ann.board()[0]['name']}" in feedback.read_text()


def test_members_who_upload_at_once_pass_neither_the_quota_nor_each_other(live, ann, bob, model_bytes):
    live.set_terms("daily_quota = 3")
    with ThreadPoolExecutor(8) as pool:
        same = pool.map(lambda one, data: one.send(data).status_code, [ann, bob], [model_bytes()] * 2)
        assert sorted(same) == [200, 201]
        models = [model_bytes(units) for units in range(1, 9)]
        others = pool.map(lambda one, data: one.send(data).status_code, [ann, bob] * 4, models)
        assert sorted(others) == [201] * 2 + [429] * 6


def test_storage_is_shared_and_leaving_frees_none(live, ann, bob, move, model_bytes):
    live.set_limit("storage_mib", 0.04)
    assert [ann.send(model_bytes()).status_code, bob.send(model_bytes(2)).status_code] == [201, 413]
    move(bob, "--alone", "--force")
    assert bob.send(model_bytes(2)).status_code == 413


def test_one_members_extension_is_the_teams(live, ann, bob, cat, move, model_bytes):
    later = datetime.now(UTC) + timedelta(hours=1)
    live.set_terms(f'extensions."{ann.member.id}" = {later}', deadline=-1)
    assert (bob.send(model_bytes()).json()["days_late"], cat.send(model_bytes()).status_code) == (0, 403)
    move(ann, "--alone", "--force", "--task", live.task)
    assert bob.history()[0]["days_late"] == 1


def test_a_teams_work_stays_and_a_leaver_gains_no_quota(live, red, ann, bob, move, model_bytes, entries):
    live.set_terms("daily_quota = 3")
    number = ann.send(model_bytes(3, (5, 0.37))).json()["id"]
    bob.send(model_bytes(4))
    assert "--force" in move(ann, "--alone", status=2).stderr
    assert len(ann.history()) == 2
    move(ann, "--join", f"Blue {live.task}", "--force")
    assert (ann.history(), len(bob.history())) == ([], 2)
    assert ann.get(f"/api/submissions/{number}").status_code == 404
    assert [status(one)["quota_left"] for one in (ann, bob)] == [1, 1]
    assert ann.send(model_bytes(3, (5, 0.37))).status_code == 201
    assert [one["flags"][0][:15] for one in entries()] == ["same network as"] * 2
    move(ann, "--join", red.upper(), "--force")
    assert [(one["team"], one["flags"], len(one["members"])) for one in entries()] == [(red, [], 2)]
    assert (len(bob.board()), status(bob)["quota_left"]) == (1, 0)


def test_what_was_handed_in_alone_follows_its_author(red, ann, cat, move, model_bytes):
    ann.send(model_bytes(2)), cat.send(model_bytes())
    before = cat.board()
    move(cat, "--join", red, "--force")
    assert [(row["parameters"], row["own"]) for row in ann.board()] == [(3, True)]
    assert (cat.send(model_bytes()).json()["repeated"], status(ann)["quota_left"]) == (True, 18)
    refusal = " ".join(move(cat, "--alone", status=2).stderr.split())
    assert f"{ann.member.id} loses" in refusal
    assert [f"mark of {one.member.id}" in refusal for one in (ann, cat)] == [True, False]
    move(cat, "--alone", "--force")
    assert cat.board() == before


def test_a_task_past_its_deadline_keeps_its_teams(live, red, ann, bob, move, netgolf, model_bytes, entries):
    ann.send(model_bytes())
    live.set_terms(deadline=-1)
    before = entries()
    assert live.task in move(bob, "--alone").stderr
    netgolf(f"course add-student {live.folder} --name New --email {live.task}@example.edu --team", red)
    assert entries() == before
    with Course(live.folder) as course:
        assert [one.name for one in course.teams.entrant(ann.member.id, "iris").members] == [
            "Ann Ardent",
            "New",
        ]
    Path("teams.csv").write_text(f"email,team\n{ann.member.id},{red}\n{bob.member.id},\n")
    netgolf("course team --roster teams.csv --force --task", live.task, live.folder)
    assert [one["id"] for one in entries()[0]["members"]] == [ann.member.id]
    assert red in netgolf("course team", live.folder).stdout


def test_a_disqualified_network_stays_so_for_every_member_even_one_who_left(
    live, ann, bob, move, netgolf, model_bytes
):
    number = ann.send(model_bytes()).json()["id"]
    bob.send(model_bytes(), epochs=3)
    move(bob, "--alone", "--force")
    assert bob.send(model_bytes()).json()["verdict"] == "pass"
    assert [row["verdict"] for row in bob.board()] == ["pass"] * 2
    netgolf(f"course disqualify {live.folder} {number} --reason copied")
    assert [row["verdict"] for row in bob.board()] == ["disqualified"] * 2


def test_work_handed_in_alone_stays_with_the_team_once_a_teammate_sends_it(red, ann, cat, move, model_bytes):
    cat.send(model_bytes())
    move(cat, "--join", red, "--force")
    assert ann.send(model_bytes(), files=[("attachment", ("report.pdf", b"ours"))]).status_code == 201
    move(cat, "--alone", "--force")
    assert [[len(one["attachments"]) for one in who.history()] for who in (ann, cat)] == [[1], [0]]


def test_a_mark_lowered_by_an_extension_that_leaves_is_named(live, ann, bob, move, model_bytes, entries):
    later = datetime.now(UTC) + timedelta(hours=1)
    live.set_terms(f'late_penalty = 20\nextensions."{ann.member.id}" = {later}', deadline=-1)
    bob.send(model_bytes())
    before, effect = entries(), f"the mark of {bob.member.id} for {live.task} goes from 100 to 80"
    assert effect in " ".join(move(ann, "--alone", "--task", live.task, status=2).stderr.split())
    assert entries() == before
    assert effect in move(ann, "--alone", "--task", live.task, "--force").stdout
    assert entries()[0]["mark"] == 80


def test_leaving_a_mark_set_by_hand_needs_force_and_it_can_still_be_undone(live, red, ann, move, netgolf):
    override = f"course override {live.folder} {live.task} --team"
    netgolf(f"{override} --mark 95 --reason oral", red)
    assert "goes from 95 to none" in " ".join(move(ann, "--alone", status=2).stderr.split())
    move(ann, "--alone", "--force")
    netgolf(f"{override} --undo", red)
    assert "mark" not in move(ann, "--join", red).stdout


def test_no_entry_is_said_to_give_a_mark_that_was_set_by_hand(live, red, ann, bob, netgolf, model_bytes):
    def told(student):
        reply, [receipt] = student.send(model_bytes()).json(), student.history()
        texts = [student.get("/tasks/{task}/submissions").text, reply["standing"][0]]
        return {reply["gives_mark"], receipt["gives_mark"], *("gives your mark" in text for text in texts)}

    override = f"course override {live.folder} {live.task} --mark 50 --reason oral"
    assert (told(ann), told(bob)) == ({True}, {True})
    netgolf(override, bob.member.id)
    assert (told(ann), told(bob)) == ({True}, {False})
    netgolf(override, red, "--team")
    assert (told(ann), told(bob)) == ({False}, {False})
