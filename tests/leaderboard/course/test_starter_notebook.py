"""The download's notebook is run as a student runs it, with the kit and one framework, against a server."""

import io
import json
import re
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client import KernelManager
from markdown_it import MarkdownIt
from nbclient import NotebookClient
from netgolf.leaderboard.course.admin.create import add_task
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.kit import packing
from netgolf.leaderboard.kit.notebook import starter_notebook
from netgolf.leaderboard.kit.wheel import kit_wheel, wheel_name
from netgolf.submissions import grade
from netgolf.tasks import load_task
from netgolf.tasks.definition import Limits

FRAMEWORKS = {"numpy": [], "keras": ["keras", "jax"], "torch": ["torch"]}
ODD = 'a "b" <i>`c`</i> {{ d }} $e$ \\'
RULES = {
    "binary": 'metric = "balanced_accuracy"\nthreshold = 0.8\ncolumns.y.categories = ["no", "yes"]\n'
    "split.hide_test = true\nlimits = { parameters = 30, epochs = 25 }",
    "classes": 'metric = "accuracy"\nthreshold = 0.7\ncolumns.y.categories = ["low", "mid", "top"]\n'
    'limits = { activations = ["tanh"], units = 4, epochs = 25 }',
    "regression": 'metric = "rmse"\nthreshold = 300\ncolumns.y = {}\nsplit.hide_test = true\n'
    "limits = { hidden_layers = 0, epochs = 25 }",
}


def shop(kind, seed=0):
    """With categories, missing cells and an odd name. The seed changes only the test and private rows."""
    random, held_back = np.random.default_rng(0), np.random.default_rng(seed)
    size = np.r_[random.normal(size=160), held_back.normal(size=80)]
    town = random.choice(["Oslo", "Rome", "Bern"], 240)
    y = {
        "binary": np.where(size + (town == "Rome") > 1, "yes", "no"),
        "classes": np.array(["low", "mid", "top"])[np.digitize(size, [-0.5, 0.5])],
        "regression": 5000 + 1000 * size + 900 * (town == "Rome"),
    }[kind]
    age = np.where(random.random(240) < 0.1, np.nan, random.normal(40, 9, 240))
    pd.DataFrame({ODD: size * 50, "town": town, "age": age, "y": y}).to_csv(f"{kind}.csv", index=False)
    Path(f"{kind}.toml").write_text(
        f'title = {json.dumps(ODD)}\ndescription = "<script>x</script>\\n\\n# %% code\\nraise"\n'
        f'target = "y"\ndata.file = "{kind}.csv"\nsplit.test = ["160-199"]\nsplit.private = ["200-239"]\n'
        f'columns.{json.dumps(ODD)} = {{}}\ncolumns.town.categories = ["Oslo", "Rome", "Bern"]\n'
        f"columns.age = {{}}\n{RULES[kind]}"
    )
    return load_task(f"{kind}.toml")


@contextmanager
def kernel(python, environment):
    """Gives a function that runs a notebook in its folder. All share a process, and so its imports."""
    manager = KernelManager(transport="ipc")
    manager.kernel_spec.argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(env=environment | {"OMP_NUM_THREADS": "1"})

    def run(path):
        notebook = nbformat.read(path, 4)
        nbformat.validate(notebook)
        start = f"%reset -f\n__import__('os').chdir({str(path.absolute().parent)!r})"
        notebook.cells.insert(0, nbformat.v4.new_code_cell(start))
        client = NotebookClient(notebook, km=manager, timeout=600, startup_timeout=600)
        try:
            return nbformat.writes(client.execute())
        finally:
            client.kc.stop_channels()

    try:
        yield run
    finally:
        manager.shutdown_kernel(now=True)


@pytest.fixture
def python_for(python_with, tmp_path):
    def make(framework, task):
        (wheel := tmp_path / wheel_name(task)).write_bytes(kit_wheel(task))
        return python_with(wheel, "ipykernel", *FRAMEWORKS[framework])

    return make


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_path_ends_in_a_grade_and_a_hand_in_that_passes(
    framework, live, ann, image_task, python_for, own_imports
):
    # The images have three classes too, and a framework is slow to start on each task.
    tables = [shop(kind) for kind in RULES if kind != "classes" or framework == "numpy"]
    images = image_task(channels=3, hide_test=True).redefined(limits=Limits(macs=6000, epochs=25))
    tasks = [*tables, images]
    tasks = [task.redefined(name=f"{live.task}-{task.name}") for task in tasks]
    with Course(live.folder) as course:
        names = [add_task(course, task) for task in tasks]
    with kernel(python_for(framework, tasks[-1]), own_imports | {"NETGOLF_TOKEN": ann.token}) as run:
        for name, task in zip(names, tasks, strict=True):
            zipfile.ZipFile(io.BytesIO(ann.get(f"/api/tasks/{name}/data").content)).extractall(name)
            ran = run(Path(name, f"{name}.ipynb"))
            handed_in = {
                Path(one["file"]).stem: one["verdict"] for one in ann.history() if one["task"] == name
            }
            assert handed_in == {f"{framework}-model": "pass", "numpy-model": "pass"}
            assert ("rows kept from training" in ran) == task.definition.split.hide_test
            assert ann.token not in ran


def test_without_a_server_it_writes_a_file_that_needs_nothing_beside_it(netgolf, python_for, own_imports):
    task = shop("regression")
    netgolf("task export regression.toml out --for-students --encoding onehot --scaling minmax")
    with kernel(python_for("numpy", task), own_imports) as run:
        ran = run(Path("out/regression.ipynb"))
    assert "Upload numpy-model.onnx to your course" in ran
    result = grade(task, shutil.copy("out/numpy-model.onnx", "uploaded.onnx"))
    assert result.verdict == "pass"
    [estimate] = re.findall(r"rows kept from training: rmse (\d[\d.,]*)", ran)
    assert float(estimate.replace(",", "")) == pytest.approx(result.test, rel=0.5)


def test_an_authors_text_stays_text():
    cells = nbformat.reads(starter_notebook(shop("binary").redefined(name=ODD), "http://a\n'\"b"), 4).cells
    shown = MarkdownIt().render("\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown"))
    assert not re.search(r"<(script|i)>|\$", re.sub(r"(?s)<code>.*?</code>", "", shown))
    assert "&lt;script&gt;x&lt;/script&gt;" in shown
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    constants = compile(TransformerManager().transform_cell(code), "notebook", "exec").co_consts
    assert {(ODD, "town", "age"), "http://a\n'\"b"} <= set(constants)


def test_the_kit_is_the_same_whatever_the_hidden_and_private_rows_hold():
    first, second = (packing.write_kit(shop("regression", seed), f"kit{seed}") for seed in (1, 2))
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_a_download_is_packed_once_and_names_only_the_address_that_was_asked_for(monkeypatch, tmp_path):
    built = []
    monkeypatch.setattr(packing, "kit_wheel", lambda task: built.append(task) or b"wheel")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    download = packing.Download(load_task("iris"))
    usual = download.zip_for("https://golf.example.edu")
    for number in range(10):
        with zipfile.ZipFile(download.zip_for(f"https://{number}.example.edu")) as other:
            assert re.findall(r"https://[\w.]+", other.read("iris.ipynb").decode()) == [
                f"https://{number}.example.edu"
            ]
        assert download.zip_for("https://golf.example.edu") == usual
    assert len(built) == 1
    assert len(list(usual.parent.iterdir())) == 1 + packing.ADDRESSES_KEPT
