import csv
import hashlib
import io
import json
import re
import subprocess
import tomllib
import zipfile
from base64 import urlsafe_b64decode
from pathlib import Path

import grimp
import numpy as np
import pytest
from netgolf.engine import Dense, Network
from netgolf.leaderboard.kit.packing import write_kit
from netgolf.leaderboard.kit.wheel import FOR_IMAGES, LIBRARIES, kit_wheel, wheel_name
from netgolf.submissions import grade, read_model, write_model
from netgolf.tasks import load_task
from netgolf.tasks.tables.delimited import WORTH_ARROW
from packaging.version import Version

PROJECT = Path(__file__).parents[3]
RECORD = PROJECT / "benchmarks/records/heart-disease-5.h5"
TASK = load_task("heart-disease")
COLAB = {
    "h5py": "3.14.0",
    "lazy-loader": "0.6",
    "markdown-it-py": "4.2.0",
    "numpy": "2.1.3",
    "platformdirs": "4.13.6",
    "psutil": "5.9.5",
    "pydantic": "2.14.1",
    "requests": "2.32.4",
    "rich": "13.9.4",
    "tabulate": "0.9.0",
    "typer": "0.27.3",
}
"""From pip-freeze.txt in googlecolab/backend-info, for Python 3.13. It has no ONNX library."""


@pytest.fixture(scope="module")
def files():
    with zipfile.ZipFile(io.BytesIO(kit_wheel(TASK))) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


@pytest.fixture(scope="module")
def kit_python(python_with, tmp_path_factory):
    (wheel := tmp_path_factory.mktemp("kit") / wheel_name(TASK)).write_bytes(kit_wheel(TASK))
    return python_with(wheel)


@pytest.fixture
def kit(kit_python, own_imports):
    """Runs Python with only the kit and what it requires, and gives all that it printed."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [kit_python, *map(str, arguments)], env=own_imports, capture_output=True, text=True
        )
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done.stdout + done.stderr

    return run


def test_each_file_is_the_products_own_and_is_listed_under_its_hash(files):
    [record] = [name for name in files if name.endswith(".dist-info/RECORD")]
    listed = {name: digest for name, digest, _ in csv.reader(io.StringIO(files[record].decode())) if digest}
    assert set(listed) == set(files) - {record}
    for name, digest in listed.items():
        assert urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == hashlib.sha256(files[name]).digest()
        if name.endswith(".py"):
            inner = name.removeprefix("netgolf/")
            assert files[name] == (PROJECT / (inner if "/" in inner else f"package/{inner}")).read_bytes()


def test_it_has_no_search_no_trainer_and_no_task(files):
    unwanted = r"/nas/|search|trainer|/kernels/|/web/|/copies/|__pycache__|\.(csv|toml)$"
    assert not [name for name in files if re.search(unwanted, name)]


def test_it_has_each_module_that_its_commands_can_reach(files):
    graph = grimp.build_graph("netgolf", cache_dir=None, exclude_type_checking_imports=True)
    held = {
        re.sub(r"(/__init__)?\.py$", "", name).replace("/", ".") for name in files if name.endswith(".py")
    }
    choosing = {"netgolf.cli.app", "netgolf.cli.tasks"}  # which have the full product's commands too
    reached = {one for name in held - choosing for one in graph.find_modules_directly_imported_by(name)}
    assert reached - held == set()


def test_its_bounds_are_the_products_and_leave_colabs_libraries_alone():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {*project["dependencies"], *project["optional-dependencies"]["images"]}
    assert {f"{name}>={lowest}" for name, lowest in (LIBRARIES | FOR_IMAGES).items()} <= declared
    assert set(LIBRARIES) - set(COLAB) == {"onnx"}
    assert not [name for name, there in COLAB.items() if Version(LIBRARIES[name]) > Version(there)]


@pytest.mark.parametrize("suffix", [".keras", ".onnx"])
def test_it_gives_the_products_grade_for_the_task_that_it_came_with(kit, netgolf, suffix):
    netgolf("task export heart-disease . --for-students")
    write_model(read_model(RECORD), file := f"model{suffix}")
    graded = kit("-m", "netgolf.cli", "grade", "heart-disease", file, "--json")
    assert json.loads(graded) == netgolf(f"grade heart-disease.toml {file} --json").json


def test_it_reads_a_large_table_without_arrow(kit, make_task):
    rows = np.random.default_rng(0).normal(size=(8000, 8))
    task = make_task(rows, rows.sum(axis=1), test=100, threshold=0.1, classes=0)
    write_kit(task, "out")
    assert Path("out/train.csv").stat().st_size > WORTH_ARROW
    write_model(Network.stack([Dense(np.ones((8, 1)), None)]), "sum.h5")
    graded = json.loads(kit("-m", "netgolf.cli", "grade", "out/made.toml", "sum.h5", "--json"))
    assert (graded["verdict"], graded["test"]) == ("pass", grade(task, "sum.h5").test)


def test_its_help_lists_only_what_works(kit):
    write_kit(TASK, ".")
    listed = kit("-m", "netgolf.cli", "--help").partition("Commands:")[2]
    assert re.findall(r"(?m)^  (\w+)", listed) == ["inspect", "predict", "grade", "submit", "task"]
    assert "--html" not in kit("-m", "netgolf.cli", "task", "show", "--help")
    assert "242 train, 61 test" in kit("-m", "netgolf.cli", "task", "show", "heart-disease.toml")
    assert "Parameters: 5." in kit("-m", "netgolf.cli", "inspect", RECORD)
    *rows, score = kit("-m", "netgolf.cli", "predict", RECORD, "test.csv").splitlines()
    assert len(rows) == 62
    assert score.startswith("On the 61 rows with a target: accuracy 85.25%")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["search", "iris"], "'netgolf search' is not in the students' kit"),
        (["task", "par", "--json"], "{\"error\": \"'netgolf task par' is not in the students' kit"),
        (["grade", "iris", RECORD], "give the path of your hand-out's .toml file"),
        (["predict", RECORD, "rows.parquet"], "pip install pyarrow"),
    ],
)
def test_a_command_that_it_lacks_says_so(kit, arguments, said):
    Path("rows.parquet").write_bytes(b"PAR1")
    assert said in kit("-m", "netgolf.cli", *arguments, status=2)


def test_an_import_that_it_lacks_says_so(kit):
    code = "try: from netgolf import nas\nexcept ImportError as error: print(error)"
    assert kit("-c", code).startswith("netgolf.nas is not in the students' kit")


def test_a_file_in_the_way_stops_the_export_before_anything_is_written(netgolf):
    Path("iris.ipynb").write_text("my work")
    assert "--force" in netgolf("task export iris . --for-students", status=2).output
    assert [path.name for path in Path().glob("*.*")] == ["iris.ipynb"]
