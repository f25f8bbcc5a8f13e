"""A class on a task of images, from the hand-out to the pages."""

import base64
import io
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Dense, Network
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.errors import UnusableInput
from netgolf.leaderboard.gradescope import autograder
from netgolf.reports import task_page
from netgolf.submissions import Declaration, grade, write_model
from netgolf.tasks import load_task
from PIL import Image


@pytest.fixture
def private_task(image_task):
    return image_task()


def write_reader(path):
    """Each class's score is the brightness of its row."""
    kernel = np.zeros((6, 8, 3), np.float32)
    kernel[[0, 2, 4], :, [0, 1, 2]] = 1
    write_model(Network.stack([Dense(kernel.reshape(48, 3), None)]), path)


def pictures_in(page):
    found = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    return {np.asarray(Image.open(io.BytesIO(base64.b64decode(one)))).tobytes() for one in found}


def test_a_student_gets_training_images_alone_and_sees_a_confusion_matrix(live, ann, private_task):
    training = {image.tobytes() for image in private_task.images("train")}
    shown = pictures_in(ann.get("/tasks/{task}").text)
    assert (len(shown), shown <= training) == (24, True)
    zipfile.ZipFile(io.BytesIO(ann.get("/api/tasks/{task}/data").content)).extractall("home-copy")
    (arrays,) = Path("home-copy").rglob("*.npz")
    assert {image.tobytes() for image in np.load(arrays)["x"]} == training
    write_reader("m.onnx")
    at_home = grade(
        load_task(arrays.with_name(f"{live.task}.toml")), "m.onnx", Declaration(mean=0.5, std=0.5)
    )
    assert (at_home.verdict, at_home.images.confusion) == ("unverified", ())
    assert 'name="mean"' in ann.get("/tasks/{task}/submissions").text
    reply = ann.send(Path("m.onnx").read_bytes(), "m.onnx", mean="(0.5,)", std="0.5").json()
    assert (reply["verdict"], reply["train"], reply["guessed"]) == ("pass", at_home.train, False)
    assert reply["images"]["confusion"] == (20 * np.eye(3)).tolist()
    page = ann.get(f"/submissions/{reply['id']}").text
    assert all(words in page for words in ("Confusion matrix", "&lt;low&gt;", "on 180 of them"))
    assert not pictures_in(page)


def test_a_public_page_shows_images_only_if_the_task_allows_it(private_task):
    assert not pictures_in(task_page(private_task, public=True))
    Path("open.toml").write_text('extends = "bars.toml"\nplot_rows = true')
    assert len(pictures_in(task_page(load_task("open.toml"), public=True))) == 24
    assert "not on this machine" in task_page(load_task("cifar-10"))


def test_a_new_course_takes_uploads_as_large_as_its_image_tasks_allow(private_task):
    new_course("course", [private_task], [])
    with Course(Path("course")) as course:
        assert course.settings.upload_mib * 2**20 > 3 * 4 * private_task.limits.parameters


@pytest.mark.parametrize("limits", ["", "upload_mib = 16.0  # mine\nstorage_mib=500\n"])
def test_adding_a_task_of_large_networks_raises_the_limits_and_says_so(private_task, netgolf, limits):
    new_course("course", [load_task("iris")], [])
    Path("course/course.toml").write_text(f"{limits}[tasks.iris]\n")
    for name, parameters in ("small", 1000), ("large", 5_000_000):
        Path(f"{name}.toml").write_text(f'extends = "bars.toml"\nlimits.parameters = {parameters}')
    assert "Raised" not in netgolf("course add-task course small.toml").stdout
    assert "upload_mib to 62 and storage_mib to 1984" in netgolf("course add-task course large.toml").stdout
    with Course(Path("course")) as course:
        assert (course.settings.upload_mib, course.settings.storage_mib) == (62, 1984)
        assert list(course.settings.tasks) == ["iris", "small", "large"]


def test_without_onnxruntime_nothing_begins_on_a_task_of_images(private_task, netgolf, monkeypatch):
    new_course("images", [private_task], [])
    new_course("tables", [load_task("iris")], [])
    Path("class").mkdir()
    write_reader("class/ann.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)  # the server takes it over
    for command in "rank bars.toml class", "course serve images --port 0", "course add-task tables bars.toml":
        assert "pip install onnxruntime" in netgolf(command, status=2).stderr
    Path("stage/source").mkdir(parents=True)
    Path("images/tasks").rename("stage/source/task")
    with pytest.raises(UnusableInput, match="pip install onnxruntime"):
        autograder.run(Path("stage"))


def test_rank_marks_a_class_against_a_reference_on_the_private_images(private_task, netgolf):
    Path("class").mkdir()
    write_reader("class/ann.onnx")
    write_reader("baseline.onnx")
    write_model(Network.stack([Dense(np.zeros((48, 3), np.float32), None)]), "class/bob.onnx")
    Path("contest.toml").write_text(
        'extends = "bars.toml"\n[[references]]\nname = "TA"\nfile = "baseline.onnx"'
    )
    result = netgolf("rank contest.toml class --out out --final --json").json
    assert [(one["verdict"], one.get("private")) for one in result["entries"]] == [
        ("pass", 1),
        ("fail", None),
    ]
    assert [one["name"] for one in result["references"]] == ["TA"]
    feedback = next(Path("out/feedback").glob("ann*")).read_text()
    assert re.search(r"Dense +3 +144\n.*\n *2 +<low> +0 +0 +20\n", feedback, re.DOTALL)
    assert sum("Confusion matrix" in page.read_text() for page in Path("out/site").rglob("*.html")) == 2
