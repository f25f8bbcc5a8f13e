"""A report or code that goes with an entry."""

from pathlib import Path

PAGE = b"<script>alert(1)</script>"


def attached(**files):
    return [("attachment", (name, data)) for name, data in files.items()]


def address(reply, place=0):
    return f"/api/submissions/{reply['id']}/attachments/{reply['attachments'][place]['id']}"


def test_only_its_owner_gets_it_and_only_as_a_download(ann, bob, model_bytes):
    reply = ann.send(model_bytes(), files=attached(**{"../<b>.html": PAGE, "model.h5.toml": b"?"})).json()
    assert (reply["verdict"], [one["file"] for one in reply["attachments"]]) == (
        "pass",
        ["_b_.html", "model.h5.toml"],
    )
    got = ann.get(address(reply))
    assert (got.content, got.headers["Content-Type"]) == (PAGE, "application/octet-stream")
    assert got.headers["Content-Disposition"].startswith("attachment")
    assert address(reply) in ann.get(f"/submissions/{reply['id']}").text
    own = bob.send(model_bytes()).json()["id"]
    for path in address(reply), address(reply | {"id": own}):
        assert bob.get(path).status_code == 404


def test_a_repeat_adds_a_new_version_while_the_task_is_open(live, ann, model_bytes):
    ann.send(model_bytes())
    for text in b"one", b"one", b"two":
        reply = ann.send(model_bytes(), files=attached(report=text)).json()
    assert (reply["repeated"], reply["quota_left"], len(reply["attachments"])) == (True, 19, 2)
    assert ann.get(address(reply, 1)).content == b"two"
    live.set_terms(deadline=-1)
    statuses = [
        ann.send(model_bytes(), files=attached(report=text)).status_code for text in (b"two", b"three")
    ]
    assert statuses == [200, 403]


def test_it_counts_against_storage(live, ann, model_bytes):
    live.set_limit("storage_mib", 1)
    assert ann.send(model_bytes(), files=attached(a=bytes(2**20))).status_code == 413
    assert ann.send(model_bytes(), files=attached(a=bytes(600_000))).status_code == 201
    for model in model_bytes(), model_bytes(2):
        assert ann.send(model, files=attached(b=bytes(600_000))).status_code == 413


def test_it_is_sent_by_submit_backed_up_and_restored_when_lost(own_class, netgolf, model_bytes):
    live = own_class()
    live.server.start()
    ann = live.enrol("Ann")
    Path("m.h5").write_bytes(model_bytes())
    Path("train.py").write_bytes(PAGE)
    line = f"submit {live.server.url} {live.task} m.h5 --token {ann.token} --attach"
    assert "no file to attach" in netgolf(line, "absent.pdf", status=2).stderr
    assert "Attached: train.py" in netgolf(line, "train.py").stdout

    def stored(folder):
        [one] = netgolf("course submissions --json", folder).json["submissions"]
        return Path(one["attachments"][0]["path"])

    netgolf("course backup --out copy", live.folder)
    assert stored("copy").read_bytes() == PAGE
    stored(live.folder).unlink()
    assert "train.py is lost" in netgolf("course backup --out second", live.folder).stderr
    assert ann.get(address(ann.history()[0])).status_code == 404
    netgolf(line, "train.py")
    assert ann.get(address(ann.history()[0])).content == PAGE
