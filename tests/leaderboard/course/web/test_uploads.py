"""Grades, quotas and deadlines, over HTTP."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from netgolf.leaderboard.course.web.uploads import GRADING_SLOTS
from netgolf.submissions import Declaration, grade
from netgolf.tasks import load_task
from urllib3 import encode_multipart_formdata


def test_the_reply_is_the_grade_that_a_student_gets_at_home(live, ann, model_bytes):
    Path("m.keras").write_bytes(model_bytes(2, suffix=".keras"))
    reply = ann.send(Path("m.keras").read_bytes(), "m.keras", columns="X0, x1", scaling="none", epochs=30)
    assert reply.status_code == 201
    zipfile.ZipFile(io.BytesIO(ann.get("/api/tasks/{task}/data").content)).extractall("home-copy")
    declared = Declaration(columns=("x0", "x1"), scaling="none", epochs=30)
    at_home, here = (
        grade(load_task(f"home-copy/{live.task}.toml"), "m.keras", declared).to_json(),
        reply.json(),
    )
    for check in here["checks"]:
        del check["title"], check["wanted"], check["found"]
    assert at_home["verdict"] == "pass"
    assert {key: here[key] for key in at_home} == at_home
    assert (
        [one["id"] for one in ann.history()]
        == [ann.get(reply.headers["Location"]).json()["id"]]
        == [here["id"]]
    )
    assert ann.get(f"/api/submissions/{here['id']}/file").content == Path("m.keras").read_bytes()


def test_the_form_declares_a_fill_and_a_cutoff(ann, model_bytes):
    refused = ann.send(model_bytes(), missing="x0", fill="class_median")
    assert (refused.status_code, "is a leak" in refused.json()["detail"]) == (422, True)
    reply = ann.send(model_bytes(), missing="x0=-7, x1", fill="x0=9, x1=mean", cutoff="0.35").json()
    assert "missing values filled (x0, x1)" in reply["fed"]
    assert "cut-off 0.35" in reply["fed"]
    assert reply["parameters"] == 3 + 2


def test_a_repeat_gets_the_first_grade_and_neither_it_nor_an_invalid_file_uses_quota(live, ann, model_bytes):
    live.set_terms("daily_quota = 2")
    data = model_bytes()
    first = ann.send(data).json()
    invalid = ann.send(b"%PDF-1.7").json()
    assert (invalid["verdict"], invalid["quota_left"]) == ("invalid", 1)
    assert "PDF" in invalid["reason"]
    again = ann.send(data, "renamed.h5")
    assert (again.status_code, again.json()) == (200, first | {"repeated": True})
    assert ann.send(data, epochs=6000).json()["verdict"] == "fail"
    refused = ann.send(model_bytes(2))
    assert refused.status_code == 429
    assert "quota of 2" in refused.json()["detail"]
    assert 0 < int(refused.headers["Retry-After"]) <= 25 * 3600
    live.set_terms(deadline=-1)
    assert ann.send(data).json()["id"] == first["id"]
    assert len(ann.history()) == 3


def test_parallel_requests_neither_pass_the_quota_nor_store_a_file_twice(live, ann, bob, model_bytes):
    live.set_terms("daily_quota = 5")
    data = model_bytes()
    with ThreadPoolExecutor(20) as pool:
        different = list(pool.map(lambda n: ann.send(data, epochs=n).status_code, range(1, 21)))
        same = list(pool.map(lambda _: bob.send(data).status_code, range(20)))
    assert sorted(different) == [201] * 5 + [429] * 15
    assert sorted(same) == [200] * 19 + [201]
    assert (len(ann.history()), len(bob.history())) == (5, 1)


def test_a_task_takes_entries_only_while_it_is_open_for_that_student(live, ann, bob, model_bytes):
    live.set_terms(opens=1)
    for reply in ann.send(model_bytes()), ann.get("/api/tasks/{task}/data"), ann.get("/tasks/{task}"):
        assert (reply.status_code, "opens on" in reply.text) == (403, True)
    assert live.task not in ann.get("/api/tasks").text
    live.set_terms(f'extensions."{bob.member.email.upper()}" = 2999-01-01', deadline=-1)
    assert "closed on" in ann.send(model_bytes()).json()["detail"]
    assert bob.send(model_bytes()).json()["days_late"] == 0
    live.set_terms("late_penalty = 10", deadline=-25)
    assert ann.send(model_bytes()).json()["days_late"] == 2
    live.set_terms("late_penalty = 10\nlate_days = 1", deadline=-25)
    assert ann.send(model_bytes(2)).status_code == 403
    live.set_terms("released = true")
    assert "results are out" in ann.send(model_bytes(2)).json()["detail"]


def test_an_upload_that_begins_in_time_and_ends_late_is_late(live, ann, model_bytes):
    body, kind = encode_multipart_formdata({"model": ("m.h5", model_bytes())})

    def slowly():
        yield body[:100]
        assert ann.history() == []  # by now the server has long had the first piece
        live.set_terms(deadline=0)
        yield body[100:]

    reply = ann.request(
        "POST", "/api/tasks/{task}/submissions", data=slowly(), headers={"Content-Type": kind}
    )
    assert (reply.status_code, "closed on" in reply.text) == (403, True)


def test_files_that_hang_hold_up_nobody_else_and_make_no_upload_late(live, ann, bob, model_bytes, wait_for):
    data, stuck = model_bytes(), [ann, *(live.enrol("Hal Hung") for _ in range(GRADING_SLOTS))]
    with ThreadPoolExecutor(len(stuck) + 1) as pool:
        try:
            hanging = [pool.submit(one.send, data, f"hang{n}.h5") for n, one in enumerate(stuck)]
            wait_for(lambda: len(list(live.folder.glob("hang*"))) == len(stuck))
            queued = pool.submit(ann.send, model_bytes(2))
            for epochs in range(1, 6):
                assert bob.send(data, epochs=epochs).status_code == 201
            assert not any(one.done() for one in [*hanging, queued])
            live.set_terms(deadline=0)
        finally:
            (live.folder / "go").touch()
    assert [(one.result().status_code, one.result().json()["days_late"]) for one in [*hanging, queued]] == [
        (201, 0)
    ] * (len(stuck) + 1)
    assert bob.send(model_bytes(3)).status_code == 403


def test_a_crashed_reader_gives_no_verdict_and_does_not_bar_the_file(live, ann, bob, model_bytes):
    reply = ann.send(data := model_bytes(), "crash.h5")
    assert (reply.status_code, "no fault of yours" in reply.text, ann.history()) == (503, True, [])
    assert bob.send(data).json()["verdict"] == "pass"
    (live.folder / "mended").touch()
    assert ann.send(data, "crash.h5").json()["verdict"] == "pass"


def test_a_model_may_come_zipped_or_with_its_weights_and_declaration(ann, model_bytes, zipped):
    wrapped = {"mine/m.h5": model_bytes(), "mine/m.toml": "epochs = 9000", "__MACOSX/mine/._m.h5": "junk"}
    assert "epochs is 9,000" in ann.send(zipped(wrapped), "work.zip").json()["reason"]
    assert "2 models" in ann.send(zipped({"a.h5": "", "b.h5": ""}), "two.zip").json()["reason"]
    assert ann.send(b"PK cut off", "cut.zip").json()["verdict"] == "invalid"
    mistaken = ann.send(model_bytes(), files=[("declaration", ("any.toml", "colums = []"))])
    assert "colums" in mistaken.json()["reason"]
    model = onnx.load_from_string(model_bytes(2, suffix=".onnx"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    weights = [("weights", ("m.onnx.data", Path("m.onnx.data").read_bytes()))]
    assert ann.send(Path("m.onnx").read_bytes(), "m.onnx", weights).json()["parameters"] == 9
    assert ann.send(Path("m.onnx").read_bytes(), "m.onnx").json()["verdict"] == "invalid"


def test_an_unzipped_keras_file_may_be_zipped_again_and_sent(ann, unzipped, zipped):
    reply = ann.send(zipped(unzipped("m.keras/", 2)), "m.keras.zip").json()
    assert (reply["verdict"], reply["parameters"]) == ("pass", 9)


def test_a_file_that_was_invalid_by_its_name_can_be_sent_under_the_right_one(ann, model_bytes, zipped):
    packed = zipped({"m.h5": model_bytes()})
    assert [ann.send(packed, name).json()["verdict"] for name in ("work", "work.zip")] == ["invalid", "pass"]
    model = onnx.load_from_string(model_bytes(2, suffix=".onnx"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="my net.data", size_threshold=0)
    data, weights = Path("m.onnx").read_bytes(), Path("my net.data").read_bytes()
    for name, verdict in ("my net (1).data", "invalid"), ("my net.data", "pass"):
        assert ann.send(data, "m.onnx", [("weights", (name, weights))]).json()["verdict"] == verdict


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"scaling": "robust"}, "scaling"), ({"epochs": "many"}, "whole number"), ({"colums": "a"}, "'colums'")],
)
def test_a_mistake_in_the_form_is_named_and_nothing_is_stored(ann, model_bytes, fields, words):
    reply = ann.send(model_bytes(), **fields)
    assert (reply.status_code, words in reply.json()["detail"], ann.history()) == (422, True, [])


def test_a_request_without_a_model_or_for_no_task_is_refused(ann):
    path = "/api/tasks/{task}/submissions"
    assert ann.request("POST", path).status_code == 422
    assert ann.request("POST", path, json={}).status_code == 422
    assert (
        ann.request("POST", path, data="x", headers={"Content-Type": "multipart/form-data"}).status_code
        == 400
    )
    assert ann.request("POST", "/api/tasks/none/submissions", files={"model": b"x"}).status_code == 404
    assert (
        ann.get(f"/api/submissions/{10**30}").status_code == ann.get("/api/submissions/x").status_code == 404
    )


def test_openapi_describes_the_form_the_token_and_the_grade(live):
    described = live.stranger.get("/openapi.json").json()
    post = described["paths"]["/api/tasks/{task}/submissions"]["post"]
    form = post["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["model"]
    assert {"weights", "columns", "mean", "std", "layout"} <= form["properties"].keys()
    assert (
        post["security"] == described["paths"]["/api/submissions"]["get"]["security"] == [{"HTTPBearer": []}]
    )
    assert post["responses"]["201"]["content"]["application/json"]["schema"]["$ref"].endswith("/Reply")
    assert {"id", "verdict"} <= set(described["components"]["schemas"]["Reply"]["required"])


def test_the_form_reads_a_list_of_columns_as_the_command_line_does(live, model_bytes):
    ann = live.enrol("Ann Quote")
    assert ann.send(model_bytes(), columns='"x0", x1').json()["inputs"]["columns"] == ["x0", "x1"]
    assert "'x0,x1'" in ann.send(model_bytes(), columns='"x0,x1"').json()["reason"]
    assert ann.send(model_bytes(), columns="x" * 200_000).status_code == 422
